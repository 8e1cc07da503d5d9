/* `call WHAT NAME` makes the system calls that a shell cannot, and says why they failed.
 * A socket's NAME is a path, or an abstract name after `@`. */
#include <fcntl.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int fails(const char *what, const char *name) {
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    strncpy(local.sun_path, name, sizeof local.sun_path - 1);
    if (name[0] == '@') local.sun_path[0] = 0;
    struct sockaddr *address = (struct sockaddr *)&local;
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + strlen(name);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    char byte = 0;

    if (!strcmp(what, "connect")) return connect(client, address, length);
    if (!strcmp(what, "send")) {
        int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
        return sender < 0 || sendto(sender, "x", 1, 0, address, length) != 1;
    }
    if (!strcmp(what, "serve")) {
        int server = socket(AF_UNIX, SOCK_STREAM, 0);
        return bind(server, address, length) || listen(server, 1) ||
               connect(client, address, length) || write(client, "x", 1) != 1 ||
               read(accept(server, NULL, NULL), &byte, 1) != 1;
    }
    if (!strcmp(what, "tcp")) {
        struct sockaddr_in port = {AF_INET, htons(atoi(name)), {htonl(INADDR_LOOPBACK)}};
        return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&port, sizeof port);
    }
    if (!strcmp(what, "shm-read")) return shm_open(name, O_RDONLY, 0) < 0;
    if (!strcmp(what, "shm-write")) return shm_open(name, O_RDWR, 0) < 0;
    if (!strcmp(what, "shm-remove")) return shm_unlink(name);
    if (!strcmp(what, "shm-create")) return shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600) < 0;
    if (!strcmp(what, "semaphore"))
        return sem_open(name, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED ||
               sem_wait(sem_open(name, 0)) || sem_unlink(name);
    if (!strcmp(what, "truncate")) return truncate(name, 0) && open(name, O_RDONLY | O_TRUNC) < 0;
    /* Unlike `mv`, this does not fall back to a copy. */
    if (!strcmp(what, "move-here")) return rename(name, "moved");
    abort();
}

int main(int count, char **arguments) {
    if (!fails(arguments[1], arguments[2])) return 0;
    perror(arguments[1]);
    return 1;
}
