/* Preloaded into envpull, it has the kernel claim the version of Landlock in LANDLOCK_VERSION.
 * The kernel enforces only the rights that a ruleset names, so it then acts as that version does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>

long syscall(long number, ...) {
    long given[6];
    va_list list;
    va_start(list, number);
    for (int at = 0; at < 6; at++) given[at] = va_arg(list, long);
    va_end(list);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long result = real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
    long claimed = atol(getenv("LANDLOCK_VERSION"));
    int asks_for_version = number == 444 && (int)given[2] == 1;
    return asks_for_version && result > claimed ? claimed : result;
}
