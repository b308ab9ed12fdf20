/*
 * The state of a running launch. Each thread has a worker, which runs whole blocks, one warp at a
 * time. Workers share nothing but the launch and global memory.
 */
#pragma once

#include <pthread.h>
#include <setjmp.h>

#include "base/map.h"
#include "base/text.h"
#include "simulator/machine/executable.h"
#include "simulator/traffic/traffic.h"

#define MAX_BLOCK_THREADS 1024
#define SHARED_SLACK_BYTES 128 /* that may be read, and ignored, past the end */

/* An allocation that a worker has reached, with what its blocks touched there. */
struct reached_allocation {
    uint64_t base, bytes;
    uint8_t *host; /* NULL for on-demand memory */
    struct footprint *footprint;
};

extern struct reached_allocation no_allocation;

/* Where a site's last global request went, as a guess at where its next will. */
struct site_cursor {
    struct reached_allocation *allocation; /* never NULL */
    uint64_t address;
};

/* What an address register was last seen to hold. */
struct observed_addresses {
    struct pattern pattern;
    /* Shared memory: a word at base + offset is safe if offset - least_offset < offset_count. */
    uint64_t least_offset, offset_count;
    uint8_t *origin; /* of the base */
};

/* The registers of one call, for the lanes that made it together. */
struct frame {
    const struct routine *routine;
    uint8_t *registers;
    struct frame *caller; /* or the next free frame */
    const struct basic_block *call;
    uint32_t lanes; /* that have yet to return */
    uint32_t depth;
    uint32_t local_base, local_end; /* alloca moves the end */
};

/* Lanes of a warp that are at the same place. */
struct path {
    struct frame *frame;
    const struct basic_block *basic_block;
    uint32_t mask, rank;
    /* Waiting and arrived paths are at the end of their basic_block. */
    enum { PATH_READY, PATH_WAITING_FOR_LANES, PATH_AT_BARRIER } status;
    uint32_t awaited, barrier;

    /*
     * Digests of its loop's last iteration: what its polls saw, and the registers that it carries.
     */
    uint64_t last_seen, last_registers;
    uint32_t repeats, polls;
    bool gave_way;
    bool was_released; /* from a wait, and has not run since */
};

/* How a warp's timeslice ended. */
enum timeslice {
    TIMESLICE_RUNNING,
    TIMESLICE_OVER,    /* it exited, blocked or used up its time */
    TIMESLICE_SPUN,    /* an iteration of a loop changed nothing */
    TIMESLICE_OVERDUE, /* a loop has polled for long; it may be waiting, or just working */
    TIMESLICE_COUNT
};

struct warp_state {
    struct warp warp;
    struct requester requester;
    struct frame *frame; /* of the running path */
    struct block *block;
    struct worker *worker;
    uint32_t index;
    uint32_t living;          /* lanes that have not exited */
    uint32_t yielding;        /* lanes that the others need not wait for, to reconverge */
    uint32_t broke_out;       /* lanes that left a region and have yet to meet its other lanes */
    uint32_t failed_launches; /* lanes whose launch of a child failed, and that have not asked */
    enum { WARP_NEW, WARP_RUNNABLE, WARP_BLOCKED } status;
    enum timeslice turn;
    uint64_t turn_end; /* in the count of its instructions */
    uint64_t seen;     /* a digest of polls since the last backward branch; 0 without any */
    bool has_slept;    /* since polls were last reviewed */
    uint64_t slept_ns, clock_readings;

    /* Word w of lane l, counting from the floor, is at 128 * w + 4 * l. Sizes are per lane. */
    uint8_t *local;
    uint32_t local_floor, local_capacity, local_cleared;

    /* What the lanes of the running collective brought; NULL unless they waited for it. */
    uint32_t participants;
    const void *pool;

    uint32_t path_count;
    struct path paths[WARP_LANES];
};

struct barrier {
    uint32_t arrived_warps, expected_warps; /* expected: 0 for all */
    uint32_t waiting;                       /* a bit for each warp */
    uint32_t voters, true_votes;
};

/* How often warps ran a basic block. */
struct visits {
    uint64_t warps, idle_lanes;
};

/* The blocks of a cluster lie in an array, by rank. To its worker, the first stands for all. */
struct block {
    uint32_t index[3], rank;
    uint64_t ordinal; /* its place in the order of running */
    uint32_t living_warps;
    uint32_t used_barriers; /* a bit for each */
    struct barrier barriers[CLUSTER_BARRIER];
    uint32_t cluster_arrivals, cluster_waiters; /* a bit for each warp */
    struct warp_state *warps;
    uint8_t *shared;
    struct metered_block *metered;
    /* By basic block. In a sample they are its own, since it may never end; else the worker's. */
    struct visits *visits;
    struct block *next;
};

struct worker {
    struct run *run;
    struct block *block; /* the running one */
    struct block *waiting_blocks, *free_blocks;
    struct frame **free_frames; /* by routine */
    struct observed_addresses *observed;
    struct site_cursor *cursors;
    struct meter *meter;
    struct visits *visits;
    double pipe_work[SAMPLE_STRATA][SIM_WORK_COUNT];
    bool *has_visited; /* by basic block */

    ARRAY(struct reached_allocation *) allocations; /* by address */
    struct reached_allocation *recent_allocation;
    struct map pages; /* of on-demand memory */
    uint64_t recent_page_address, page_bytes;
    uint8_t *recent_page;

    uint64_t next_ordinal, end_ordinal; /* the blocks that it has claimed */
    uint64_t instructions;
    uint64_t work, next_check; /* instructions, plus what page fetches are worth */
    uint64_t checks_since_stop, unreported_blocks;
    bool advanced;                 /* in this round, a lane exited or a poll saw something new */
    const struct op *polling_loop; /* the branch of the loop that last gave way */
    bool polled_global; /* the running block looks at memory that other blocks can write */

    bool is_paused, advanced_since_pause, only_spun;

    const char *unmodelled;
    bool has_unknown_cost[SIM_TRAFFIC_COUNT];

    struct text text;
    struct arena arena;
    jmp_buf escape;
};

struct run {
    const struct executable *executable;
    const struct sim_launch *launch;
    struct sim_result *result;
    const struct sim_kernel_info *kernel;
    const struct sim_variable *variables;
    const uint64_t *variable_addresses;
    size_t variable_count;
    pthread_mutex_t *module_lock; /* for asking the front end about an instruction */
    uint32_t block_threads, block_warps, shared_bytes;
    uint32_t *thread_indices[3];
    uint32_t grid_workspace[16];

    bool has_clusters;
    uint32_t cluster[3], cluster_blocks; /* ones, without clusters */

    /* From here on, and in all of traffic/, a whole cluster counts as one block. */
    uint32_t grid[3];
    struct sample sample; /* without blocks where the whole grid runs in order */
    bool may_hide_work;   /* its code lets a few blocks, anywhere, do what the rest do not */
    uint64_t block_count, claim_size;
    uint64_t instruction_budget; /* the launch's with its overdraft, and then the scouts' too */
    struct traffic traffic;
    struct worker *workers;
    struct meter *meters; /* one for each worker */
    unsigned worker_count;

    atomic_uint next_worker;
    atomic_bool has_paused_worker;
    _Atomic uint64_t next_ordinal, blocks_done;
    _Atomic uint64_t stopped_ordinal; /* blocks from here on need not run; UINT64_MAX at first */
    pthread_mutex_t lock;             /* for the outcome and the callbacks */
    int64_t next_progress_ns;
};

static inline const struct executable *executable_of(const struct warp_state *state)
{
    return state->worker->run->executable;
}

static inline struct warp_state *state_of(struct warp *warp)
{
    return (struct warp_state *)warp;
}

static inline uint32_t local_limit(const struct frame *frame)
{
    return frame->local_end;
}

static inline uint8_t *local_byte(const struct warp_state *state, unsigned lane, uint64_t address)
{
    uint64_t word = (address - state->local_floor) / WORD_BYTES;

    return state->local + word * ROW_32 + lane * WORD_BYTES + address % WORD_BYTES;
}

/* The lowest lane's value of a 32-bit source. */
static inline uint32_t first_lane_value(const struct warp *warp, const struct op *op,
                                        unsigned source)
{
    return op_u32(warp, op, op_source(op, source))[__builtin_ctz(warp->mask)];
}

/* The lanes that take part in the running collective, and the row of what they brought. */
static inline uint32_t collective_lanes(struct warp *warp)
{
    return state_of(warp)->pool ? state_of(warp)->participants : warp->mask;
}

static inline const void *collective_pool(struct warp *warp, const struct op *op)
{
    return state_of(warp)->pool ?: op_row(warp, op, op_source(op, 1));
}

/* Beside a GPU, a pointer to code that was read from memory is one into the GPU's own copy. */
static inline enum sim_outcome unknown_code_outcome(const struct warp_state *state)
{
    return executable_of(state)->addresses_only ? SIM_UNSUPPORTED : SIM_ILLEGAL_ADDRESS;
}

/* Makes a path the running one. */
static inline void path_enter(struct warp_state *state, const struct path *path)
{
    state->frame = path->frame;
    state->warp.registers = path->frame->registers;
    state->warp.mask = path->mask;
}

/* worker.c */

/* A thread's body: runs blocks of a struct run until none is left. */
void *worker_main(void *argument);
/*
 * Counts what its unfinished blocks have done so far, as if they had ended. False if it has none.
 */
bool worker_cut_blocks_short(struct worker *worker);
/* Whether any sector of the pages that it fetched was both read and written. */
bool worker_reread_a_page(struct worker *worker);
void worker_free(struct worker *worker);
/* After a sample: runs the first warp of a few more blocks, until one fails. It counts nothing. */
void worker_scout(struct worker *worker);
/* Stops the launch unless what needed memory got it. */
void worker_require(struct worker *worker, bool fits);
/* Zeroed and aligned for vectors; it lives as long as the worker. Failure stops the launch. */
void *worker_alloc(struct worker *worker, size_t count, size_t size);
/* Stops the launch if it is cancelled or past a limit, and reports progress. */
void worker_check(struct worker *worker);

/* work.c */

/*
 * These move visits into the worker's `pipe_work`: a sampled block's, or those of all its blocks.
 */
void work_settle_block(struct worker *worker, struct block *block);
void work_settle_worker(struct worker *worker);
/* Sets the whole grid's values. */
void work_total(const struct run *run, struct sim_work_total work[SIM_WORK_COUNT]);
bool work_has_visited(const struct run *run, const struct basic_block *basic_block);

/* fault.c */

/* Ends the launch. Of several failures, that of the earliest block is reported. */
_Noreturn void worker_stop(struct worker *worker, enum sim_outcome outcome, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same, with the kernel's name in front. */
_Noreturn void worker_give_up(struct worker *worker, enum sim_outcome outcome, const char *reason);
/* Names the loop in which a paused worker waits. */
void worker_describe_wait(struct worker *worker, struct error *message);
void thread_coordinates(const struct warp_state *state, unsigned lane, uint32_t index[3]);
/* The innermost source line outside CUDA's own headers; NULL and 0 where there is none. */
const char *own_source_line(const struct sim_location *location, uint32_t *line);

/* block.c */

enum block_status {
    BLOCK_FINISHED,
    BLOCK_WAITING, /* after getting somewhere */
    BLOCK_POLLING, /* it saw nothing new, but its registers change */
    BLOCK_SPINNING,
};

struct block *block_start(struct worker *worker, uint64_t ordinal);
/* A block in which only the first warp lives. */
struct block *block_start_scout(struct worker *worker, uint64_t turn);
/* Runs it to its end, or until it waits for another block. */
enum block_status block_run(struct worker *worker, struct block *block);
/* The whole warp has come to a barrier; `paths` has a bit for each of its paths. */
void barrier_arrive(struct warp_state *state, uint32_t paths);
void block_note_exit(struct warp_state *state);
/* Lets a warp go on from a barrier that gives no result. */
void warp_pass_barrier(struct warp_state *state);

/* cluster.c */

/* Fills the reserved shared memory by which two blocks allocate tensor memory together. */
void cluster_prepare_pair(struct block *block);
void cluster_arrive(struct warp_state *state);
void cluster_wait(struct warp_state *state);
void cluster_note_exit(struct warp_state *state);

/* warp.c */

/* Runs it until it exits, blocks, spins or has had its turn. */
enum timeslice warp_run(struct warp_state *state);
void path_follow(struct warp_state *state, struct path *path, const struct edge *edge);
/* Moves some of a path's lanes to a new one. */
struct path *path_split(struct warp_state *state, struct path *path, uint32_t lanes);

/* wait.c */

void path_wait(struct warp_state *state, struct path *path);
/* Releases the paths whose lanes have all come. `forced`: or else the first that waits. */
bool warp_release(struct warp_state *state, bool forced);
/* Lets the innermost group that waits to reconverge go on as it is. False if there is none. */
bool warp_stop_reconverging(struct warp_state *state);

/* call.c */

struct frame *frame_open(struct warp_state *state, const struct routine *routine,
                         struct frame *caller, uint32_t lanes);
/* The lanes are done with the frame. Returns its caller. */
struct frame *frame_leave(struct warp_state *state, struct frame *frame, uint32_t lanes);
/* Lowers the floor of a stack that grows, to reach an address. */
void stack_deepen(struct warp_state *state, uint32_t address);
void path_call(struct warp_state *state, struct path *path);
void path_return(struct warp_state *state, struct path *path);
/* Of the running path's call. Leaves the rest of `into` as it is, where the argument is shorter. */
void call_read_argument(struct warp_state *state, const struct op *op, unsigned index,
                        unsigned lane, void *into, uint32_t bytes);
/* Faults unless the pointer is one to a function. */
const struct ir_symbol *call_pointed_symbol(struct warp_state *state, const struct op *op,
                                            unsigned lane, uint64_t pointer);
void call_set_result(struct warp_state *state, const struct op *op, unsigned lane, uint64_t value);

/* constants.c */
uint32_t launch_value(const struct run *run, enum ir_launch_value which);
void constant_fill(const struct run *run, const struct ir_constant *constant, void *row);

/* access.c */

/* Where a lane's naturally aligned access lies. The space is not generic. Faults if it is bad. */
uint8_t *lane_pointer(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                      uint64_t address, uint32_t bytes);
/* Each lane's address for ld, st or an atomic. */
void access_addresses(struct warp *warp, const struct op *op, uint64_t addresses[WARP_LANES]);
/* Counts such an access, whatever spaces and allocations its lanes reach. */
void access_count(struct warp *warp, const struct op *op, const uint64_t addresses[WARP_LANES]);
/* The general forms of warp_count, and of ld's and st's data movement. */
void count_by_lane(struct warp *warp, const struct op *op, uint32_t site,
                   const uint64_t addresses[WARP_LANES], uint32_t mask);
void move_by_lane(struct warp *warp, const struct op *op);
/* Reports what a load or an atomic that may be waiting has just read, and from where. */
void access_polled(struct warp *warp, const struct op *op, uint64_t address);

/* allocations.c */

#define PAGE_BYTES 4096

/* The allocation that holds an address, or NULL. */
struct reached_allocation *worker_find_allocation(struct worker *worker, uint64_t address);
/* The page of on-demand memory that holds an address, as a pointer to that address. */
uint8_t *worker_find_page(struct worker *worker, const struct reached_allocation *allocation,
                          uint64_t address);
