/*
 * A variant is one row of a report: a kernel in one version of its code, for one architecture, with
 * one launch shape. Different models of GPU never share a variant.
 */
#pragma once

#include "analysis/profile/floor.h"
#include "analysis/profile/spread.h"
#include "schemas/tables/record.h"

/* One variant's times in one run. The warm-up is the variant's first launch in each process. */
struct run_times {
    uint32_t run;                /* index in profile.runs */
    struct spread warm, warm_up; /* traced */
    struct spread under_counters;
};

struct rank_times {
    int rank;
    const char *host;
    uint64_t launches;
    double total_ns;      /* traced and under counters */
    struct spread traced; /* for a variant; the whole job's ranks leave it zeroed */
};

/* What only a variant with a launch shape has. */
struct launches {
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    const struct device_record *device; /* the first of the like devices that ran it */
    bool simulated_device;
    const char *range; /* under `by_range`; NULL outside any */

    uint64_t count, in_graphs;
    struct spread traced, under_counters; /* the rest of `count` has no time */
    double time_share;      /* of all kernels' time, 0 to 1, whatever `kernel` selects */
    int64_t first_start_ns; /* since 1970 */

    struct run_times *runs; /* the runs in which it was launched, in order */
    size_t run_count;
    struct rank_times *ranks; /* in order; none outside a parallel job */
    size_t rank_count;

    uint64_t sampled;    /* how many launches the traffic figures are the mean of */
    bool sampled_cold;   /* they are first launches, since no later one was sampled */
    bool mixes_first;    /* its DRAM bytes are a mean of first launches and of others unlike them */
    bool skipped_blocks; /* the simulator ran only some blocks of them */
    enum cause counters_cause; /* why the counters gave no figures, where a sample says */
    /* Of the simulated sample that ran the most blocks; PTX if that is what any of them ran. */
    struct simulation_record simulation;
    /* The simulator's figures where the counters' took their place; else NULL. */
    const struct figures *simulated;
    /* Simulated instructions, per launch. Unrolled copies that behave alike are added together. */
    const struct site_record *sites;
    size_t site_count;
    struct floor floor;
};

static inline double launches_blocks(const struct launches *launches)
{
    return (double)launches->grid[0] * launches->grid[1] * launches->grid[2];
}

static inline double launches_per_run(const struct launches *launches)
{
    return (double)launches->count / (double)(launches->run_count ?: 1);
}

/* Whether the kernel's `figures` and its launches leave it no shared memory at all. */
bool launches_lack_shared_memory(const struct launches *launches, const struct figures *figures);

struct variant {
    const struct kernel_record *kernel; /* its sites are the spills */
    const char *arch;                   /* the code's, or else the device's; may be NULL */
    const struct figures *figures;      /* read them through variant_figure */
    const char *occupancy_limiter;      /* may be NULL */
    struct launches *launches;          /* NULL for a kernel that was never launched */
};

/* The variant of a kernel that was never launched. It borrows the record. */
static inline struct variant variant_of_kernel(const struct kernel_record *kernel,
                                               const char *occupancy_limiter)
{
    return (struct variant){kernel, kernel->arch, &kernel->figures, occupancy_limiter};
}

/* Each metric that metric_is_promised has a value or a cause. Others may say nothing. */
struct figure variant_figure(const struct variant *variant, enum metric metric);
bool metric_is_promised(enum metric metric);
/* Whether the variant's duration comes from launches under counters, for want of traced ones. */
bool variant_timed_under_counters(const struct variant *variant);
/* The model of GPU that ran it; NULL for a kernel that was not launched. */
const char *variant_device_name(const struct variant *variant);
/* Traced and under counters; 0 where there is no time. */
double variant_total_ns(const struct variant *variant);
/* For ranking and thresholds, never for showing: these take a missing figure as 0. */
double variant_value(const struct variant *variant, enum metric metric);
double variant_sum(const struct variant *variant, enum metric first, enum metric second);
/* Stores and loads, with those of callees and those that go to shared memory. */
double variant_spill_bytes(const struct variant *variant);
/* Whether a list of its figures should have this one: it is promised, or is not 0. */
bool variant_shows_metric(const struct variant *variant, enum metric metric);

/* L1 moves a wavefront, or four sectors, in each pass. */
static inline double l1_passes(double wavefronts, double sectors)
{
    return wavefronts + sectors / 4;
}

/* The memory traffic of all its launches as one number, to rank kernels that have no time. */
double variant_work(const struct variant *variant);

/* The one with the most time; NULL where none has any. */
const struct rank_times *ranks_slowest(const struct rank_times *ranks, size_t count);
/* How far its time lies above the mean: 0.1 is 10%. Below RANKS_LEVEL_WITHIN, none stands out. */
double ranks_excess(const struct rank_times *ranks, size_t count);
#define RANKS_LEVEL_WITHIN 0.05
