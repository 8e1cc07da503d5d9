/* The C interface between envpull and an environment library. Needs C99; the macros that build
 * values use compound literals, so C++ fills the structs itself.
 *
 * A library exports one symbol, envpull_entry. It is never unloaded.
 *
 * Growth: a struct that has a size gains fields only at its end. The host takes what a library's
 * shorter struct lacks as zero. A library asks ENVPULL_HAS before it reads a field that is marked
 * as added, which an earlier host lacks. The other layouts are frozen.
 *
 * Memory: every pointer that is passed to a function is lent until that function returns, and the
 * receiver copies what it keeps. Whoever allocates, frees.
 *
 * Threads: the host may call a batch from any thread, one call at a time unless it is divisible.
 * Different batches may be called at the same moment. Call the host only from within, and on the
 * thread of, a call from it. No exception, panic or longjmp may leave a function. */
#ifndef ENVPULL_H
#define ENVPULL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A host refuses a library whose version is higher than its own. */
#define ENVPULL_VERSION 1

/* Whether the host's struct at pointer is long enough to have field. */
#define ENVPULL_HAS(pointer, field)                                                                 \
    ((size_t)((const char *)(&(pointer)->field + 1) - (const char *)(pointer)) <= (pointer)->size)

/* ---- Values: kwargs, reset options, infos, descriptions and frames ---- */

enum envpull_kind {
    ENVPULL_KIND_NULL = 0,
    ENVPULL_KIND_BOOL = 1,  /* integer is 0 or 1 */
    ENVPULL_KIND_INT = 2,   /* integer */
    ENVPULL_KIND_FLOAT = 3, /* number */
    ENVPULL_KIND_TEXT = 4,  /* data: length bytes of UTF-8; the host's also end in a NUL */
    ENVPULL_KIND_LIST = 5,  /* data: length values */
    ENVPULL_KIND_TUPLE = 6, /* data: length values */
    ENVPULL_KIND_MAP = 7,   /* data: length values, each with a key */
    ENVPULL_KIND_ARRAY = 8, /* data: row-major elements of dtype; shape: length dimensions */
    ENVPULL_KIND_TAGGED = 9 /* data: one value, whose key is a tag; length is 1 */
};

/* A tagged value is one of Python's other types. Refuse a tag that you do not know.
 *
 *   tag        its value
 *   int        text, as Python's hex() writes it: an integer past int64
 *   bytes      a uint8 array
 *   dict       a list of [key, value] lists: a dict whose keys are not all text
 *   set        a list
 *   path       text: a pathlib path
 *   ndarray    a tuple of NumPy's dtype.str, the shape and the bytes: an array of another dtype
 *   generator  a map, as bit_generator.state gives it: a NumPy random generator */

enum envpull_dtype {
    ENVPULL_VALUES = 0, /* only for a column: its values have no fixed size */
    ENVPULL_BOOL = 1,
    ENVPULL_INT8 = 2,
    ENVPULL_INT16 = 3,
    ENVPULL_INT32 = 4,
    ENVPULL_INT64 = 5,
    ENVPULL_UINT8 = 6,
    ENVPULL_UINT16 = 7,
    ENVPULL_UINT32 = 8,
    ENVPULL_UINT64 = 9,
    ENVPULL_FLOAT16 = 10,
    ENVPULL_FLOAT32 = 11,
    ENVPULL_FLOAT64 = 12
};

/* Values nest at most 64 deep. */
typedef struct envpull_value {
    uint32_t kind;
    uint32_t dtype;
    const char *key; /* the name of this value within a map */
    int64_t integer;
    double number;
    size_t length;
    const void *data;
    const size_t *shape;
} envpull_value;

/* The value under key, or NULL. */
static inline const envpull_value *envpull_get(const envpull_value *map, const char *key) {
    if (!map || map->kind != ENVPULL_KIND_MAP) return NULL;
    const envpull_value *items = (const envpull_value *)map->data;
    for (size_t i = 0; i < map->length; i++)
        if (strcmp(items[i].key, key) == 0) return &items[i];
    return NULL;
}

/* Initialisers for values, each under a key that is NULL outside a map. What they point to lives
 * until the enclosing block ends. */
#define ENVPULL_FLAG(k, v) {.kind = ENVPULL_KIND_BOOL, .key = (k), .integer = (v) != 0}
#define ENVPULL_INT(k, v) {.kind = ENVPULL_KIND_INT, .key = (k), .integer = (v)}
#define ENVPULL_FLOAT(k, v) {.kind = ENVPULL_KIND_FLOAT, .key = (k), .number = (v)}
#define ENVPULL_TEXT(k, v) {.kind = ENVPULL_KIND_TEXT, .key = (k), .length = strlen(v), .data = (v)}
#define ENVPULL_ITEMS(of, k, ...)                                                                   \
    {.kind = (of), .key = (k), .length = sizeof((envpull_value[]){__VA_ARGS__}) / sizeof(envpull_value), \
     .data = (envpull_value[]){__VA_ARGS__}}
#define ENVPULL_LIST(k, ...) ENVPULL_ITEMS(ENVPULL_KIND_LIST, k, __VA_ARGS__)
#define ENVPULL_MAP(k, ...) ENVPULL_ITEMS(ENVPULL_KIND_MAP, k, __VA_ARGS__)
/* The one value has the tag as its key. */
#define ENVPULL_TAGGED(k, ...) ENVPULL_ITEMS(ENVPULL_KIND_TAGGED, k, __VA_ARGS__)
/* The arguments after the elements are the shape. */
#define ENVPULL_ARRAY(k, type, elements, ...)                                                       \
    {.kind = ENVPULL_KIND_ARRAY, .dtype = (type), .key = (k),                                       \
     .length = sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), .data = (elements),                \
     .shape = (size_t[]){__VA_ARGS__}}

/* ---- Descriptions ----
 *
 * A description is a map. Fields in brackets may be left out, and unknown ones are ignored.
 *
 *   observation_space, action_space   a space each
 *   [info_space]       a dict of spaces of fixed size: the info keys that every reset and step has
 *   [multi_agent]      if true, both spaces are dicts with the same keys: the agents
 *   [render_modes]     a list of "rgb_array" and "ansi"
 *   [render_fps]       30 by default
 *   [rows_per_thread]  the fewest rows that are worth a thread of their own, 1 by default
 *   [divisible]        if true, step takes any run of the batch's rows, and calls of step and render
 *                      on different rows may overlap. Otherwise each thread needs a batch of its own,
 *                      and a step that is too short for threads still costs a call for each.
 *
 * A space is a map with a "type". Bounds and counts are numbers, lists or arrays, and a dtype is
 * NumPy's name for it.
 *
 *   type            fields                               column
 *   box             shape, low, high, [dtype: float32]   dtype, the product of shape wide
 *   discrete        n, [start]                           int64, 1 wide
 *   multi_discrete  nvec, [start], [dtype: int64]        dtype, as wide as nvec
 *   multi_binary    shape                                int8, the product of shape wide
 *   tuple           spaces: a list                       those of its spaces, in order
 *   dict            spaces: a map                        those of its spaces, in order
 *   text            max_length, charset, [min_length]    ENVPULL_VALUES
 *   sequence        item, [stack]                        ENVPULL_VALUES
 *   graph           node, [edge]                         ENVPULL_VALUES
 *   one_of          spaces: a list                       ENVPULL_VALUES
 *   custom          name                                 ENVPULL_VALUES */

#define ENVPULL_DISCRETE(k, n) ENVPULL_MAP(k, ENVPULL_TEXT("type", "discrete"), ENVPULL_INT("n", n))
/* The arguments after the bounds are the shape. */
#define ENVPULL_BOX(k, dtype_name, low, high, ...)                                                  \
    ENVPULL_MAP(k, ENVPULL_TEXT("type", "box"), ENVPULL_TEXT("dtype", dtype_name),                  \
                ENVPULL_FLOAT("low", low), ENVPULL_FLOAT("high", high),                             \
                ENVPULL_ARRAY("shape", ENVPULL_INT64, ((int64_t[]){__VA_ARGS__}),                   \
                              sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

/* ---- The host ---- */

enum envpull_failure {
    ENVPULL_FAILED = 1,
    ENVPULL_BAD_ARGUMENT = 2, /* a kwarg, reset option or attribute's value that is not accepted */
    ENVPULL_PANICKED = 3
};

#define ENVPULL_NO_ROW SIZE_MAX

typedef struct envpull_host envpull_host;
struct envpull_host {
    size_t size;
    void *context; /* the host's own */
    /* Makes the current call fail once it returns. */
    void (*fail)(const envpull_host *host, uint32_t failure, size_t row, const char *message);
    /* Hands over the description in create, the frame in render, or an attribute's value. */
    void (*reply)(const envpull_host *host, const envpull_value *value);
    /* In step: adds a key that info_space does not declare to one row's info. With several agents,
     * a key is an agent's name or "__common__", and its value is a map. */
    void (*info)(const envpull_host *host, size_t row, const char *key, const envpull_value *value);
    /* In step: sets one row of an observation column of ENVPULL_VALUES. */
    void (*observe)(const envpull_host *host, size_t row, size_t column, const envpull_value *value);
};

/* ---- Stepping ---- */

/* No command will be added. */
enum envpull_command {
    ENVPULL_STEP = 0,           /* take the action; write observation, infos, reward and endings */
    ENVPULL_RESET = 1,          /* begin an episode; write observation and infos */
    ENVPULL_SEED_AND_RESET = 2, /* seed from seeds[row], then reset; a row's first command, unless
                                 * the caller has used an attribute np_random of that row */
    ENVPULL_SKIP = 3            /* change nothing, in the environment or in the buffers */
};

enum envpull_agent_status {
    ENVPULL_AGENT_PRESENT = 1, /* in the episode, or ended in this step; its observation is written */
    ENVPULL_AGENT_ACTS = 2,    /* the next step needs its action */
    ENVPULL_AGENT_TERMINATED = 4,
    ENVPULL_AGENT_TRUNCATED = 8
};

/* Row r is the width elements from data + r * width. For ENVPULL_VALUES, an action column holds one
 * envpull_value a row, and an observation column has no data: see the host's observe. */
typedef struct envpull_column {
    void *data;
    size_t width;
    uint32_t dtype;
} envpull_column;

typedef struct envpull_columns {
    const envpull_column *items;
    size_t count;
} envpull_columns;

/* Rewards and endings arrive cleared for the rows that are not skipped. The discrete actions of the
 * rows that step are within their space. The host applies the time limit and autoreset. */
typedef struct envpull_rows {
    size_t size;
    size_t count; /* the count given to create, unless the batch is divisible */
    const uint8_t *commands;
    const uint64_t *seeds;
    const envpull_value *options; /* a map, for the rows that reset */
    envpull_columns actions;      /* read only */
    envpull_columns observations;
    envpull_columns infos;
    double *rewards;   /* with several agents, the sum of theirs */
    bool *terminated;  /* with several agents, these two say that none is left */
    bool *truncated;
    size_t agent_count;    /* 0 for a single agent */
    double *agent_rewards; /* count * agent_count */
    uint8_t *agent_status; /* count * agent_count; write it for every row that is not skipped */
    /* Store a row's number here before working on it, and a crash will name that row. Optional. */
    volatile size_t *working_on;
    /* Which row of a divisible batch is row 0 of this call. The buffers, and the rows that this call
     * names to the host, count from there. */
    size_t first;
} envpull_rows;

typedef struct envpull_config {
    size_t size;
    size_t count;                /* how many environments; at least 1 */
    const envpull_value *kwargs; /* a map; fail on a key that you do not know */
    const char *render_mode;     /* NULL, "rgb_array" or "ansi" */
    const char *assets;          /* the folder with the manifest's assets */
    /* Added. Where creation draws, as of a map, row r draws from *seed + first + r. With no seed,
     * it draws from the system. */
    const uint64_t *seed;
    size_t first; /* which member of the caller's vector is row 0 */
} envpull_config;

typedef struct envpull_environment {
    size_t size;      /* sizeof(envpull_environment) */
    const char *name; /* what the manifest's entry says */
    /* Makes a batch and replies with its description, or fails and returns NULL. */
    void *(*create)(const envpull_config *config, const envpull_host *host);
    /* Carries out each row's command. A row's results must not depend on the other rows. */
    void (*step)(void *batch, const envpull_rows *rows, const envpull_host *host);
    /* Replies with text, or a uint8 array of height x width x 3. NULL with no render modes. */
    void (*render)(void *batch, size_t row, const envpull_host *host);
    void (*destroy)(void *batch);
    /* Added, and may be NULL. Makes a batch that goes on exactly as this one would and shares
     * nothing that changes with it, or fails and returns NULL. No call on the batch overlaps it. */
    void *(*copy)(const void *batch, const envpull_host *host);
} envpull_environment;

/* ---- Attributes: what Python reaches as env.unwrapped.NAME ---- */

enum envpull_attribute_kind { ENVPULL_READ_ONLY = 0, ENVPULL_WRITABLE = 1, ENVPULL_METHOD = 2 };

/* One use of one row's attributes. The host refuses a name that is not offered, and a write to
 * what is not writable. */
typedef struct envpull_access envpull_access;
struct envpull_access {
    size_t size;
    void *context; /* the host's own */
    /* Offers length elements of dtype at data, or one number if length is 0. The host reads them
     * or, if kind is ENVPULL_WRITABLE, stores any value that fits. */
    void (*variable)(const envpull_access *access, const char *name, uint32_t kind, uint32_t dtype,
                     void *data, size_t length);
    /* Offers any other attribute, and tells whether it is the one in use. If so, call a method and
     * reply with its result; else reply with the attribute if value is NULL; else store value. */
    bool (*offer)(const envpull_access *access, const char *name, uint32_t kind);
    const envpull_value *value;  /* the new value, or a tuple of a method's arguments */
    const envpull_value *kwargs; /* a map of a method's keyword arguments */
};

/* Offers every attribute of a row, which may not have been reset yet. A write must not change the
 * description or another row. On a divisible batch it may overlap with calls on other rows. */
typedef void (*envpull_attributes)(void *batch, size_t row, const envpull_access *access,
                                   const envpull_host *host);

/* Offer this as writable, and a checkpoint goes on exactly. Its value holds all of the row that a
 * reset, a step or a method changes. The host writes it to a batch that was created alike, after
 * np_random and the attributes that the caller has written. */
#define ENVPULL_STATE "__state__"

/* This extension's table is an envpull_attributes, or NULL, for each environment in turn. */
#define ENVPULL_ATTRIBUTES "attributes.1"

/* ---- The library ---- */

typedef struct envpull_plugin {
    uint32_t version; /* ENVPULL_VERSION */
    uint32_t size;    /* sizeof(envpull_plugin) */
    const envpull_environment *const *environments;
    size_t count;
    /* Returns the table of an optional extension, named with its revision, or NULL. The table
     * lives as long as the library. This field may be NULL. */
    const void *(*extension)(const char *name);
} envpull_plugin;

#if defined(_WIN32)
#define ENVPULL_EXPORT __declspec(dllexport)
#else
#define ENVPULL_EXPORT __attribute__((visibility("default")))
#endif

/* Returns a table that lives as long as the library. It may be called many times, on any thread. */
ENVPULL_EXPORT const envpull_plugin *envpull_entry(void);

#ifdef __cplusplus
}
#endif
#endif
