/* Preloaded into envpull, it says that every path with `drvfs` in it is on 9p, as WSL's drives are. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *about) {
    int (*real)(const char *, struct statfs *) = dlsym(RTLD_NEXT, "statfs");
    int result = real(path, about);
    if (strstr(path, "drvfs")) about->f_type = 0x01021997;
    return result;
}
