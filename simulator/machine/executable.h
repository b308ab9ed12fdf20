/* A kernel and the functions that it calls, ready to run. Immutable, and shared by its launches. */
#pragma once

#include "simulator/machine/op.h"
#include "simulator/passes/passes.h"
#include "simulator/traffic/request.h"

#define NO_SITE UINT32_MAX

/* A row that is filled when a frame is made, and never written. */
struct constant_row {
    struct ir_constant constant;
    uint32_t slot;
};

/* How a basic block ends. Lanes that fail its guard go straight to `next`. */
enum ending {
    END_BRANCH, /* to `taken`; one that just runs on has a guard that always fails */
    END_SWITCH,
    END_CALL,
    END_RETURN,
    END_EXIT,
    /* At the rest, lanes wait for each other. */
    END_JOIN,
    END_RECONVERGE,
    END_COLLECTIVE, /* its first source has the members, and its second is pooled */
    END_BARRIER,
};

/* See struct ir_edge. */
struct edge {
    const struct basic_block *to;
    uint32_t rank;
    bool is_backward;
};

struct switch_case {
    uint64_t key;
    struct edge edge;
};

struct basic_block {
    const struct op *ops, *closing; /* `closing` follows the last of `ops` */
    uint32_t instruction_count;
    uint32_t number; /* among those of all routines */
    enum ending ending;
    uint32_t guard_slot, guard_flip;
    struct edge next, taken;
    struct switch_case *cases; /* by key */
    uint32_t case_count;
};

struct routine {
    const struct ir_function *function; /* its values and operands are gone */
    struct basic_block *basic_blocks;

    /* A frame's rows. Those that could be read before they are written come first. */
    uint32_t row_bytes, cleared_bytes;
    struct constant_row *constants;
    uint32_t constant_count;

    /* The function's, with the slot of each value in place of its number. */
    struct ir_place *parameters, *results;
};

/* A place to count requests. */
struct site {
    struct request_rule rule;
    struct ir_source source;
    uint32_t pattern; /* for warp_count */
    bool is_estimate, is_spill;
    struct ir_variation variation;
};

/* What the machine needs of the code that is compiled for each set of vector instructions. */
struct vector_steps {
    op_handler *run_keeping; /* runs the op, and puts back its inactive lanes */
    uint32_t (*union_of)(const uint32_t *row, uint32_t mask);
    __typeof__(warp_count) *count;
    cost_function *cost_of;
};

struct executable {
    struct ir_kernel ir; /* all else is in its arena */
    const char *name;
    uint32_t parameter_bytes;
    struct vector_steps steps;
    bool addresses_only;
    struct routine *routines; /* by function */
    ARRAY(struct site) sites;
    uint32_t pattern_count, basic_block_count;

    uint64_t instruction_count;
    bool has_loops;
    bool uses_tensor_memory;
    bool assumes_zeros;      /* in tensor memory, where they may decide an address or a branch */
    bool skips_copies;       /* unsupported ones, whose data matter to nothing */
    bool order_matters;      /* a block can see what other blocks have done, or prints */
    const char *unsupported; /* says what would end a launch that reached it; NULL if nothing */
};

/* An access in the generic space has three sites, in this order. */
static inline uint32_t generic_site(uint32_t first, enum ir_space space)
{
    return first + (space - IR_GLOBAL);
}
