/* Walk to the end of a corridor. Action 0 goes left and action 1 goes right. */
#include <stdlib.h>

#include "envpull.h"

typedef struct {
    uint64_t random;
    int64_t position;
} walker;

typedef struct {
    int64_t length;
    size_t size; /* of the whole, in bytes */
    walker walkers[];
} corridors;

/* SplitMix64. Each walker has a generator of its own, so that its seed alone decides its episode. */
static uint64_t next_random(walker *one) {
    uint64_t bits = one->random += 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* Says whether the walker has arrived. */
static bool walk(walker *one, int64_t length, int64_t action) {
    one->position += 2 * action - 1;
    if (one->position < 0) one->position = 0;
    return one->position == length - 1;
}

static void *create(const envpull_config *config, const envpull_host *host) {
    const envpull_value *length = envpull_get(config->kwargs, "length");
    bool is_fit = !length || (length->kind == ENVPULL_KIND_INT && length->integer >= 2);
    if (!is_fit || config->kwargs->length > (length != NULL)) {
        host->fail(host, ENVPULL_BAD_ARGUMENT, ENVPULL_NO_ROW,
                   "the only kwarg is `length`, a whole number of at least 2");
        return NULL;
    }
    size_t size = sizeof(corridors) + config->count * sizeof(walker);
    corridors *batch = calloc(1, size);
    if (!batch) {
        host->fail(host, ENVPULL_FAILED, ENVPULL_NO_ROW, "out of memory");
        return NULL;
    }
    batch->size = size;
    batch->length = length ? length->integer : 8;
    envpull_value description = ENVPULL_MAP(NULL, ENVPULL_DISCRETE("observation_space", batch->length),
                                            ENVPULL_DISCRETE("action_space", 2));
    host->reply(host, &description);
    return batch;
}

static void step(void *created, const envpull_rows *rows, const envpull_host *host) {
    (void)host;
    corridors *batch = created;
    const int64_t *actions = rows->actions.items[0].data;
    int64_t *observations = rows->observations.items[0].data;
    for (size_t row = 0; row < rows->count; row++) {
        walker *one = &batch->walkers[row];
        uint8_t command = rows->commands[row];
        if (command == ENVPULL_SKIP) continue;
        *rows->working_on = row; /* so that a crash names its environment */
        if (command == ENVPULL_SEED_AND_RESET) one->random = rows->seeds[row];
        if (command == ENVPULL_STEP) {
            bool arrived = walk(one, batch->length, actions[row]);
            rows->rewards[row] = arrived ? 1.0 : -0.01;
            rows->terminated[row] = arrived;
        } else {
            one->position = (int64_t)(next_random(one) % (uint64_t)(batch->length / 2));
        }
        observations[row] = one->position;
    }
}

/* Optional. With it, callers can copy an environment in mid-episode. */
static void *copy(const void *created, const envpull_host *host) {
    const corridors *batch = created;
    void *twin = malloc(batch->size);
    if (!twin) host->fail(host, ENVPULL_FAILED, ENVPULL_NO_ROW, "out of memory");
    return twin ? memcpy(twin, batch, batch->size) : NULL;
}

static const envpull_environment example = {
    .size = sizeof example, .name = "Example", .create = create, .step = step, .destroy = free,
    .copy = copy};

const envpull_plugin *envpull_entry(void) {
    static const envpull_environment *const environments[] = {&example};
    static const envpull_plugin plugin = {
        .version = ENVPULL_VERSION, .size = sizeof plugin, .environments = environments, .count = 1};
    return &plugin;
}
