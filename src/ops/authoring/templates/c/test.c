#undef NDEBUG
#include <assert.h>
#include <stdio.h>

#include "example.c"

int main(void) {
    walker one = {0};
    bool arrived = walk(&one, 3, 0);
    assert(!arrived && one.position == 0);
    arrived = walk(&one, 3, 1);
    assert(!arrived && one.position == 1);
    arrived = walk(&one, 3, 1);
    assert(arrived);
    puts("ok");
    return 0;
}
