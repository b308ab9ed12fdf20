/* Which branches decide whether a basic block runs, and which blocks lie in loops. */
#pragma once

#include "simulator/ir/ir.h"

enum call_view {
    CALLS_FOLLOWED,     /* a subroutine may return to any of its callers */
    CALLS_STEPPED_OVER, /* a call leads to its return site, and a subroutine ends at its return */
};

/* `block` runs if lanes take that edge of `branch`, and need not otherwise. */
struct control_dependence {
    uint32_t block, branch, edge;
};

struct control_flow {
    /* By block: where all of its ways meet again, or IR_NONE if only at the function's end. */
    uint32_t *joins;
    bool *is_in_loop;
    ARRAY(struct control_dependence) dependences; /* by rising branch */
    bool is_tangled; /* there are too many dependences to list, so assume all */
};

/* False when memory runs out. Free it either way. */
bool control_flow_find(struct control_flow *flow, const struct ir_function *function,
                       enum call_view view);
void control_flow_free(struct control_flow *flow);

/* Machine code's subroutines lie within the function that calls them. */
static inline bool block_calls_subroutine(const struct ir_block *block)
{
    return block->next.to != IR_NONE && block->next.carries;
}

static inline bool block_ends_subroutine(const struct ir_function *function,
                                         const struct ir_block *block)
{
    return block->target_count && block->targets->carries &&
           ir_block_terminator(function, block)->opcode == IR_SWITCH;
}
