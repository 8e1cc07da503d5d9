/* Preloaded into envpull, it has the file in MOUNTS stand for the kernel's list of mounts. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int open64(const char *path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    int mode = va_arg(list, int);
    va_end(list);
    return openat(AT_FDCWD, strcmp(path, "/proc/self/mountinfo") ? path : getenv("MOUNTS"), flags, mode);
}
