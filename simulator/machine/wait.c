/*
 * Lanes that wait for each other. As on a GPU since Volta, they need not wait at the same
 * instruction, and lanes that have exited are not waited for.
 */
#include "simulator/machine/machine.h"

static void run_closing(struct warp_state *state, const struct op *op)
{
    if (op->run && state->warp.mask == state->living)
        op->run(&state->warp, op);
    else if (op->run)
        executable_of(state)->steps.run_keeping(&state->warp, op);
}

/* The row that a path brings to a collective; for one that pools nothing, any row. */
static const uint8_t *contribution_of(const struct path *path)
{
    const struct op *op = path->basic_block->closing;

    return path->frame->registers + op->slot[op_source(op, 1)];
}

static void add_to_pool(uint64_t *pool, const struct path *path)
{
    const struct ir_instruction *instruction = op_instruction(path->basic_block->closing);
    const uint8_t *row = contribution_of(path);

    if (instruction->source_count < 2)
        return;

    char letter = ir_opcodes[instruction->opcode].sources[1];
    enum row_bytes row_bytes = row_bytes_of(ir_type_width(ir_letter_type(instruction, letter)));
    size_t lane_bytes = row_bytes / WARP_LANES;

    if (row_bytes == ROW_PREDICATE)
        *(uint32_t *)pool |= *(const uint32_t *)row & path->mask;
    else
        each_lane (lane, path->mask)
            memcpy((uint8_t *)pool + lane * lane_bytes, row + lane * lane_bytes, lane_bytes);
}

/* `paths` has a bit for each path that takes part. */
static void complete(struct warp_state *state, uint32_t paths, uint32_t lanes)
{
    const struct path *first = &state->paths[__builtin_ctz(paths)];
    enum ending ending = first->basic_block->ending;
    uint64_t pool[WARP_LANES];

    if (ending == END_BARRIER) {
        barrier_arrive(state, paths);
        return;
    }
    state->participants = lanes;
    state->pool = contribution_of(first);
    state->yielding &= ~lanes;
    if (lanes & ~state->broke_out || lanes == state->living)
        state->broke_out &= ~lanes;
    if (ending == END_COLLECTIVE && !powerof2(paths)) {
        state->pool = memset(pool, 0, sizeof pool);
        each_lane (index, paths)
            add_to_pool(pool, &state->paths[index]);
    }
    each_lane (index, paths) {
        struct path *path = &state->paths[index];

        path_enter(state, path);
        run_closing(state, path->basic_block->closing);
        path_follow(state, path, &path->basic_block->next);
    }
    state->pool = NULL;
}

static bool paths_meet(const struct path *a, const struct path *b)
{
    const struct ir_instruction *mine = op_instruction(a->basic_block->closing);
    const struct ir_instruction *other = op_instruction(b->basic_block->closing);

    /* Under recursion, lanes at several depths wait at one instruction, each for its own group. */
    if (mine->opcode == IR_RECONVERGE && (mine != other || a->awaited != b->awaited))
        return false;
    return b->status == PATH_WAITING_FOR_LANES && mine->opcode == other->opcode &&
           mine->type == other->type && a->barrier == b->barrier && a->awaited & b->awaited;
}

/* The paths that wait together with one. */
struct gathering {
    uint32_t paths, arrived, awaited;
};

static struct gathering gather(const struct warp_state *state, const struct path *path)
{
    struct gathering gathering = {0};

    for (uint32_t i = 0; i < state->path_count; i++)
        if (paths_meet(path, &state->paths[i])) {
            gathering.paths |= 1U << i;
            gathering.arrived |= state->paths[i].mask;
            gathering.awaited |= state->paths[i].awaited;
        }
    return gathering;
}

/*
 * Which region to end early: one that lacks only lanes that broke out of it, or else the innermost,
 * which was entered by the fewest.
 */
static int rank_for_ending(const struct warp_state *state, struct gathering gathering)
{
    uint32_t missing = gathering.awaited & state->living & ~gathering.arrived;

    return missing & ~state->broke_out ? __builtin_popcount(gathering.awaited) : 0;
}

bool warp_stop_reconverging(struct warp_state *state)
{
    struct gathering first = {0};

    for (const struct path *path = state->paths; path < state->paths + state->path_count; path++)
        if (path->status == PATH_WAITING_FOR_LANES && path->basic_block->ending == END_RECONVERGE) {
            struct gathering gathering = gather(state, path);

            if (!first.paths || rank_for_ending(state, gathering) < rank_for_ending(state, first))
                first = gathering;
        }
    if (first.paths)
        complete(state, first.paths, first.arrived);
    return first.paths;
}

/*
 * A mask may name lanes that have gone on to a barrier. PTX leaves that undefined, but programs do
 * it and GPUs let them, so when nothing else can run the wait is `forced` to end.
 */
bool warp_release(struct warp_state *state, bool forced)
{
    bool released = false;

    for (uint32_t i = 0; i < state->path_count && !(forced && released); i++) {
        const struct path *path = &state->paths[i];

        if (path->status != PATH_WAITING_FOR_LANES)
            continue;

        struct gathering gathering = gather(state, path);

        if (!(gathering.awaited & state->living & ~gathering.arrived) ||
            (forced && path->basic_block->ending != END_BARRIER)) {
            complete(state, gathering.paths, gathering.arrived);
            released = true;
        }
    }
    return released;
}

void path_wait(struct warp_state *state, struct path *path)
{
    const struct basic_block *basic_block = path->basic_block;

    path->status = PATH_WAITING_FOR_LANES;
    path->barrier = basic_block->ending == END_BARRIER
                        ? first_lane_value(&state->warp, basic_block->closing, 0)
                        : 0;
    if (state->path_count == 1) {
        complete(state, 1, path->mask);
        return;
    }
    path->awaited = ALL_LANES;
    if (basic_block->ending == END_COLLECTIVE || basic_block->ending == END_RECONVERGE)
        path->awaited = path->mask | executable_of(state)->steps.union_of(
                                         op_u32(&state->warp, basic_block->closing,
                                                op_source(basic_block->closing, 0)),
                                         path->mask);
    warp_release(state, false);
}
