/*
 * A target's launches, sorted by the arguments that reach an address or a branch. Each class is
 * sampled, and weighs as much as it was launched. Past CLASS_LIMIT, further launches fall into ever
 * longer runs, and one of each run is drawn. All of it is guarded by the gate's lock.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "schemas/tables/metric.h"

#define CLASS_LIMIT 32
#define PICKED_CLASS_LIMIT 4096 /* for launches that the user has picked */
#define COMPARED_COUNTS 4
#define CLASS_BUCKETS 16
#define CLASS_TURNS 4
#define UNEVEN_CLASS_TURNS 32

struct class_sample {
    uint32_t id;
    uint64_t ordinal; /* among its target's launches */
    struct sample_weight {
        uint64_t identical, represented;
    } recorded;
};

typedef ARRAY(struct class_sample) class_samples;

struct launch_class {
    uint64_t key;
    struct launch_class *next_in_bucket;
    uint64_t members; /* its launches and its nodes */
    uint64_t due;     /* the member that is to be sampled next */

    struct launch_class *older;
    uint64_t nodes;           /* how often it was put into a graph */
    uint64_t replays;         /* how often those nodes ran, as graphs.h counts them */
    uint64_t run_length;      /* 0 unless it is a run of launches with various keys */
    unsigned turns;           /* how often it has come due */
    bool has_simulation;      /* done or queued */
    atomic_bool ran_in_graph; /* or may have; it needs no lock */
    bool is_uneven;           /* its samples differ, so more are taken */
    float first_counts[COMPARED_COUNTS];
    class_samples measured, simulated;
};

/* Zeroed, it has none. They live for good. */
struct classes {
    struct launch_class *buckets[CLASS_BUCKETS];
    struct launch_class *newest;
    unsigned count;
    uint64_t in_runs; /* the lengths of the runs so far */
};

struct launch_class *classes_add(struct classes *classes, uint64_t key, unsigned limit);

/* The class of a further launch. NULL when memory runs out. */
static inline struct launch_class *classes_find(struct classes *classes, uint64_t key,
                                                unsigned limit)
{
    struct launch_class *class = classes->buckets[key % CLASS_BUCKETS];

    while (class && class->key != key)
        class = class->next_in_bucket;
    return class ? class : classes_add(classes, key, limit);
}

/* Moves `due` on, from the member that has just been counted. */
void class_take_turn(struct launch_class *class);

/* Takes a held sample's figures. Once two differ, turns come more often. */
void class_compare(struct launch_class *class, const struct figures *figures);

/* Accepts an id of 0, for a sample without figures. */
void class_add_sample(struct launch_class *class, enum source source, uint32_t id,
                      uint64_t ordinal);
