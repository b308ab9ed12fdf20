#include "injection/collector/sampling/classes.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/macros.h"

#define SHORTEST_RUN 4
#define RUNS_TO_DOUBLE 4 /* a run has this part of the length of all before it */

/* Members 0, 3, 13 and 62 fall on every phase of a period of 2, 3 or 4. */
static const uint64_t gaps[CLASS_SAMPLES - 1] = {3, 10, 49};

struct launch_class *classes_add(struct classes *classes, uint64_t key)
{
    struct launch_class *newest = classes->newest;

    if (newest && newest->members < newest->run_length)
        return newest;

    struct launch_class *class = calloc(1, sizeof *class);

    if (!class)
        return NULL;
    class->older = newest;
    classes->newest = class;
    if (classes->count < CLASS_LIMIT) {
        classes->count++;
        class->key = key;
        class->next_in_bucket = classes->buckets[key % CLASS_BUCKETS];
        classes->buckets[key % CLASS_BUCKETS] = class;
    } else {
        class->run_length = MAX(classes->in_runs / RUNS_TO_DOUBLE, SHORTEST_RUN);
        class->due = hash_bytes(&classes->in_runs, sizeof classes->in_runs) % class->run_length;
        classes->in_runs += class->run_length;
    }
    return class;
}

void class_take_turn(struct launch_class *class)
{
    bool is_last = class->run_length || class->turns >= COUNT_OF(gaps);

    class->due = is_last ? UINT64_MAX : class->members - 1 + gaps[class->turns];
    class->turns++;
}

void class_add_sample(struct launch_class *class, enum source source, uint32_t id, uint64_t ordinal)
{
    struct class_samples *samples =
        source == SOURCE_MEASURED ? &class->measured : &class->simulated;

    if (!id || samples->count == CLASS_SAMPLES)
        return;
    if (samples->count == 0)
        samples->starts_cold = ordinal == 0;
    samples->of[samples->count++] = (struct class_sample){id, {1, 0}};
}
