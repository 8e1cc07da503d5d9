/* Counts from its seed to a goal, through every part of version 1 of the interface that a single
 * agent can use. Never edit this file or the header beside it. */
#include <stdlib.h>

#include "envpull.h"

typedef struct {
    int64_t goal;
    int64_t counts[];
} counters;

static void *create(const envpull_config *config, const envpull_host *host) {
    const envpull_value *goal = envpull_get(config->kwargs, "goal");
    if (!goal || goal->kind != ENVPULL_KIND_INT) {
        host->fail(host, ENVPULL_BAD_ARGUMENT, ENVPULL_NO_ROW, "`goal` must be a whole number");
        return NULL;
    }
    counters *batch = calloc(1, sizeof(counters) + config->count * sizeof(int64_t));
    batch->goal = goal->integer;
    envpull_value description = ENVPULL_MAP(
        NULL,
        ENVPULL_MAP("observation_space", ENVPULL_TEXT("type", "dict"),
                    ENVPULL_MAP("spaces", ENVPULL_BOX("halves", "float32", -100, 100, 2),
                                ENVPULL_MAP("parity", ENVPULL_TEXT("type", "text"),
                                            ENVPULL_INT("max_length", 4),
                                            ENVPULL_TEXT("charset", "denov")))),
        ENVPULL_DISCRETE("action_space", 3),
        ENVPULL_MAP("info_space", ENVPULL_TEXT("type", "dict"),
                    ENVPULL_MAP("spaces", ENVPULL_DISCRETE("count", 100))),
        ENVPULL_LIST("render_modes", ENVPULL_TEXT(NULL, "rgb_array")),
        ENVPULL_FLOAT("render_fps", 5));
    host->reply(host, &description);
    return batch;
}

static void step(void *created, const envpull_rows *rows, const envpull_host *host) {
    counters *batch = created;
    for (size_t row = 0; row < rows->count; row++) {
        int64_t *count = &batch->counts[row];
        switch (rows->commands[row]) {
        case ENVPULL_SKIP: continue;
        case ENVPULL_RESET: *count = 0; break;
        case ENVPULL_SEED_AND_RESET: *count = (int64_t)(rows->seeds[row] % 7); break;
        default:
            *count += ((const int64_t *)rows->actions.items[0].data)[row];
            rows->rewards[row] = *count / 4.0;
            rows->terminated[row] = *count >= batch->goal;
            if (rows->terminated[row]) host->info(host, row, "won", &(envpull_value)ENVPULL_FLAG(NULL, 1));
        }
        float *halves = (float *)rows->observations.items[0].data + row * rows->observations.items[0].width;
        halves[0] = *count / 2.0f;
        halves[1] = -halves[0];
        const char *parity = *count % 2 ? "odd" : "even";
        host->observe(host, row, 1, &(envpull_value)ENVPULL_TEXT(NULL, parity));
        ((int64_t *)rows->infos.items[0].data)[row] = *count;
    }
}

static void render(void *created, size_t row, const envpull_host *host) {
    uint8_t pixels[] = {(uint8_t)((counters *)created)->counts[row], 0, 0, 0, 0, 255};
    host->reply(host, &(envpull_value)ENVPULL_ARRAY(NULL, ENVPULL_UINT8, pixels, 1, 2, 3));
}

const envpull_plugin *envpull_entry(void) {
    static const envpull_environment counter = {sizeof counter, "Counter", create, step, render, free};
    static const envpull_environment *const environments[] = {&counter};
    static const envpull_plugin plugin = {ENVPULL_VERSION, sizeof plugin, environments, 1, NULL};
    return &plugin;
}
