/*
 * Which branches a slice can do without. The slow paths of division, square roots and the like
 * branch on data and reach no memory: with them, most kernels would seem to depend on their data.
 */
#pragma once

#include "simulator/passes/control.h"

struct branches {
    struct ir_function *function;
    struct control_flow flow;
    /* By block. The caller marks those that hold a needed instruction. */
    bool *has_work;
    bool *is_needed;          /* its branch, call or return */
    bool *is_skipped, *marks; /* scratch, as is the stack */
    uint32_t *stack;
};

/* False when memory runs out. Either way, free `flow`; the rest is in the arena. */
bool branches_start(struct branches *branches, struct ir_function *function, struct arena *arena);

/* Brings `is_needed` up to date with `has_work`. */
void branches_follow_work(struct branches *branches);

/*
 * Also needs the branches that data does not decide, such as those of a loop of arithmetic, so that
 * its instructions are counted. `is_computed` is by value. False when memory runs out.
 */
bool branches_keep_known(struct branches *branches, const bool *is_computed);

/*
 * Sends each unneeded branch straight to its join, and empties the blocks that this cuts off. Adds
 * their work to `skipped`.
 */
void branches_cut(struct branches *branches, struct ir_work *skipped);
