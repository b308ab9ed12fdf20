/* The launches of one shape in one process, and the times of several such series together. */
#pragma once

#include "analysis/profile/variant.h"
#include "schemas/store/profile_read.h"

struct series {
    uint32_t shape, range; /* the range is NO_ROW unless variants are split by range */
    uint32_t group;        /* shared by the shapes that differ in process or device alone */
    const struct process_row *process;

    uint64_t count, in_graphs;
    ARRAY(int64_t) durations[TIMING_NONE]; /* the first launch's comes first in its array */
    enum timing first_timing;
    int64_t first_start_ns;
};

bool series_add(struct series *series, const struct launch_row *launch);
void series_free(struct series *series);

/*
 * Fills the counts and times of `launches`, and `duration` where there is any time. Reorders the
 * series. False when memory runs out.
 */
bool series_combine(struct series *series, size_t count, struct arena *arena,
                    struct launches *launches, struct figure *duration);
