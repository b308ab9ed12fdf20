/* Runs a block, or a cluster of them: its warps in turn, and their barriers. */
#include "simulator/machine/machine.h"

/* Rounds in which warps spin and none advances, after which the block is waiting for another. */
#define IDLE_ROUNDS 8
/* Rounds of nothing but spinning on the block's own memory: enough for every lane to have run. */
#define DEADLOCK_ROUNDS 1024
/*
 * On a GPU, warps leave a barrier together. Programs rely on that when they read a word just after
 * one and overwrite it much later, so each warp's first turn is this short.
 */
#define INSTRUCTIONS_AFTER_BARRIER 32

static void equip_block(struct worker *worker, struct block *block)
{
    const struct run *run = worker->run;

    block->shared = worker_alloc(worker, 1, run->shared_bytes + SHARED_SLACK_BYTES);
    block->warps = worker_alloc(worker, run->block_warps, sizeof *block->warps);
    for (uint32_t i = 0; i < run->block_warps; i++) {
        struct warp_state *state = &block->warps[i];

        state->warp = (struct warp){.shared_bytes = run->shared_bytes,
                                    .shared = block->shared,
                                    .rank_bits = block->rank << RANK_SHIFT,
                                    .observed = worker->observed,
                                    .cursors = worker->cursors};
        state->requester = (struct requester){worker->meter, worker->meter->tallies, block->metered,
                                              block->rank * run->block_warps + i};
        state->block = block;
        state->worker = worker;
        state->index = i;
    }
}

static struct block *make_cluster(struct worker *worker)
{
    struct block *blocks = worker_alloc(worker, worker->run->cluster_blocks, sizeof *blocks);
    struct metered_block *metered = meter_add_block(worker->meter);
    struct visits *visits =
        worker->visits
            ?: worker_alloc(worker, worker->run->executable->basic_block_count, sizeof *visits);

    for (uint32_t rank = 0; rank < worker->run->cluster_blocks; rank++) {
        blocks[rank] = (struct block){.rank = rank, .metered = metered, .visits = visits};
        equip_block(worker, &blocks[rank]);
    }
    return blocks;
}

static struct block *take_cluster(struct worker *worker)
{
    struct block *blocks = worker->free_blocks ? worker->free_blocks : make_cluster(worker);

    worker->free_blocks = blocks->next;
    blocks->next = NULL;
    return blocks;
}

/* Only the cluster's first `warps` warps will run. */
static void reset_block(const struct run *run, struct block *block, const uint32_t cluster_index[3],
                        uint64_t ordinal, uint32_t warps)
{
    block->ordinal = ordinal;
    for (uint32_t axis = 0, rest = block->rank; axis < 3; rest /= run->cluster[axis++])
        block->index[axis] = cluster_index[axis] * run->cluster[axis] + rest % run->cluster[axis];
    /* What an earlier block left must not show, or results would depend on the thread count. */
    memset(block->shared, 0, run->shared_bytes);
    if (run->executable->uses_tensor_memory)
        cluster_prepare_pair(block);
    each_lane (index, block->used_barriers)
        block->barriers[index] = (struct barrier){0};
    block->used_barriers = block->living_warps = 0;
    for (struct warp_state *state = block->warps; state < block->warps + run->block_warps;
         state++) {
        state->status = state->requester.warp < warps ? WARP_NEW : WARP_BLOCKED;
        state->living = 0;
        block->living_warps += state->status == WARP_NEW;
    }
}

struct block *block_start(struct worker *worker, uint64_t ordinal)
{
    const struct run *run = worker->run;
    struct block *blocks = take_cluster(worker);
    uint32_t index[3];

    if (run->sample.blocks)
        memcpy(index, run->sample.blocks[ordinal].index, sizeof index);
    else
        block_at_ordinal(run->grid, ordinal, index);
    for (uint32_t rank = 0; rank < run->cluster_blocks; rank++)
        reset_block(run, &blocks[rank], index, ordinal, UINT32_MAX);
    worker_require(worker, meter_begin_block(worker->meter, blocks->metered, index, ordinal));
    return blocks;
}

struct block *block_start_scout(struct worker *worker, uint64_t turn)
{
    struct block *blocks = take_cluster(worker);
    uint32_t index[3];

    worker_require(worker, meter_begin_scout(worker->meter, blocks->metered, turn, index));
    for (uint32_t rank = 0; rank < worker->run->cluster_blocks; rank++)
        reset_block(worker->run, &blocks[rank], index, turn, 1);
    return blocks;
}

static enum ir_barrier barrier_kind(const struct path *path)
{
    return op_instruction(path->basic_block->closing)->barrier;
}

static void give_barrier_result(const struct barrier *barrier, const struct path *path)
{
    uint32_t *row = (uint32_t *)(path->frame->registers + path->basic_block->closing->slot[0]);
    bool is_true = barrier_kind(path) == IR_BARRIER_ALL ? barrier->true_votes == barrier->voters
                                                        : barrier->true_votes;

    if (barrier_kind(path) == IR_BARRIER_COUNT)
        each_lane (lane, path->mask)
            row[lane] = barrier->true_votes;
    else
        *row = is_true ? *row | path->mask : *row & ~path->mask;
}

void warp_pass_barrier(struct warp_state *state)
{
    for (struct path *path = state->paths; path < state->paths + state->path_count; path++)
        path_follow(state, path, &path->basic_block->next);
    state->status = WARP_RUNNABLE;
}

static void release_warp(struct warp_state *state, const struct barrier *barrier)
{
    for (struct path *path = state->paths; path < state->paths + state->path_count; path++)
        if (ir_barrier_votes(barrier_kind(path)))
            give_barrier_result(barrier, path);
    warp_pass_barrier(state);
}

/* Warps that have exited count as arrived. */
static void release_if_complete(struct block *block, struct barrier *barrier)
{
    if (barrier->arrived_warps < block->living_warps &&
        !(barrier->expected_warps && barrier->arrived_warps >= barrier->expected_warps))
        return;
    traffic_barrier(block->metered);
    each_lane (index, barrier->waiting) {
        struct warp_state *state = &block->warps[index];

        release_warp(state, barrier);
        if (barrier->arrived_warps > 1)
            state->turn_end =
                MIN(state->turn_end, state->requester.instructions + INSTRUCTIONS_AFTER_BARRIER);
    }
    *barrier = (struct barrier){0};
}

void barrier_arrive(struct warp_state *state, uint32_t paths)
{
    struct block *block = state->block;
    const struct path *first = &state->paths[__builtin_ctz(paths)];
    const struct op *op = first->basic_block->closing;

    path_enter(state, first);
    each_lane (index, paths)
        state->paths[index].status = PATH_AT_BARRIER;
    if (barrier_kind(first) == IR_CLUSTER_ARRIVE || barrier_kind(first) == IR_CLUSTER_WAIT) {
        (barrier_kind(first) == IR_CLUSTER_ARRIVE ? cluster_arrive : cluster_wait)(state);
        return;
    }
    if (first->barrier >= FIRST_GROUP_BARRIER && barrier_kind(first) != IR_BARRIER_OF_GROUP)
        warp_fault(&state->warp, op, __builtin_ctz(first->mask), SIM_TRAP, "there is no barrier %u",
                   first->barrier);

    struct barrier *barrier = &block->barriers[first->barrier];

    block->used_barriers |= 1U << first->barrier;
    barrier->arrived_warps++;
    barrier->expected_warps =
        DIVIDE_UP((uint64_t)first_lane_value(&state->warp, op, 1), WARP_LANES);
    each_lane (index, paths) {
        struct path *path = &state->paths[index];
        const struct op *closing = path->basic_block->closing;

        if (ir_barrier_votes(barrier_kind(path))) {
            barrier->voters += __builtin_popcount(path->mask);
            barrier->true_votes += __builtin_popcount(
                path->mask &
                *(const uint32_t *)(path->frame->registers + closing->slot[op_source(closing, 2)]));
        }
    }
    if (barrier_kind(first) == IR_BARRIER_ARRIVE)
        release_warp(state, barrier);
    else
        barrier->waiting |= 1U << state->index;
    release_if_complete(block, barrier);
}

void block_note_exit(struct warp_state *state)
{
    struct block *block = state->block;

    block->living_warps--;
    each_lane (index, block->used_barriers)
        if (block->barriers[index].waiting)
            release_if_complete(block, &block->barriers[index]);
    if (state->worker->run->has_clusters)
        cluster_note_exit(state);
}

/* NULL once the whole cluster has finished. */
static struct block *first_living_block(const struct run *run, struct block *blocks)
{
    for (struct block *block = blocks; block < blocks + run->cluster_blocks; block++)
        if (block->living_warps)
            return block;
    return NULL;
}

static _Noreturn void report_deadlock(struct block *block)
{
    struct warp_state *state = block->warps;

    while (!state->living)
        state++;

    const struct path *path = state->paths;

    path_enter(state, path);
    if (path->status == PATH_READY)
        warp_fault(&state->warp, path->basic_block->closing, __builtin_ctz(path->mask),
                   SIM_DEADLOCK,
                   "deadlock: it loops until a change that no thread of its block can make");
    if (path->status == PATH_AT_BARRIER && path->barrier >= FIRST_GROUP_BARRIER)
        warp_fault(&state->warp, path->basic_block->closing, __builtin_ctz(path->mask),
                   SIM_DEADLOCK, "deadlock: it waits for warps of its %s that never come",
                   path->barrier == CLUSTER_BARRIER ? "cluster" : "group");
    warp_fault(&state->warp, path->basic_block->closing, __builtin_ctz(path->mask), SIM_DEADLOCK,
               "deadlock: it waits at barrier %u for %s that never come", path->barrier,
               path->status == PATH_AT_BARRIER ? "warps" : "lanes of its warp");
}

/* Gives each warp that can run a turn, and counts how the turns ended. Returns their number. */
static unsigned run_round(struct worker *worker, struct block *block,
                          unsigned turns[TIMESLICE_COUNT])
{
    unsigned count = 0;

    for (uint32_t i = 0; i < worker->run->block_warps; i++) {
        if (block->warps[i].status == WARP_BLOCKED)
            continue;
        turns[warp_run(&block->warps[i])]++;
        count++;
        if (worker->work >= worker->next_check)
            worker_check(worker);
    }
    return count;
}

enum block_status block_run(struct worker *worker, struct block *block)
{
    unsigned idle_rounds = 0, spinning_rounds = 0;
    bool advanced = false;

    worker->block = block;
    worker->polled_global = false;
    for (;;) {
        unsigned turns[TIMESLICE_COUNT] = {0}, count = 0;

        worker->advanced = false;
        for (uint32_t rank = 0; rank < worker->run->cluster_blocks; rank++)
            count += run_round(worker, &block[rank], turns);

        struct block *living = first_living_block(worker->run, block);
        bool only_spun = !worker->advanced && turns[TIMESLICE_SPUN] == count;

        if (!living)
            return BLOCK_FINISHED;
        advanced |= worker->advanced;
        idle_rounds = worker->advanced ? 0 : idle_rounds + (turns[TIMESLICE_SPUN] > 0);
        spinning_rounds = only_spun ? spinning_rounds + 1 : 0;
        if (!count || spinning_rounds >= DEADLOCK_ROUNDS)
            report_deadlock(living);
        if (worker->polled_global && (idle_rounds >= IDLE_ROUNDS || turns[TIMESLICE_OVERDUE]))
            return advanced ? BLOCK_WAITING : only_spun ? BLOCK_SPINNING : BLOCK_POLLING;
    }
}
