/*
 * A profile boiled down to one entry for each kernel, code version, architecture and launch shape.
 * Different models of GPU never share an entry.
 */
#pragma once

#include <regex.h>

#include "analysis/profile/spread.h"
#include "analysis/system/diagnosis.h"
#include "schemas/store/profile_read.h"

/* One entry's times in one run. The warm-up is the entry's first launch in each process. */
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
    struct spread traced; /* for an entry; the whole job's ranks leave it zeroed */
};

/* What only an entry with a launch shape has. */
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

    uint64_t sampled;          /* how many launches the traffic figures are the mean of */
    bool sampled_cold;         /* they are first launches, since no later one was sampled */
    enum cause counters_cause; /* why the counters gave no figures, where a sample says */
    /* The simulator's figures where the counters' took their place; else NULL. */
    const struct figures *simulated;
    /* Simulated instructions, per launch. Unrolled copies that behave alike are added together. */
    const struct site_record *sites;
    size_t site_count;
};

struct entry {
    const struct kernel_record *kernel; /* its sites are the spills */
    const char *arch;                   /* the code's, or else the device's; may be NULL */
    const struct figures *figures;      /* read them through entry_figure */
    const char *occupancy_limiter;      /* may be NULL */
    struct launches *launches;          /* NULL for a kernel that was never launched */
};

/* Each metric that metric_is_promised has a value or a cause. Others may say nothing. */
struct figure entry_figure(const struct entry *entry, enum metric metric);
bool metric_is_promised(enum metric metric);
/* Whether the entry's duration comes from launches under counters, for want of traced ones. */
bool entry_timed_under_counters(const struct entry *entry);
/* Traced and under counters; 0 where there is no time. */
double entry_total_ns(const struct entry *entry);
/* For ranking and thresholds, never for showing: these take a missing figure as 0. */
double entry_value(const struct entry *entry, enum metric metric);
double entry_sum(const struct entry *entry, enum metric first, enum metric second);
/* Stores and loads, with those of callees and those that go to shared memory. */
double entry_spill_bytes(const struct entry *entry);
/* Whether a list of its figures should have this one: it is promised, or is not 0. */
bool entry_has_to_tell(const struct entry *entry, enum metric metric);

/* L1 moves a wavefront, or four sectors, in each pass. */
static inline double l1_passes(double wavefronts, double sectors)
{
    return wavefronts + sectors / 4;
}

/* The memory traffic of all its launches as one number, to rank kernels that have no time. */
double entry_work(const struct entry *entry);

/* One cause of missing data, however many processes and kernels it struck. */
struct note {
    enum cause cause;
    struct diagnosis diagnosis;
    const char *detail, *call; /* of the first occurrence that has them; may be NULL */
    int code;
    const char *kernel; /* the first kernel that it concerns; NULL if it concerns none */
    size_t kernel_count, process_count;
    bool minor; /* it explains nothing that the table of kernels shows */
};

struct range_times {
    const char *path;
    uint64_t launches; /* those directly inside it */
    double total_ns;
};

struct copy_totals {
    uint64_t count, bytes;
    uint64_t timed_bytes;
    double total_ns;
};

/* NVML's readings for the whole of each device, other programs' work included. */
struct activity_totals {
    uint64_t readings;
    double mean_percent, most_percent;
};

struct summary {
    struct profile profile;      /* runs with their labels and revisions, processes, devices */
    ARRAY(struct entry) entries; /* the most time first; without times, the most traffic first */
    ARRAY(struct note) notes;

    size_t unselected_entries; /* left out by `kernel` */
    uint64_t launches;         /* these two count all kernels, in the selected ranges */
    double total_ns;
    uint64_t dropped_records, untimed_records;
    size_t incomplete_processes;
    int world_size;                   /* 0 outside a parallel job */
    ARRAY(struct rank_times) ranks;   /* those that left a recording, in order */
    ARRAY(struct range_times) ranges; /* the most time first */
    struct copy_totals copies[COPY_KIND_COUNT];
    struct activity_totals activity[ACTIVITY_DRAM_BUSY_TIME + 1];

    bool *kernel_selected, *range_selected; /* by index in the profile; see summary_selects */
    struct arena arena;
};

/* Zeroed, it selects everything. */
struct summary_options {
    const regex_t *kernel; /* matched against demangled names */
    const regex_t *range;  /* keeps the launches whose NVTX path matches */
    bool by_range;         /* an entry for each range as well */
};

/*
 * `paths` are as for store_open, and `options` may be NULL. It takes 8 bytes of memory for each
 * launch while it runs. Call summary_free even after a failure.
 */
bool summary_load(struct summary *summary, const char *const *paths, size_t count,
                  const struct summary_options *options, struct error *err);

/*
 * For kernels that were never run. Start from a zeroed summary, add each, then call
 * summary_explain. The record is borrowed, an entry takes 40 bytes, and their order stays.
 */
bool summary_add_kernel(struct summary *summary, const struct kernel_record *kernel,
                        const char *occupancy_limiter);
/* Adds a note for each cause that the entries' figures name. False when memory runs out. */
bool summary_explain(struct summary *summary);
/* Adds a note that no figure names. `detail` is borrowed and may be NULL. */
bool summary_add_note(struct summary *summary, enum cause cause, const char *detail);

/* Whether the launch passed the options' filters. */
bool summary_selects(const struct summary *summary, const struct launch_row *launch);

/* The one with the most time; NULL where none has any. */
const struct rank_times *ranks_slowest(const struct rank_times *ranks, size_t count);
/* How far its time lies above the mean: 0.1 is 10%. Below RANKS_LEVEL_WITHIN, none stands out. */
double ranks_excess(const struct rank_times *ranks, size_t count);
#define RANKS_LEVEL_WITHIN 0.05

void summary_free(struct summary *summary);
