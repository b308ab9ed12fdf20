/* Votes, matches and reductions across a warp. */
#include "simulator/machine/machine.h"
#include "simulator/ops/handlers.h"

/* The lanes with which `lane` takes part. */
static uint32_t group_of(struct warp *warp, const struct op *op, unsigned lane)
{
    return (op_u32(warp, op, op_source(op, 0))[lane] | 1U << lane) & collective_lanes(warp);
}

void run_vote(struct warp *warp, const struct op *op)
{
    enum ir_vote kind = op_instruction(op)->vote;
    uint32_t true_votes = *(const uint32_t *)collective_pool(warp, op) & collective_lanes(warp),
             results = 0;

    if (kind == IR_VOTE_BALLOT) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            op_u32(warp, op, 0)[lane] = true_votes & op_u32(warp, op, 1)[lane];
        return;
    }
    each_lane (lane, warp->mask) {
        uint32_t group = group_of(warp, op, lane);
        bool all = (true_votes & group) == group, any = true_votes & group;

        results |= (uint32_t)(kind == IR_VOTE_ALL   ? all
                              : kind == IR_VOTE_ANY ? any
                                                    : all || !any)
                   << lane;
    }
    op_predicate(warp, op, 0) = results;
}

/* A copy, since the pool may be the row that takes the results. */
static void read_pool(struct warp *warp, const struct op *op, uint64_t values[WARP_LANES])
{
    const void *pool = collective_pool(warp, op);
    bool is_pair = ir_type_width(op_instruction(op)->type) == IR_WIDTH_64;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        values[lane] = is_pair ? ((const uint64_t *)pool)[lane] : ((const uint32_t *)pool)[lane];
}

void run_match(struct warp *warp, const struct op *op)
{
    uint64_t values[WARP_LANES];
    uint32_t agreed = 0;

    read_pool(warp, op, values);
    each_lane (lane, warp->mask) {
        uint32_t group = group_of(warp, op, lane), equal = 0;

        each_lane (other, group)
            equal |= (uint32_t)(values[other] == values[lane]) << other;
        agreed |= (uint32_t)(equal == group) << lane;
        op_u32(warp, op, 0)[lane] =
            op_instruction(op)->all_must_match && equal != group ? 0 : equal;
    }
    op_predicate(warp, op, 1) = agreed;
}

void run_warp_reduce(struct warp *warp, const struct op *op)
{
    uint64_t values[WARP_LANES], result = 0;
    uint32_t reduced = 0;

    read_pool(warp, op, values);
    each_lane (lane, warp->mask) {
        uint32_t group = group_of(warp, op, lane);

        if (group != reduced) {
            result = values[__builtin_ctz(group)];
            each_lane (other, group & (group - 1))
                result = atomic_apply(op_instruction(op)->reduction, op_instruction(op)->type,
                                      result, values[other], 0);
            reduced = group;
        }
        op_u32(warp, op, 0)[lane] = result;
    }
}

void run_election(struct warp *warp, const struct op *op)
{
    uint32_t chosen = 0;

    each_lane (lane, warp->mask) {
        uint32_t leader = __builtin_ctz(group_of(warp, op, lane));

        op_u32(warp, op, 0)[lane] = leader;
        chosen |= 1U << leader;
    }
    op_predicate(warp, op, 1) = chosen;
}

void run_broadcast(struct warp *warp, const struct op *op)
{
    uint32_t value = first_lane_value(warp, op, 0), *results = op_u32(warp, op, 0);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        results[lane] = value;
}
