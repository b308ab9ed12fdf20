/*
 * A target's launches, sorted by the arguments that reach an address or a branch. Each class is
 * sampled, and weighs as much as it was launched. Past CLASS_LIMIT, further launches fall into ever
 * longer runs, and one of each run is drawn. All of it is guarded by the gate's lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schemas/tables/metric.h"

#define CLASS_LIMIT 32
#define CLASS_BUCKETS 16
#define CLASS_SAMPLES 4 /* from each source */

struct class_samples {
    unsigned count;
    bool starts_cold; /* the first is the target's first launch */
    struct class_sample {
        uint32_t id;
        struct sample_weight {
            uint64_t identical, represented;
        } recorded;
    } of[CLASS_SAMPLES];
};

struct launch_class {
    uint64_t key;
    struct launch_class *next_in_bucket;
    uint64_t members; /* its launches and its nodes */
    uint64_t due;     /* the member that is to be sampled next */

    struct launch_class *older;
    uint64_t nodes;      /* how often it was put into a graph */
    uint64_t run_length; /* 0 unless it is a run of launches with various keys */
    unsigned turns;      /* how often it has come due */
    bool has_simulation; /* done or queued */
    struct class_samples measured, simulated;
};

/* Zeroed, it has none. They live for good. */
struct classes {
    struct launch_class *buckets[CLASS_BUCKETS];
    struct launch_class *newest;
    unsigned count;
    uint64_t in_runs; /* the lengths of the runs so far */
};

struct launch_class *classes_add(struct classes *classes, uint64_t key);

/* The class of a further launch. NULL when memory runs out. */
static inline struct launch_class *classes_find(struct classes *classes, uint64_t key)
{
    struct launch_class *class = classes->buckets[key % CLASS_BUCKETS];

    while (class && class->key != key)
        class = class->next_in_bucket;
    return class ? class : classes_add(classes, key);
}

/* Moves `due` on, from the member that has just been counted. */
void class_take_turn(struct launch_class *class);

/* Accepts an id of 0, for a sample without figures. */
void class_add_sample(struct launch_class *class, enum source source, uint32_t id,
                      uint64_t ordinal);
