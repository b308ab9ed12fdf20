/*
 * Runs kernels on the CPU, a warp at a time, and counts their memory traffic as a GPU would.
 *
 * The simulator prints nothing and knows nothing of CUDA's API. Any thread may call it, and
 * launches may overlap, except that an on-demand memory serves one launch at a time.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/tile.h"

/* ---- Memory ---- */

/* A device's global memory: a set of allocations. An access outside them is a fault. */
struct sim_memory;

/* Starts with no allocation. NULL when memory runs out. */
struct sim_memory *sim_memory_create(void);
/*
 * Makes the caller's `host` bytes visible to kernels at `address`, which may equal `host`. They
 * must outlive every launch that began before they were unmapped. False where
 * the range overlaps another, or memory runs out.
 */
bool sim_memory_map(struct sim_memory *memory, uint64_t address, void *host, uint64_t bytes);
/* The same for pinned or registered memory, which stays on the host and so is not DRAM. */
bool sim_memory_map_pinned(struct sim_memory *memory, uint64_t address, void *host, uint64_t bytes);
void sim_memory_unmap(struct sim_memory *memory, uint64_t address);

/* Someone else's memory, which is only ever read. These are called on the launching thread. */
struct sim_memory_source {
    /* Finds the allocation that holds `address`; false for a bad pointer. */
    bool (*locate)(void *context, uint64_t address, uint64_t *base, uint64_t *bytes);
    /* Copies part of one allocation; false ends the launch with SIM_UNREADABLE. */
    bool (*read)(void *context, uint64_t address, void *into, size_t bytes);
    void *context;
    uint64_t limit_bytes; /* of pages held; more ends the launch with SIM_OVER_MEMORY */
    /* Whether the allocation at `base` is in the host's memory. May be NULL. */
    bool (*is_pinned)(void *context, uint64_t base);
};

/* Fetches pages when a value is needed, and keeps writes in them. Make one for each launch. */
struct sim_memory *sim_memory_create_on_demand(const struct sim_memory_source *source);

/* Accepts NULL. */
void sim_memory_free(struct sim_memory *memory);

/* ---- Textures ---- */

#define SIM_TEXTURE_SIGNATURE 0x6572757478655477

enum sim_channel_kind { SIM_UNSIGNED_CHANNELS, SIM_SIGNED_CHANNELS, SIM_FLOAT_CHANNELS };
enum sim_addressing { SIM_CLAMP, SIM_WRAP, SIM_MIRROR, SIM_BORDER };

/* A texture or surface object. Its handle is the address at which kernels can read this. */
struct sim_texture {
    uint64_t signature;
    uint64_t address, pitch_bytes; /* of the first row, and between rows; slices have no gap */
    uint32_t size[3];              /* in texels, each at least 1; layers count as the third */
    uint32_t border[4];            /* the bits of each channel */
    uint8_t kind;                  /* enum sim_channel_kind */
    uint8_t addressing[3];         /* enum sim_addressing */
    uint8_t channels, channel_bytes;
    uint8_t normalizes_values, normalizes_coordinates, filters; /* flags */
};

/* ---- Modules ---- */

struct sim_machine_code;

struct sim_module;
struct sim_kernel; /* belongs to its module */

/* A __device__, __constant__ or __managed__ variable, or a string literal. */
struct sim_variable {
    const char *name;
    uint64_t bytes;
    uint32_t alignment;
    bool constant, managed;
    bool external; /* declared here and defined elsewhere */
};

struct sim_parameter {
    uint32_t offset, bytes;
};

struct sim_kernel_info {
    const char *name;
    const struct sim_parameter *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t shared_bytes;      /* static */
    uint32_t local_bytes;       /* per thread */
    uint32_t max_threads;       /* from .maxntid; 0 without */
    uint32_t required_block[3]; /* from .reqntid; zeros without */
};

/* Copies what it needs of the text. Kernels are prepared on first use. NULL on failure. */
struct sim_module *sim_module_load(const char *text, size_t length, struct error *err);
/* The same for machine code, which it borrows. Kernels and variables keep their numbers. */
struct sim_module *sim_module_load_machine_code(const struct sim_machine_code *code,
                                                struct error *err);
/* Accepts NULL. */
void sim_module_free(struct sim_module *module);

/* 86 for ".target sm_86". */
unsigned sim_module_target(const struct sim_module *module);

size_t sim_module_kernel_count(const struct sim_module *module);
struct sim_kernel *sim_module_kernel(struct sim_module *module, size_t index);
/* By mangled name; NULL if absent. */
struct sim_kernel *sim_module_find_kernel(struct sim_module *module, const char *name);
const struct sim_kernel_info *sim_kernel_info(const struct sim_kernel *kernel);

/* False, naming it, if the kernel holds something that would end a launch that reached it. */
bool sim_kernel_can_run(struct sim_kernel *kernel, bool addresses_only, struct error *why);

/* Addresses that agree modulo this fall on sectors, lines and banks alike. */
#define SIM_ALIGNMENT_BYTES 128

/* A bit for each 8-byte word of a kernel's parameters. Words that lie 512 bytes apart share one. */
typedef uint64_t sim_word_set;
#define SIM_WORD_BITS 64

static inline sim_word_set sim_word_at(uint32_t offset)
{
    return 1ULL << offset / sizeof(uint64_t) % SIM_WORD_BITS;
}

/* What a kernel's traffic depends on, beside its launch's shape. */
struct sim_needs {
    const uint8_t *parameter_mask; /* the module's: 0xff for each byte that matters */
    const sim_word_set
        *compared_with; /* the module's, by bit: the words that it is compared with */
    bool reads_device;  /* global or constant memory */
    bool polls;         /* it may wait in a loop for someone to write global memory */
};

/* False if the kernel cannot be prepared. */
bool sim_kernel_needs(struct sim_kernel *kernel, struct sim_needs *needs, struct error *err);

size_t sim_module_variable_count(const struct sim_module *module);
const struct sim_variable *sim_module_variable(const struct sim_module *module, size_t index);
/*
 * Says where a variable lies in the launches' memory. Not during a launch of this module. A
 * kernel that reaches for a variable without a place ends with SIM_UNSUPPORTED.
 */
void sim_module_place_variable(struct sim_module *module, size_t index, uint64_t address);
/*
 * Writes all of a PTX variable's first value. Place every variable first: it may point to others.
 */
void sim_module_initial_value(const struct sim_module *module, size_t index, void *into);

/* The source of the instruction on a line of a module's PTX, or NULL. Not during a launch of it. */
const struct sim_location *sim_module_locate(struct sim_module *module, uint32_t ptx_line);

/* ---- Launches ---- */

/* The widest vector instructions that a launch may use. Results do not depend on it. */
enum sim_vectors { SIM_VECTORS_BEST, SIM_VECTORS_PORTABLE, SIM_VECTORS_COUNT };

/* A launch that a kernel makes. Valid only during the call that passes it. */
struct sim_child {
    const char *name; /* of a kernel in the same module */
    uint32_t grid[3], block[3], dynamic_shared_bytes;
    const void *parameters; /* packed */
    uint32_t parameter_bytes;
    bool is_tail; /* it must follow all the other children, and theirs */
};

struct sim_launch {
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    const void *parameters; /* packed: sim_kernel_info's parameter_bytes of them */
    bool cooperative;
    uint32_t cluster[3]; /* in blocks; zeros for the kernel's own, if it has any */
    struct sim_memory *memory;

    uint64_t l2_bytes;                  /* 0: it keeps everything */
    uint32_t multiprocessors;           /* 0 means 1 */
    uint32_t blocks_per_multiprocessor; /* resident at once; 0 means 1 */

    unsigned threads; /* 0: one for each core. On-demand memory always gets one. */
    enum sim_vectors vectors;
    uint64_t sample_blocks; /* run at most this many, edges included, and scale up; 0: all */
    uint64_t uneven_blocks; /* or this many, within a budget, where blocks may be unlike */
    bool addresses_only;    /* skip whatever cannot reach an address or a branch */
    bool ignores_data; /* with that: memory is not the launch's, so count nothing that follows it */
    bool tries_layouts; /* for the sites' `replay`; it takes some milliseconds */

    /*
     * In warp instructions; 0: no limit. A budget implies one thread. A sample starts no more
     * blocks than it can afford, and lets those end within a further `overdraft`, since to drop the
     * long ones would bias it. One that is cut short even then makes the counts lower bounds.
     */
    uint64_t instruction_budget, overdraft;
    int64_t deadline_ns;       /* on clock_monotonic_ns; 0: none. Passing it always fails. */
    bool may_pause;            /* when all its blocks wait; see sim_resume */
    const atomic_bool *cancel; /* may be NULL, and may be set from a signal handler */

    /* All may be NULL. They are called from any of the launch's threads, one call at a time. */
    void (*print)(void *context, const char *text, size_t length);          /* printf */
    void (*progress)(void *context, uint64_t blocks_done, uint64_t blocks); /* about 10 a second */
    /* Keeps the child, to be run after this launch. False if it cannot be launched. */
    bool (*launch_child)(void *context, const struct sim_child *child);
    void *context;
};

enum sim_outcome {
    SIM_FINISHED,
    /* The kernel's own faults. */
    SIM_ILLEGAL_ADDRESS,
    SIM_MISALIGNED_ADDRESS,
    SIM_ASSERTION, /* the message is the line that CUDA prints */
    SIM_TRAP,
    SIM_DEADLOCK,
    SIM_STACK_OVERFLOW,
    /* The simulator's limits. */
    SIM_INVALID_LAUNCH,
    SIM_UNSUPPORTED,         /* the message names the instruction or function */
    SIM_WAITS_FOR_UNSAMPLED, /* every sampled block waits for a write that none will make */
    SIM_OVER_BUDGET,
    SIM_OVER_DEADLINE,
    SIM_OVER_MEMORY,
    SIM_UNREADABLE,
    SIM_CANCELLED,
    SIM_WAITING, /* paused until something else writes to memory; the message names the line */
};

/* From best to worst. */
enum sim_bound { SIM_EXACT, SIM_ESTIMATE, SIM_AT_LEAST };

enum sim_traffic {
    SIM_SHARED_LOAD, /* with ldmatrix */
    SIM_SHARED_STORE,
    SIM_SHARED_ATOMIC,
    SIM_SHARED_ASYNC_COPY, /* cp.async's writes, which hardware counts apart */
    SIM_GLOBAL_LOAD,
    SIM_GLOBAL_STORE,
    SIM_GLOBAL_ATOMIC,
    SIM_LOCAL_LOAD,
    SIM_LOCAL_STORE,
    SIM_TRAFFIC_COUNT
};

/* For the whole grid, scaled up where it was sampled. */
struct sim_counts {
    uint64_t requests;
    uint64_t wavefronts, conflicts;  /* shared memory */
    uint64_t sectors, ideal_sectors; /* global and local; ideal: the distinct bytes, packed */
    uint64_t l1_wavefronts;          /* in any space */
    uint64_t first_sectors;          /* global: those that their block had not read before */
};

/*
 * What instructions ask of a multiprocessor, whatever their guards. Pipes count warp instructions.
 */
enum sim_work {
    SIM_ISSUED,
    SIM_FP32,
    SIM_FP64,
    SIM_INTEGER_MULTIPLY,
    SIM_LOGIC,
    SIM_SPECIAL,
    SIM_LOAD_STORE,
    SIM_TENSOR_FMAS,      /* as the dense FP16 ones that would take as long */
    SIM_TENSOR_FP32_FMAS, /* the part of those that sums in FP32 */
    /* From here on, each active lane counts. */
    SIM_FLOPS,
    SIM_GUARDED_FLOPS, /* the part of those that a guard may have stopped */
    SIM_WORK_COUNT
};

/* A count for the whole grid. Only a sampled launch's has a range. */
struct sim_amount {
    double value, low, high;
};

/* What the blocks that did not run may do to one kind of traffic. */
struct sim_range {
    struct sim_counts low, high; /* of a sampled launch */
    bool is_open;           /* the code lets a block differ in ways that others give no sign of */
    bool may_hide_requests; /* and in whether it makes them, not only in their addresses */
    bool depends_on_data;   /* so a launch with the same arguments may differ too */
    bool has_ignored;       /* requests, under `ignores_data`; the model of DRAM still saw them */
    bool may_conflict;      /* false if no block of any such launch can have a bank conflict */
};

/* One kind of work, with what `addresses_only` does not compute. */
struct sim_work_total {
    struct sim_amount amount;
    bool is_open, depends_on_data; /* as in struct sim_range */
    bool is_undercounted;          /* some lies behind branches on data, which were not followed */
};

struct sim_location {
    const char *file;
    uint32_t line;
    const struct sim_location *inlined_at; /* the call that was inlined, or NULL */
};

/* A layout that saves wavefronts. Zeroed, there is none. */
struct sim_fix {
    struct tile_layout layout;
    uint64_t wavefronts; /* that all the launch's shared accesses would then take */
};

/* What came of replaying every access to a site's array under other layouts. */
struct sim_layout_trial {
    uint32_t addresses[32], lanes; /* of the site's costliest request */
    /* The rest is zero where some accesses were not seen, so that nothing could be tested. */
    struct tile tile;
    uint64_t wavefronts; /* of all the launch's shared accesses, as they are */
    struct sim_fix pad, swizzle;
};

/* One memory instruction that ran. A generic one has a site for each space that it reached. */
struct sim_site {
    enum sim_traffic traffic;
    const char *instruction; /* as "LDS.128" or "ld.shared.f32"; the strings belong to the module */
    const char *function;
    const char *file; /* NULL without line information */
    uint32_t line;
    const struct sim_location *location; /* the innermost, even in a header of CUDA's */
    uint32_t ptx_line;                   /* 0 in machine code */
    uint32_t offset;                     /* in machine code */
    uint32_t lane_bytes;
    bool is_spill;
    /* Of the costliest request: the distance between neighbouring lanes, if most agree on one. */
    bool has_stride;
    int64_t stride_bytes;
    struct sim_layout_trial *replay; /* NULL but for conflicts that count, under `tries_layouts` */
    struct sim_counts counts;
    uint64_t reread_bytes; /* from DRAM, having left L2 */
    bool in_host_memory, is_unpredictable;
};

/* A likely figure, and the range in which the true one should lie. */
struct sim_estimate {
    uint64_t bytes, low_bytes, high_bytes;
};

/* Why a sample gives only a range. */
enum sim_doubt {
    SIM_NO_DOUBT,
    SIM_UNPREDICTABLE, /* some sites are marked so */
    SIM_UNEVEN_WORK,
    SIM_TOO_FEW_BLOCKS,
    SIM_BLOCKS_TOO_LONG,
};

/* L2 starts empty and is not flushed at the end, as under Nsight Compute. */
struct sim_dram {
    struct sim_estimate read, written; /* local memory included */
    enum sim_doubt doubt;
    /* The distinct sectors touched: of global device memory, and of the host's. */
    struct sim_estimate footprint_read, footprint_written, host;
    uint64_t model_steps; /* the work of modelling the blocks that did not run */
};

struct sim_result {
    enum sim_outcome outcome;
    /* Unless finished: what happened, naming the kernel and, for a fault, thread and line. */
    struct error message;

    uint64_t blocks, blocks_run;
    uint64_t warp_instructions; /* simulated, not scaled */

    /* While SIM_WAITING. A launch that only spun cannot end without help. */
    struct run *paused;
    bool advanced, only_spun; /* in the last call */

    /* The rest is filled only for a finished launch. */
    bool sampled;
    bool was_cut_short;   /* a block did not end within the budget and the overdraft */
    bool has_work_queue;  /* its blocks draw work from a counter, so a sample is not scaled */
    bool follows_atomics; /* so what depends on data may depend on the order of the warps too */
    bool read_stale_data; /* it read memory that a write which it only counted would have changed */
    bool is_ptx; /* which lacks spills, and has other shared accesses than ptxas makes of it */
    struct sim_counts totals[SIM_TRAFFIC_COUNT]; /* the sites' sums */
    /* Moved without requests, as by tensor copies. */
    struct sim_amount bulk_sectors[SIM_TRAFFIC_COUNT];
    struct sim_range ranges[SIM_TRAFFIC_COUNT];
    enum sim_bound bounds[SIM_TRAFFIC_COUNT];
    const char *unmodelled; /* a memory instruction that ran uncounted, or NULL */
    bool has_unknown_cost;  /* shared traffic whose cost has no measured rule, so it is left out */

    struct sim_work_total work[SIM_WORK_COUNT];
    bool uses_tensor_memory; /* whose products are left out of `work` */
    bool has_polled;         /* in a loop, which a GPU would run more or less often */

    struct sim_dram dram;
    enum sim_bound dram_bound;

    struct sim_site *sites; /* in program order */
    size_t site_count;
};

/* Runs the launch to its end. True if it finished. Free the result either way. */
bool sim_run(struct sim_kernel *kernel, const struct sim_launch *launch, struct sim_result *result);
/* Goes on after SIM_WAITING. Until it ends, neither the launch nor the result may move. */
bool sim_resume(struct sim_result *result);
void sim_result_free(struct sim_result *result);
