/* A corridor, written against envpull.h alone. The agent starts somewhere in the left half, and is
 * rewarded at the right end. Action 0 steps left, and action 1 steps right. */
#include <stdlib.h>

#include "envpull.h"

enum { MAX_LENGTH = 1000 };

typedef struct {
    int64_t position;
    uint64_t random;
} Walker;

typedef struct {
    int64_t length;
    size_t size; /* of the whole, in bytes */
    Walker walkers[];
} Corridor;

static uint64_t draw(Walker *walker) {
    walker->random = walker->random * 6364136223846793005u + 1442695040888963407u;
    return walker->random >> 33;
}

static void *refuse(const envpull_host *host, uint32_t failure, const char *message) {
    host->fail(host, failure, ENVPULL_NO_ROW, message);
    return NULL;
}

static void *create(const envpull_config *config, const envpull_host *host) {
    const envpull_value *given = envpull_get(config->kwargs, "length");
    if (config->kwargs->length > (given ? 1u : 0u))
        return refuse(host, ENVPULL_BAD_ARGUMENT, "the only kwarg is `length`");
    if (given && (given->kind != ENVPULL_KIND_INT || given->integer < 2 || given->integer > MAX_LENGTH))
        return refuse(host, ENVPULL_BAD_ARGUMENT, "`length` must be a whole number from 2 to 1000");

    size_t size = sizeof(Corridor) + config->count * sizeof(Walker);
    Corridor *corridor = calloc(1, size);
    if (!corridor) return refuse(host, ENVPULL_FAILED, "out of memory");
    corridor->size = size;
    corridor->length = given ? given->integer : 8;

    envpull_value description = ENVPULL_MAP(
        NULL, ENVPULL_DISCRETE("observation_space", corridor->length), ENVPULL_DISCRETE("action_space", 2),
        ENVPULL_LIST("render_modes", ENVPULL_TEXT(NULL, "ansi")), ENVPULL_FLOAT("render_fps", 4));
    host->reply(host, &description);
    return corridor;
}

static void step(void *batch, const envpull_rows *rows, const envpull_host *host) {
    (void)host;
    Corridor *corridor = batch;
    const int64_t *actions = rows->actions.items[0].data;
    int64_t *observations = rows->observations.items[0].data;

    for (size_t row = 0; row < rows->count; row++) {
        Walker *walker = &corridor->walkers[row];
        uint8_t command = rows->commands[row];
        if (command == ENVPULL_SKIP) continue;
        *rows->working_on = row; /* so that a crash names its environment */
        if (command == ENVPULL_SEED_AND_RESET) walker->random = rows->seeds[row];
        if (command == ENVPULL_STEP) {
            walker->position += actions[row] == 1 ? 1 : -(walker->position > 0);
            rows->terminated[row] = walker->position == corridor->length - 1;
            rows->rewards[row] = rows->terminated[row] ? 1.0 : -0.01;
        } else {
            walker->position = (int64_t)(draw(walker) % (uint64_t)(corridor->length / 2));
        }
        observations[row] = walker->position;
    }
}

static void render(void *batch, size_t row, const envpull_host *host) {
    Corridor *corridor = batch;
    char line[MAX_LENGTH + 1] = {0};
    memset(line, '.', (size_t)corridor->length);
    line[corridor->length - 1] = 'G';
    line[corridor->walkers[row].position] = '@';
    envpull_value frame = ENVPULL_TEXT(NULL, line);
    host->reply(host, &frame);
}

static void *copy(const void *batch, const envpull_host *host) {
    const Corridor *corridor = batch;
    void *twin = malloc(corridor->size);
    return twin ? memcpy(twin, corridor, corridor->size) : refuse(host, ENVPULL_FAILED, "out of memory");
}

static void attributes(void *batch, size_t row, const envpull_access *access, const envpull_host *host) {
    Corridor *corridor = batch;
    Walker *walker = &corridor->walkers[row];
    access->variable(access, "length", ENVPULL_READ_ONLY, ENVPULL_INT64, &corridor->length, 0);
    access->variable(access, "random", ENVPULL_WRITABLE, ENVPULL_UINT64, &walker->random, 0);
    access->variable(access, ENVPULL_STATE, ENVPULL_WRITABLE, ENVPULL_UINT8, walker, sizeof *walker);
    if (access->offer(access, "position", ENVPULL_WRITABLE)) {
        const envpull_value *given = access->value;
        if (!given)
            host->reply(host, &(envpull_value)ENVPULL_INT(NULL, walker->position));
        else if (given->kind == ENVPULL_KIND_INT && given->integer >= 0 && given->integer < corridor->length - 1)
            walker->position = given->integer;
        else
            refuse(host, ENVPULL_BAD_ARGUMENT, "`position` must be a cell before the goal");
    }
}

static const void *extension(const char *name) {
    static const envpull_attributes all[] = {attributes};
    return strcmp(name, ENVPULL_ATTRIBUTES) == 0 ? all : NULL;
}

const envpull_plugin *envpull_entry(void) {
    static const envpull_environment corridor = {sizeof corridor, "Corridor", create, step, render, free, copy};
    static const envpull_environment *const all[] = {&corridor};
    static const envpull_plugin plugin = {ENVPULL_VERSION, sizeof plugin, all, 1, extension};
    return &plugin;
}
