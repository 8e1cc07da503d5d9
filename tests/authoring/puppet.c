/* An environment that does what its kwargs say.
 *
 *   sh     a shell command to run at creation; if it fails, so does creation, with its output
 *   port   a loopback TCP port to connect to at creation
 *   share  the name of shared memory to create and map, and never to remove
 *   fault  the rule to break, or the change to make; see each `is` below */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "envpull.h"

typedef struct {
    uint64_t random;
    int steps;
} member;

typedef struct {
    char fault[32];
    size_t size;
    member members[];
} puppets;

static member shared_member;

static bool is(const puppets *batch, const char *fault) { return strcmp(batch->fault, fault) == 0; }

static void *fail(const envpull_host *host, const char *message) {
    host->fail(host, ENVPULL_FAILED, ENVPULL_NO_ROW, message);
    return NULL;
}

static bool connects(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    /* Multipath TCP, which falls back to TCP, and then TCP itself. */
    for (int protocol = 262; protocol >= 0; protocol -= 262) {
        int made = socket(AF_INET, SOCK_STREAM, protocol);
        if (made >= 0 && connect(made, (struct sockaddr *)&address, sizeof address) == 0) return true;
    }
    return false;
}

static bool shares(const char *name) {
    int file = shm_open(name, O_CREAT | O_EXCL | O_RDWR, 0600);
    return ftruncate(file, 64) == 0 && mmap(NULL, 64, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED;
}

static void *create(const envpull_config *config, const envpull_host *host) {
    const envpull_value *given;
    if ((given = envpull_get(config->kwargs, "sh"))) {
        char command[4096], output[4096] = "";
        snprintf(command, sizeof command, "exec 2>&1; %s", (const char *)given->data);
        FILE *shell = popen(command, "r");
        output[fread(output, 1, sizeof output - 1, shell)] = 0;
        if (pclose(shell) != 0) return fail(host, output);
    }
    if ((given = envpull_get(config->kwargs, "port")) && !connects((int)given->integer))
        return fail(host, strerror(errno));
    if ((given = envpull_get(config->kwargs, "share")) && !shares(given->data))
        return fail(host, strerror(errno));

    size_t size = sizeof(puppets) + config->count * sizeof(member);
    puppets *batch = calloc(1, size);
    batch->size = size;
    if ((given = envpull_get(config->kwargs, "fault"))) strncpy(batch->fault, given->data, 31);
    envpull_value description = ENVPULL_MAP(
        NULL, ENVPULL_BOX("observation_space", "float32", 0, 1, 2),
        ENVPULL_DISCRETE("action_space", is(batch, "more-actions") ? 3 : 2),
        ENVPULL_LIST("render_modes", ENVPULL_TEXT(NULL, "rgb_array")));
    host->reply(host, &description);
    return batch;
}

static float draw(member *one) {
    one->random = one->random * 6364136223846793005u + 1442695040888963407u;
    return (float)(one->random >> 40) / (1 << 24);
}

static void step(void *created, const envpull_rows *rows, const envpull_host *host) {
    puppets *batch = created;
    for (size_t row = 0; row < rows->count; row++) {
        member *one = is(batch, "global") ? &shared_member : &batch->members[row];
        float *observation = (float *)rows->observations.items[0].data + 2 * row;
        uint8_t command = rows->commands[row];
        if (command == ENVPULL_SKIP) continue;
        if (command == ENVPULL_SEED_AND_RESET && !is(batch, "unseeded"))
            one->random = is(batch, "one-seed") ? 7 : is(batch, "chance") ? (uint64_t)getpid() : rows->seeds[row];
        bool leaks = is(batch, "leak") && command != ENVPULL_STEP && one->steps == 7;
        one->steps = command == ENVPULL_STEP ? one->steps + 1 : 0;
        observation[0] = draw(one) * (is(batch, "rounding") ? 0.9999999f : 1);
        observation[1] = leaks ? 0.25f : 0.5f;
        if (command != ENVPULL_STEP) continue;

        rows->rewards[row] = (double)((const int64_t *)rows->actions.items[0].data)[row];
        rows->terminated[row] = one->steps == (is(batch, "longer") ? 11 : 10) && !is(batch, "endless");
        if (one->steps == 1 && is(batch, "crash")) abort();
        if (one->steps != 5) continue;
        if (is(batch, "outside")) observation[1] = 1.5f;
        if (is(batch, "nan")) observation[1] = NAN;
        if (is(batch, "nan-reward")) rows->rewards[row] = NAN;
        if (is(batch, "bonus")) rows->rewards[row] += 10;
        if (is(batch, "fails")) fail(host, "the fifth step fails");
        while (is(batch, "hang")) pause();
    }
}

static void render(void *created, size_t row, const envpull_host *host) {
    puppets *batch = created;
    static uint8_t pixels[2 * 2 * 4];
    pixels[4] = is(batch, "recoloured") && batch->members[row].steps == 3;
    if (is(batch, "flickers")) *(int *)pixels = getpid();
    if (is(batch, "drawing-draws")) draw(&batch->members[row]);
    envpull_value frame = ENVPULL_ARRAY(NULL, ENVPULL_UINT8, pixels, 2, 2, is(batch, "rgba") ? 4 : 3);
    host->reply(host, &frame);
}

static void *copy(const void *created, const envpull_host *host) {
    (void)host;
    const puppets *batch = created;
    puppets *twin = memcpy(malloc(batch->size), batch, batch->size);
    if (is(batch, "poor-copy")) twin->members[0].steps = 0;
    return twin;
}

static void attributes(void *created, size_t row, const envpull_access *access, const envpull_host *host) {
    (void)host;
    puppets *batch = created;
    if (is(batch, "poor-state"))
        access->variable(access, ENVPULL_STATE, ENVPULL_WRITABLE, ENVPULL_UINT64, &batch->members[row].random, 0);
}

static const void *extension(const char *name) {
    static const envpull_attributes all[] = {attributes};
    return strcmp(name, ENVPULL_ATTRIBUTES) == 0 ? all : NULL;
}

#ifndef VERSION
#define VERSION ENVPULL_VERSION
#endif

const envpull_plugin *envpull_entry(void) {
    static const envpull_environment puppet = {sizeof puppet, "Puppet", create, step, render, free, copy};
    static const envpull_environment *const environments[] = {&puppet};
    static const envpull_plugin plugin = {VERSION, sizeof plugin, environments, 1, extension};
    return &plugin;
}
