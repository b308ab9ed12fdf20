/* What each GPU was busy with over time, in a fixed number of bins however long the run. */
#pragma once

#include "analysis/profile/summary.h"

#define TIMELINE_BINS 1000
#define TIMELINE_LANES 32
/*
 * The first kernels of the summary have a layer each; the rest share one, and copies have the last.
 */
#define TIMELINE_KERNELS 6
#define TIMELINE_OTHER_KERNELS TIMELINE_KERNELS
#define TIMELINE_COPIES (TIMELINE_KERNELS + 1)
#define TIMELINE_LAYERS (TIMELINE_KERNELS + 2)

struct lane {
    const struct device_row *device;
    bool used[TIMELINE_LAYERS];
    double busy_ns[TIMELINE_LAYERS][TIMELINE_BINS];
};

struct timeline {
    const struct kernel_record *kernels[TIMELINE_KERNELS]; /* NULL where there are fewer */
    int64_t start_ns, end_ns; /* each run counts from the start of its first process */
    struct lane *lanes;
    size_t lane_count;    /* 0 where nothing has a time */
    size_t omitted_lanes; /* devices past TIMELINE_LANES */
};

/* Reads the selected launches twice. Everything is allocated in `arena`. */
bool timeline_build(struct timeline *timeline, const struct summary *summary, struct arena *arena,
                    struct error *err);

size_t timeline_layer(const struct timeline *timeline, const struct kernel_record *kernel);
