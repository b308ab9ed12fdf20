/*
 * The rows of a profile as plain data; schema.sql says what each means. Records borrow their
 * strings and arrays. An id of 0, a NULL string and a -1 are stored as NULL.
 */
#pragma once

#include <stddef.h>

#include "schemas/tables/metric.h"

struct run_record {
    const char *key;
    const char *command, *directory, *label, *revision;
    int dirty;
    int repetition;
    int64_t started_ns;
    int exit_code, signal;
};

struct process_record {
    const char *key;
    const char *host, *command, *job;
    int pid;
    int rank, local_rank, world_size;
    int64_t started_ns, ended_ns;
    bool complete, simulated;
    int driver_version, cupti_version;
    const char *cupti_path;
    uint64_t dropped_records, untimed_records;
};

struct device_record {
    int ordinal;
    const char *name, *uuid, *arch;
    int sm_count;
    int64_t l2_bytes;
    int64_t peak_bytes_per_second;
    int64_t clock_hz;
};

enum site_kind {
    SITE_SPILL_STORE,
    SITE_SPILL_LOAD,
    SITE_SHARED_LOAD,
    SITE_SHARED_STORE,
    SITE_SHARED_ATOMIC,
    SITE_SHARED_COPY, /* cp.async */
    SITE_GLOBAL_LOAD,
    SITE_GLOBAL_STORE,
    SITE_GLOBAL_ATOMIC,
    SITE_LOCAL_LOAD,
    SITE_LOCAL_STORE,
    SITE_KIND_COUNT
};

/* A place in a kernel: a source line of the cubin, or an instruction of a simulated launch. */
struct site_record {
    enum site_kind kind;
    const char *file;       /* NULL without -lineinfo */
    uint32_t line;          /* 0 without -lineinfo */
    const char *inlined_at; /* the callers, innermost first, "FILE:LINE" on a line each */

    /* From the cubin. */
    uint32_t bytes;
    bool in_loop;

    /* From the simulator, for a whole launch. */
    const char *instruction;
    uint32_t ptx_line;
    uint32_t width_bytes;
    uint64_t requests, wavefronts, conflicts, sectors, ideal_sectors;
    bool has_stride;
    int64_t stride_bytes; /* between neighbouring lanes, in the costliest request */
    const char
        *lane_addresses;   /* in that request, if shared: "0 128 - ...", '-' for an idle lane */
    const char *fixes;     /* best first, a line each: "pad row_bytes=128 pad_bytes=4 ..." */
    uint64_t reread_bytes; /* from DRAM, having left L2 */
    bool in_host_memory, is_unpredictable;
};

struct kernel_record {
    const char *mangled_name, *name;
    const char *arch;   /* "sm_90a" */
    uint64_t code_hash; /* 0 where the code was not seen */
    const char *module; /* the file that it came from, where known */
    bool ambiguous;     /* several kernels have this name, and their launches are not told apart */
    struct figures figures;
    const struct site_record *sites;
    size_t site_count;
};

struct shape_record {
    uint32_t kernel_id, device_id;
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    struct figure occupancy;
    const char *occupancy_limiter;
};

/* Stored as these numbers. */
enum timing { TIMING_TRACED = 0, TIMING_UNDER_COUNTERS = 1, TIMING_NONE = 2 };

struct launch_record {
    uint32_t shape_id, range_id;
    uint32_t stream;
    uint8_t timing; /* enum timing */
    bool in_graph;
    int64_t start_ns; /* since 1970; for an untimed launch, when the host made it */
    int64_t duration_ns;
};

enum copy_kind {
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_PEER,
    COPY_HOST_TO_HOST,
    COPY_SET,
    COPY_KIND_COUNT
};

struct copy_record {
    uint32_t device_id, stream;
    enum copy_kind kind;
    uint64_t bytes;
    int64_t start_ns, duration_ns; /* the duration is -1 where there is none */
};

/* The form of a kernel's code that the simulator ran. */
enum executed { EXECUTED_NOTHING, EXECUTED_MACHINE_CODE, EXECUTED_PTX, EXECUTED_COUNT };

/* How a launch was simulated. Zeroed, it was not. */
struct simulation_record {
    enum executed executed;
    uint64_t blocks_sampled; /* how many of the grid's blocks ran */
};

/*
 * The traffic of one launch. A measured sample's METRIC_DURATION_NS is its time under counters. A
 * sample with causes alone says why the shape has no figures from that source.
 */
struct sample_record {
    uint32_t shape_id;
    enum source source;
    uint64_t ordinal; /* among the shape's launches: 0 is the first, and cold */
    uint64_t weight;  /* how many launches gave exactly these figures; 0 counts as 1 */
    struct figures figures;
    const struct site_record *sites;
    size_t site_count;
    struct simulation_record simulation;
};

struct note_record {
    enum cause cause;
    uint32_t kernel_id;
    const char *detail; /* a sentence about this occurrence */
    const char *call;   /* the call that failed, and what it returned */
    int code;
};

/* Stored as these numbers. */
enum activity_kind { ACTIVITY_DRAM_BANDWIDTH = 0, ACTIVITY_DRAM_BUSY_TIME = 1 };

/* A reading for a whole device, other programs' work included. */
struct activity_record {
    uint32_t device_id;
    enum activity_kind kind;
    int64_t time_ns;
    double percent;
};

/* The words that profiles store. */
extern const char *const site_kind_names[SITE_KIND_COUNT];
extern const char *const executed_names[EXECUTED_COUNT]; /* NULL for nothing */
extern const char *const copy_kind_names[COPY_KIND_COUNT];
