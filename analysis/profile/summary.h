/* A profile boiled down to its kernels' variants, its totals and what it lacks. */
#pragma once

#include "analysis/profile/variant.h"
#include "analysis/system/diagnosis.h"
#include "schemas/store/profile_read.h"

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
    struct profile profile;         /* runs with their labels and revisions, processes, devices */
    ARRAY(struct variant) variants; /* the most time first; without times, the most traffic first */
    ARRAY(struct note) notes;

    size_t unselected_variants; /* left out by `kernel` */
    uint64_t launches;          /* these two count all kernels, in the selected ranges */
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

/* Whether a launch in this range, which may be NO_ROW, passed the filter on ranges. */
bool summary_selects_range(const struct summary *summary, uint32_t range);
/* Whether the launch passed the filters on kernels and on ranges. */
bool summary_selects(const struct summary *summary, const struct launch_row *launch);

void summary_free(struct summary *summary);
