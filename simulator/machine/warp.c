/*
 * Runs a warp. Lanes that diverge become separate paths; the one furthest behind runs, and paths
 * that meet become one again: in machine code, only where it says so. A path that waits in a loop
 * gives way to the others.
 */
#include "base/hash.h"
#include "simulator/machine/machine.h"

#define TURN_INSTRUCTIONS 16384
/* Other warps get these chances to end a wait before the warp's own lanes run ahead. */
#define REPEATS_BEFORE_DIVERGING 4
/* A loop that changes something may still be waiting, so it too gives way now and then. */
#define POLLS_BEFORE_GIVING_WAY 65536
#define DULL_POLL_WEIGHT 64 /* of a poll that saw nothing new */

void warp_polled(struct warp *warp, uint64_t seen)
{
    struct warp_state *state = state_of(warp);

    state->seen =
        (((state->seen << 23 | state->seen >> 41) ^ seen) + warp->mask) * 0x9e3779b97f4a7c15;
    state->seen += !state->seen;
}

/* The registers that a loop carries have several writers, so they are among the cleared ones. */
static bool registers_repeat(const struct warp_state *state, struct path *path)
{
    uint64_t last = path->last_registers;

    path->last_registers = hash_bytes(path->frame->registers, path->frame->routine->cleared_bytes) +
                           state->clock_readings;
    return path->last_registers == last;
}

static void review_polls(struct warp_state *state, struct path *path)
{
    bool is_news = state->seen != path->last_seen;
    bool spins = !is_news && registers_repeat(state, path);
    uint32_t polls = path->polls + (spins ? 0 : is_news ? 1 : DULL_POLL_WEIGHT);
    /* A loop that sleeps says that it is waiting, although its back-off changes its registers. */
    bool is_overdue = polls >= POLLS_BEFORE_GIVING_WAY || (state->has_slept && !is_news && !spins);

    path->polls = is_overdue ? 0 : polls;
    path->last_seen = state->seen;
    path->repeats = spins ? path->repeats + 1 : 0;
    path->gave_way = path->repeats >= REPEATS_BEFORE_DIVERGING || is_overdue;
    state->seen = 0;
    state->has_slept = false;
    state->worker->advanced |= is_news;
    if (spins || is_overdue) {
        state->turn = spins ? TIMESLICE_SPUN : TIMESLICE_OVERDUE;
        state->worker->polling_loop = path->basic_block->closing;
    }
}

static inline void follow(struct warp_state *state, struct path *path, const struct edge *edge)
{
    path->basic_block = edge->to;
    path->rank = edge->rank;
    path->was_released = false;
    if (state->seen && edge->is_backward)
        review_polls(state, path);
}

void path_follow(struct warp_state *state, struct path *path, const struct edge *edge)
{
    path->status = PATH_READY;
    follow(state, path, edge);
    path->was_released = true;
}

struct path *path_split(struct warp_state *state, struct path *path, uint32_t lanes)
{
    struct path *part = &state->paths[state->path_count++];

    *part = *path;
    part->mask = lanes;
    path->mask &= ~lanes;
    return part;
}

/* Lanes inside a call are behind those that have returned from it. */
static bool is_behind(const struct path *a, const struct path *b)
{
    return a->frame->depth != b->frame->depth ? a->frame->depth > b->frame->depth
                                              : a->rank < b->rank;
}

static bool can_merge(const struct warp_state *state, const struct path *a, const struct path *b)
{
    if (a->basic_block != b->basic_block || a->rank != b->rank || a->frame != b->frame ||
        a->status != PATH_READY || b->status != PATH_READY)
        return false;
    return !executable_of(state)->ir.is_machine_code || (a->was_released && b->was_released);
}

static void merge_paths(struct warp_state *state)
{
    for (struct path *path = state->paths; path < state->paths + state->path_count; path++)
        for (struct path *other = state->paths + state->path_count - 1; other > path; other--)
            if (can_merge(state, path, other)) {
                path->mask |= other->mask;
                path->gave_way &= other->gave_way;
                *other = state->paths[--state->path_count];
            }
}

/* NULL when no lane can run. */
static struct path *choose_path(struct warp_state *state)
{
    struct path *best = NULL;
    uint32_t gave_way = 0;

    merge_paths(state);
    for (struct path *path = state->paths; path < state->paths + state->path_count; path++) {
        if (path->status != PATH_READY)
            continue;
        if (path->gave_way)
            gave_way |= path->mask;
        else if (!best || is_behind(path, best))
            best = path;
    }
    if (best)
        return best;
    if ((!gave_way || gave_way & state->yielding) && warp_stop_reconverging(state))
        return choose_path(state);
    if (!gave_way && !warp_release(state, true))
        return NULL;
    for (uint32_t i = 0; i < state->path_count; i++)
        state->paths[i].gave_way = false;
    return choose_path(state);
}

static int compare_case(const void *key, const void *each)
{
    return COMPARE(*(const uint64_t *)key, ((const struct switch_case *)each)->key);
}

static void take_switch(struct warp_state *state, struct path *path)
{
    const struct basic_block *basic_block = path->basic_block;
    const uint64_t *keys = op_u64(&state->warp, basic_block->closing, 0);

    for (uint32_t rest = path->mask; rest;) {
        uint32_t first = __builtin_ctz(rest), lanes = 0;
        const struct switch_case *found = bsearch(
            &keys[first], basic_block->cases, basic_block->case_count, sizeof *found, compare_case);

        if (!found && executable_of(state)->ir.is_machine_code)
            warp_fault(&state->warp, basic_block->closing, first, unknown_code_outcome(state),
                       "it jumps to 0x%llx, where no code of this kernel starts",
                       (unsigned long long)keys[first]);
        if (!found)
            warp_fault(&state->warp, basic_block->closing, first, SIM_ILLEGAL_ADDRESS,
                       "it takes branch %u of %u", (uint32_t)keys[first], basic_block->case_count);
        each_lane (lane, rest)
            lanes |= (uint32_t)(keys[lane] == keys[first]) << lane;
        rest &= ~lanes;
        follow(state, rest ? path_split(state, path, lanes) : path, &found->edge);
    }
}

static void exit_lanes(struct warp_state *state, struct path *path)
{
    for (struct frame *frame = path->frame; frame;)
        frame = frame_leave(state, frame, path->mask);
    state->living &= ~path->mask;
    state->worker->advanced = true;
    *path = state->paths[--state->path_count];
    if (state->living)
        warp_release(state, false);
    else
        block_note_exit(state);
}

static inline void close_basic_block(struct warp_state *state, struct path *path)
{
    const struct basic_block *basic_block = path->basic_block;
    uint32_t guard = *(const uint32_t *)(state->warp.registers + basic_block->guard_slot);
    uint32_t taken = path->mask & (guard ^ basic_block->guard_flip);

    if (!taken) {
        follow(state, path, &basic_block->next);
        return;
    }
    if (taken != path->mask) {
        follow(state, path_split(state, path, path->mask & ~taken), &basic_block->next);
        state->warp.mask = taken;
    }
    if (basic_block->ending == END_BRANCH)
        follow(state, path, &basic_block->taken);
    else if (basic_block->ending == END_RECONVERGE && state->path_count == 1 && !state->broke_out)
        follow(state, path, &basic_block->next);
    else if (basic_block->ending >= END_JOIN)
        path_wait(state, path);
    else if (basic_block->ending == END_EXIT)
        exit_lanes(state, path);
    else if (basic_block->ending == END_CALL)
        path_call(state, path);
    else if (basic_block->ending == END_RETURN)
        path_return(state, path);
    else
        take_switch(state, path);
}

static inline void run_ops(struct warp_state *state, const struct basic_block *basic_block)
{
    const struct op *op = basic_block->ops, *end = basic_block->closing;
    struct warp *warp = &state->warp;

    if (warp->mask == state->living) {
        for (; op < end; op++)
            op->run(warp, op);
        return;
    }

    op_handler *run_keeping = executable_of(state)->steps.run_keeping;

    for (; op < end; op++)
        (op->keeps_inactive_lanes ? run_keeping : op->run)(warp, op);
}

static inline void count_visit(struct visits *visits, uint32_t mask)
{
    visits->warps++;
    if (mask != ALL_LANES)
        visits->idle_lanes += __builtin_popcount(~mask);
}

static void warp_start(struct warp_state *state)
{
    const struct run *run = state->worker->run;
    const struct routine *kernel = run->executable->routines;
    uint32_t lanes = MIN(run->block_threads - state->index * WARP_LANES, WARP_LANES);

    state->living = ALL_LANES >> (WARP_LANES - lanes);
    state->seen = state->requester.instructions = state->slept_ns = state->clock_readings =
        state->local_cleared = 0;
    state->failed_launches = state->yielding = state->broke_out = 0;
    state->local_floor =
        run->executable->ir.is_machine_code ? MAX_LOCAL_BYTES - kernel->function->local_bytes : 0;
    state->has_slept = false;
    state->turn_end = TURN_INSTRUCTIONS;
    state->path_count = 1;
    state->paths[0] = (struct path){frame_open(state, kernel, NULL, state->living),
                                    kernel->basic_blocks, state->living};
    state->status = WARP_RUNNABLE;
}

enum timeslice warp_run(struct warp_state *state)
{
    struct worker *worker = state->worker;

    if (state->status == WARP_NEW)
        warp_start(state);

    uint64_t start = state->requester.instructions;
    struct visits *visits = state->block->visits;

    for (state->turn = TIMESLICE_RUNNING; state->turn == TIMESLICE_RUNNING;) {
        bool is_alone = state->path_count == 1 && state->paths[0].status == PATH_READY;
        struct path *path = is_alone ? state->paths : state->living ? choose_path(state) : NULL;

        if (!path || state->requester.instructions >= state->turn_end) {
            state->status = path ? WARP_RUNNABLE : WARP_BLOCKED;
            state->turn = TIMESLICE_OVER;
            break;
        }
        count_visit(&visits[path->basic_block->number], path->mask);
        path_enter(state, path);
        run_ops(state, path->basic_block);
        state->requester.instructions += path->basic_block->instruction_count;
        close_basic_block(state, path);
    }
    state->turn_end = state->requester.instructions + TURN_INSTRUCTIONS;
    worker->instructions += state->requester.instructions - start;
    worker->work += state->requester.instructions - start;
    return state->turn;
}
