/* Preloaded, it has the files under ROOT answer `flock` as a Lustre without locks does. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && strncmp(path, ROOT, strlen(ROOT)) == 0) {
        errno = ENOSYS;
        return -1;
    }
    return syscall(SYS_flock, file, operation);
}
