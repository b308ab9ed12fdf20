#include "injection/collector/sampling/classes.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/macros.h"

#define SHORTEST_RUN 4
#define RUNS_TO_DOUBLE 4 /* a run has this part of the length of all before it */
#define UNEVEN_SHARE 0.1
/* In an uneven class, a gap is this part of all the members before it. */
#define GAPS_TO_DOUBLE 4

/* Members 0, 3, 13 and 62 fall on every phase of a period of 2, 3 or 4. */
static const uint64_t gaps[CLASS_TURNS - 1] = {3, 10, 49};

struct launch_class *classes_add(struct classes *classes, uint64_t key, unsigned limit)
{
    struct launch_class *newest = classes->newest;

    if (classes->count >= limit && newest->members < newest->run_length)
        return newest;

    struct launch_class *class = calloc(1, sizeof *class);

    if (!class)
        return NULL;
    class->older = newest;
    classes->newest = class;
    if (classes->count < limit) {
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

void class_compare(struct launch_class *class, const struct figures *figures)
{
    static const enum metric compared[COMPARED_COUNTS] = {
        METRIC_WARP_INSTRUCTIONS, METRIC_SHARED_WAVEFRONTS, METRIC_GLOBAL_LOAD_SECTORS,
        METRIC_GLOBAL_STORE_SECTORS};

    for (size_t i = 0; i < COMPARED_COUNTS; i++) {
        float count = (float)figures->of[compared[i]].value, *first = &class->first_counts[i];

        if (class->simulated.count <= 1)
            *first = count;
        class->is_uneven |= fabsf(count - *first) > UNEVEN_SHARE * *first;
    }
    if (class->is_uneven && !class->run_length && class->turns < UNEVEN_CLASS_TURNS)
        class->due = MIN(class->due, class->members - 1 + class->members / GAPS_TO_DOUBLE);
}

void class_add_sample(struct launch_class *class, enum source source, uint32_t id, uint64_t ordinal)
{
    class_samples *samples = source == SOURCE_MEASURED ? &class->measured : &class->simulated;

    if (id && samples->count < UNEVEN_CLASS_TURNS)
        (void)array_push(samples, (struct class_sample){id, ordinal, {1, 0}});
}
