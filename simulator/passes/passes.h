/*
 * What is worked out between lowering a kernel and running it, in this order. The passes see only
 * the IR. Each takes time in proportion to the code, and returns false when memory runs out.
 */
#pragma once

#include "simulator/ir/ir.h"

/*
 * Gives each live range of a machine register a value of its own, so that the passes after it can
 * tell an address from the sum that the register held before.
 */
bool rename_registers(struct ir_function *function);

/* Within each basic block: forwards copies, and computes no address twice. */
bool simplify_function(struct ir_function *function);

enum slice_goal {
    SLICE_RESULTS,   /* keep whatever has an effect */
    SLICE_ADDRESSES, /* keep only what can reach an address, or decide whether it is used */
};

/* Turns what the goal does not need into IR_NOP, and accesses of unneeded data into counts. */
bool slice_kernel(struct ir_kernel *kernel, enum slice_goal goal);

/* For a slice of addresses: sets the kernel's needs. */
bool find_needs(struct ir_kernel *kernel, uint32_t parameter_bytes);

/* Adds to those which parameters it compares. */
bool find_comparisons(struct ir_kernel *kernel);

/* Sets the variation of each instruction and basic block. */
bool find_variation(struct ir_kernel *kernel);

/* Addresses are mostly a scaled index plus a base. Makes one instruction of each such pair. */
bool fuse_instructions(struct ir_function *function);

/* Sets the rank and direction of every edge. */
bool order_blocks(struct ir_function *function);

enum row_bytes { ROW_PREDICATE = 4, ROW_32 = 128, ROW_64 = 256 };

static inline enum row_bytes row_bytes_of(enum ir_width width)
{
    static const enum row_bytes sizes[IR_WIDTH_COUNT] = {ROW_PREDICATE, ROW_32, ROW_64};

    return sizes[width];
}

/* Where a value's 32 lanes lie among a warp's registers. */
struct row {
    uint32_t offset;
    bool is_used;
    bool is_pinned; /* it outlives its basic block, so its inactive lanes must be kept */
};

struct row_allocation {
    struct row *rows; /* by value; the caller frees them */
    /* Rows that may be read before they are written, or that a loop carries, come first. */
    uint64_t bytes, cleared_bytes;
};

bool allocate_rows(const struct ir_function *function, struct row_allocation *allocation);
