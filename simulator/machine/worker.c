/*
 * One thread's share of a launch. It runs one block at a time, and starts another beside it only
 * when that one waits: which is all that a grid-wide barrier needs.
 */
#include "base/clock.h"
#include "simulator/machine/machine.h"
#include "simulator/memory/memory.h"

#define VECTOR_ALIGNMENT 64
#define CHECK_INTERVAL 65536 /* in warp instructions */
#define PROGRESS_INTERVAL_NS (100 * MILLISECOND_NS)
#define MAX_WORKER_BYTES (16 * GIB)
#define MAX_ON_DEMAND_OVERHEAD_BYTES (128 * MIB)
/* More than any GPU holds at once, so a kernel that needs more would hang there too. */
#define MAX_WAITING_WARPS 16384
/* Rounds in which no block sees anything new, after which none will without help. */
#define SPINNING_ROUNDS 64
#define POLLING_ROUNDS 4096
/* After a failure, earlier blocks run on for this long, in case one of them fails too. */
#define CHECKS_AFTER_STOP 1024
#define SAVING_WHERE_BLOCKS_AGREE 4

void worker_require(struct worker *worker, bool fits)
{
    if (!fits)
        worker_give_up(worker, SIM_OVER_MEMORY, "the simulator ran out of memory");
}

void *worker_alloc(struct worker *worker, size_t count, size_t size)
{
    const struct sim_memory_source *source = memory_source(worker->run->launch->memory);
    uint64_t used = worker->arena.bytes - MIN(worker->page_bytes, worker->arena.bytes);
    uint64_t bytes = count * size + VECTOR_ALIGNMENT;
    uint8_t *memory = used + bytes <= (source ? MAX_ON_DEMAND_OVERHEAD_BYTES : MAX_WORKER_BYTES)
                          ? arena_alloc(&worker->arena, 1, bytes)
                          : NULL;

    worker_require(worker, memory);
    return memory + -(uintptr_t)memory % VECTOR_ALIGNMENT;
}

static void report_progress(struct run *run, int64_t now_ns)
{
    if (pthread_mutex_trylock(&run->lock) != 0)
        return;
    if (now_ns >= run->next_progress_ns) {
        if (run->next_progress_ns)
            run->launch->progress(run->launch->context, run->blocks_done, run->block_count);
        run->next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;
    }
    pthread_mutex_unlock(&run->lock);
}

void worker_check(struct worker *worker)
{
    struct run *run = worker->run;
    const struct sim_launch *launch = run->launch;
    int64_t now_ns = launch->deadline_ns || launch->progress ? clock_monotonic_ns() : 0;
    uint64_t stopped = run->stopped_ordinal;

    worker->next_check = worker->work + CHECK_INTERVAL;
    if (run->instruction_budget)
        worker->next_check = MIN(worker->next_check, run->instruction_budget + 1);
    if (stopped != UINT64_MAX && (!worker->block || worker->block->ordinal >= stopped ||
                                  ++worker->checks_since_stop > CHECKS_AFTER_STOP))
        longjmp(worker->escape, 1);
    if (launch->progress)
        report_progress(run, now_ns);
    if (launch->cancel && *launch->cancel)
        worker_give_up(worker, SIM_CANCELLED, "it was interrupted");
    if (launch->deadline_ns && now_ns > launch->deadline_ns)
        worker_give_up(worker, SIM_OVER_DEADLINE, "its simulation ran out of time");
    if (run->instruction_budget && worker->work > run->instruction_budget)
        worker_give_up(worker, SIM_OVER_BUDGET, "it ran past the budget of instructions");
}

static bool has_room_for_pages(const struct worker *worker)
{
    const struct sim_memory_source *source = memory_source(worker->run->launch->memory);

    return !source || worker->page_bytes < source->limit_bytes / 2;
}

/* Within a budget, a sample stops early where its blocks agree, and goes on where they may not. */
static bool wants_block(const struct worker *worker)
{
    const struct run *run = worker->run;
    uint64_t budget = run->launch->instruction_budget, turn = worker->next_ordinal;
    uint64_t finished = budget && run->sample.blocks ? meter_blocks_finished(worker->meter) : 0;

    if (!finished || worker->waiting_blocks || run->sample.blocks[turn].mirrors_previous)
        return true;

    uint64_t mean = worker->work / finished, after_two = worker->work + 2 * mean;
    bool is_uneven = run->may_hide_work || worker->meter->saw_uneven_work;

    /* A centre and two corners are the least that show a trend. */
    if (turn < SAMPLE_BLOCKS_WITH_CORNERS)
        return worker->work + (SAMPLE_BLOCKS_WITH_CORNERS - turn) * mean <= run->instruction_budget;
    if (turn * run->cluster_blocks >= run->launch->sample_blocks &&
        !(is_uneven && has_room_for_pages(worker)))
        return false;
    if (run->launch->uneven_blocks && !is_uneven && turn >= run->sample.covering_count)
        budget /= SAVING_WHERE_BLOCKS_AGREE;
    return after_two <= budget;
}

/* The cache model takes blocks in order, so threads must not run too far ahead of a slow one. */
static void let_others_catch_up(struct worker *worker)
{
    while (dram_is_backlogged(worker->run->traffic.model) && !worker->waiting_blocks &&
           !worker->run->has_paused_worker) {
        worker_require(worker, meter_flush(worker->meter));
        clock_sleep_ns(MILLISECOND_NS);
        worker_check(worker);
    }
}

/* NULL when there is none left. */
static struct block *start_next_block(struct worker *worker)
{
    struct run *run = worker->run;

    if (worker->next_ordinal == worker->end_ordinal) {
        let_others_catch_up(worker);
        worker->next_ordinal = atomic_fetch_add(&run->next_ordinal, run->claim_size);
        worker->end_ordinal = worker->next_ordinal + run->claim_size;
    }
    if (worker->next_ordinal >= MIN(run->block_count, run->stopped_ordinal) || !wants_block(worker))
        return NULL;
    worker->work++; /* even an empty block takes time, and must be open to interruption */
    return block_start(worker, worker->next_ordinal++);
}

static enum block_status resume_block(struct worker *worker, struct block *block)
{
    struct run *run = worker->run;
    enum block_status status = block_run(worker, block);

    if (status != BLOCK_FINISHED) {
        meter_pause_block(worker->meter, block->metered);
        return status;
    }
    worker_require(worker, meter_end_block(worker->meter, block->metered));
    if (run->sample.blocks)
        work_settle_block(worker, block);
    if (run->launch->progress && (++worker->unreported_blocks == run->claim_size)) {
        run->blocks_done += worker->unreported_blocks;
        worker->unreported_blocks = 0;
    }
    return status;
}

static void retire_block(struct worker *worker, struct block **link)
{
    struct block *block = *link;

    *link = block->next;
    block->next = worker->free_blocks;
    worker->free_blocks = block;
}

/* Gives each waiting block a turn, then starts blocks until one finishes. Returns the best turn. */
static enum block_status run_blocks_once(struct worker *worker)
{
    const struct run *run = worker->run;
    uint64_t room =
        run->launch->cooperative ? UINT64_MAX : MAX_WAITING_WARPS / run->traffic.block_warps;
    struct block **link = &worker->waiting_blocks, *block;
    enum block_status best = BLOCK_SPINNING;

    while (*link) {
        enum block_status status = resume_block(worker, *link);

        best = MIN(best, status);
        if (status == BLOCK_FINISHED) {
            retire_block(worker, link);
        } else {
            link = &(*link)->next;
            room--;
        }
    }
    for (; room && (block = start_next_block(worker)); room--, link = &block->next) {
        *link = block;
        if (resume_block(worker, block) == BLOCK_FINISHED) {
            retire_block(worker, link);
            return BLOCK_FINISHED;
        }
        best = MIN(best, BLOCK_WAITING);
    }
    return best;
}

static void run_blocks(struct worker *worker)
{
    const struct run *run = worker->run;
    bool may_pause = run->launch->may_pause && run->block_count == grid_blocks(run->grid);
    uint64_t idle_rounds = 0;

    for (;;) {
        enum block_status best = run_blocks_once(worker);

        if (best == BLOCK_SPINNING && !worker->waiting_blocks)
            return;
        idle_rounds = best <= BLOCK_WAITING ? 0 : idle_rounds + 1;
        worker->advanced_since_pause |= idle_rounds == 0;
        if (idle_rounds >= SPINNING_ROUNDS && may_pause) {
            worker->is_paused = true;
            worker->only_spun = best == BLOCK_SPINNING;
            return;
        }
        if (idle_rounds < (best == BLOCK_SPINNING ? SPINNING_ROUNDS : POLLING_ROUNDS))
            continue;
        if (run->block_count < grid_blocks(run->grid))
            worker_give_up(worker, SIM_WAITS_FOR_UNSAMPLED,
                           "its blocks wait for others that were not sampled");
        /* The host may yet write to mapped memory, so the wait goes on, at less cost. */
        if (best == BLOCK_SPINNING && !run->instruction_budget) {
            clock_sleep_ns(MILLISECOND_NS);
            worker_check(worker);
        }
    }
}

static void *allocate_for_meter(void *worker, size_t count, size_t size)
{
    return worker_alloc(worker, count, size);
}

static void prepare(struct worker *worker)
{
    const struct executable *executable = worker->run->executable;

    worker->recent_allocation = &no_allocation;
    worker->free_frames = worker_alloc(worker, executable->ir.function_count, sizeof(void *));
    worker->observed = worker_alloc(worker, executable->pattern_count, sizeof *worker->observed);
    worker->cursors = worker_alloc(worker, executable->sites.count, sizeof *worker->cursors);
    for (size_t site = 0; site < executable->sites.count; site++)
        worker->cursors[site].allocation = &no_allocation;
    worker->has_visited = worker_alloc(worker, executable->basic_block_count, sizeof(bool));
    if (!worker->run->sample.blocks)
        worker->visits =
            worker_alloc(worker, executable->basic_block_count, sizeof *worker->visits);
    meter_open(worker->meter, &worker->run->traffic, allocate_for_meter, worker);
}

static void run_share(struct worker *worker)
{
    if (!worker->recent_allocation)
        prepare(worker);
    worker->is_paused = worker->advanced_since_pause = false;
    worker_check(worker);
    run_blocks(worker);
    if (worker->is_paused)
        worker->run->has_paused_worker = true;
    if (worker->visits)
        work_settle_worker(worker);
    worker_require(worker, meter_flush(worker->meter));
}

static void run_scouts(struct worker *worker)
{
    unsigned count = dram_scouts_wanted(worker->run->traffic.model);

    for (unsigned turn = 0; turn < count; turn++) {
        struct block *block = block_start_scout(worker, turn);

        if (block_run(worker, block) != BLOCK_FINISHED)
            return;
        worker_require(worker, meter_end_block(worker->meter, block->metered));
        retire_block(worker, &block);
    }
}

static void work_until_stopped(struct worker *worker, void (*work)(struct worker *))
{
    if (!setjmp(worker->escape))
        work(worker);
}

void *worker_main(void *argument)
{
    struct run *run = argument;
    unsigned index = atomic_fetch_add(&run->next_worker, 1);
    struct worker *worker = &run->workers[index];

    worker->run = run;
    worker->meter = &run->meters[index];
    work_until_stopped(worker, run_share);
    return NULL;
}

void worker_scout(struct worker *worker)
{
    work_until_stopped(worker, run_scouts);
}

static void end_blocks(struct worker *worker)
{
    if (worker->block)
        meter_pause_block(worker->meter, worker->block->metered);
    while (worker->waiting_blocks) {
        work_settle_block(worker, worker->waiting_blocks);
        worker_require(worker, meter_end_block(worker->meter, worker->waiting_blocks->metered));
        retire_block(worker, &worker->waiting_blocks);
    }
    worker_require(worker, meter_flush(worker->meter));
}

bool worker_cut_blocks_short(struct worker *worker)
{
    bool has_any = worker->waiting_blocks;

    work_until_stopped(worker, end_blocks);
    return has_any;
}

void worker_free(struct worker *worker)
{
    if (worker->meter)
        meter_close(worker->meter);
    array_free(&worker->allocations);
    map_free(&worker->pages);
    text_free(&worker->text);
    arena_free(&worker->arena);
}
