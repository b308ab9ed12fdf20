/* What an instruction says beside its opcode, types and operands. */
#pragma once

#include <stdint.h>

#include "simulator/ir/fragments.h"

/* ---- The launch and the machine. What has dimensions takes three numbers: x, y and z. ---- */

enum ir_launch_value {
    IR_BLOCK_SIZE,
    IR_GRID_SIZE = IR_BLOCK_SIZE + 3,
    IR_MULTIPROCESSORS = IR_GRID_SIZE + 3,
    IR_DYNAMIC_SHARED_BYTES,
    IR_SHARED_BYTES,
    IR_WORKSPACE_HIGH_WORD, /* 0 unless the launch is cooperative */
    IR_HAS_CLUSTERS,        /* 1 or 0. Without them, each block is a cluster. */
    IR_CLUSTER_BLOCKS,
    IR_CLUSTER_SIZE,
    IR_CLUSTER_SIZE_RECIPROCAL = IR_CLUSTER_SIZE + 3, /* a float */
    IR_GRID_SIZE_IN_CLUSTERS = IR_CLUSTER_SIZE_RECIPROCAL + 3,
};

enum ir_special_register {
    IR_THREAD_INDEX,
    IR_BLOCK_INDEX = IR_THREAD_INDEX + 3,
    IR_LANE = IR_BLOCK_INDEX + 3,
    IR_LANES_EQUAL,
    IR_LANES_BELOW,
    IR_LANES_UP_TO,
    IR_LANES_ABOVE,
    IR_LANES_FROM,
    IR_WARP,
    IR_MULTIPROCESSOR,
    IR_CLUSTER_RANK,
    IR_ACTIVE_LANES,
    IR_LIVING_LANES,
    IR_CLOCK,
    IR_CLOCK_HIGH_WORD,
    IR_FRAME, /* the local address of the function's frame */
};

struct ir_special {
    enum ir_special_register which;
    uint64_t addend;
};

/* Read-only words, in which some pairs are the addresses of variables. Past its end lie zeros. */
struct ir_table {
    const uint8_t *bytes;
    uint32_t size;
    const struct ir_table_address {
        uint32_t offset, variable; /* `variable` is IR_NONE where the addend is all */
        uint64_t addend;
    } * addresses; /* by offset */
    uint32_t address_count;
    bool is_parameters; /* its bytes are the launch's */
};

/* ---- Memory ---- */

enum ir_atomic {
    IR_ATOMIC_ADD,
    IR_ATOMIC_MIN,
    IR_ATOMIC_MAX,
    IR_ATOMIC_AND,
    IR_ATOMIC_OR,
    IR_ATOMIC_XOR,
    IR_ATOMIC_INCREMENT,
    IR_ATOMIC_DECREMENT,
    IR_ATOMIC_EXCHANGE,
    IR_ATOMIC_COMPARE_AND_SWAP,
    IR_ATOMIC_ARRIVE, /* at an mbarrier in the form that sm_80 gives it */
};

/* Which lanes of an atomic on one address become a single operation. */
enum ir_combining { IR_COMBINE_NEVER, IR_COMBINE_IF_UNIFORM, IR_COMBINE_ALWAYS };

/* Every IR_ACCESS but a texture's or a fragment's has this. A narrow load clears the upper bits. */
struct ir_access {
    int64_t offset; /* from the address */
    enum ir_space space : 8;
    enum ir_space source_space : 8; /* of a copy, whose `space` is its destination's */
    uint8_t element_bytes, elements;
    enum ir_atomic atomic : 8;
    enum ir_combining combining : 8;
};

struct ir_mbarrier {
    enum ir_space space;
    bool drops;     /* the arriving threads leave the barrier for good */
    bool by_parity; /* of a test */
};

#define IR_MAX_CHANNELS 4
#define IR_MAX_TEXEL_BYTES 16

enum ir_overrun { IR_OVERRUN_TRAPS, IR_OVERRUN_CLAMPS, IR_OVERRUN_IS_ZERO };

/* Of a texture or a surface. */
struct ir_fetch {
    uint8_t dimensions; /* without the layer, which comes first among the coordinates */
    uint8_t elements, element_bytes;
    bool is_layered, has_integer_coordinates;
    enum ir_overrun overrun;
};

/* ---- Across lanes ---- */

enum ir_shuffle { IR_SHUFFLE_UP, IR_SHUFFLE_DOWN, IR_SHUFFLE_BUTTERFLY, IR_SHUFFLE_INDEX };
enum ir_vote { IR_VOTE_ALL, IR_VOTE_ANY, IR_VOTE_UNIFORM, IR_VOTE_BALLOT };

/* Barriers have numbers: first those that a program names, then one for each group of warps. */
enum { FIRST_GROUP_BARRIER = 16, CLUSTER_BARRIER = 24 };

enum ir_barrier {
    IR_BARRIER_SYNC,
    IR_BARRIER_ARRIVE,
    IR_BARRIER_COUNT,
    IR_BARRIER_ALL,
    IR_BARRIER_ANY,
    IR_BARRIER_OF_GROUP,
    IR_CLUSTER_ARRIVE,
    IR_CLUSTER_WAIT,
};

/* Such a barrier gives the vote's result. */
static inline bool ir_barrier_votes(enum ir_barrier barrier)
{
    return barrier >= IR_BARRIER_COUNT && barrier <= IR_BARRIER_ANY;
}

/* ---- Calls ---- */

/* Where an argument or a result lies. */
struct ir_place {
    enum { IR_IN_FRAME, IR_IN_OPERAND, IR_IN_VALUE } kind; /* a call's operand; a callee's value */
    uint32_t index; /* the offset, the operand's position, or the value */
    uint32_t bytes;
};

struct ir_call {
    uint32_t symbol;   /* IR_NONE: the first source holds each lane's function pointer */
    uint32_t function; /* among the kernel's; IR_NONE unless the symbol is one of them */
    struct ir_place *arguments, *results;
    uint32_t argument_count, result_count;
};

/* ---- Video instructions, which work on bytes and half-words ---- */

/* The parts that an operand selects, lowest first. */
struct ir_selection {
    uint8_t bits, count, parts[4];
    bool is_signed, negated;
};

struct ir_video {
    enum ir_video_operation {
        IR_VIDEO_ADD,
        IR_VIDEO_SUBTRACT,
        IR_VIDEO_AVERAGE,
        IR_VIDEO_DIFFERENCE,
        IR_VIDEO_MINIMUM,
        IR_VIDEO_MAXIMUM,
        IR_VIDEO_LEFT,
        IR_VIDEO_RIGHT,
        IR_VIDEO_SET,
        IR_VIDEO_MULTIPLY,
    } operation;
    /* What joins the result to the third source. */
    enum ir_video_step {
        IR_THEN_MERGE,
        IR_THEN_ADD,
        IR_THEN_MINIMUM,
        IR_THEN_MAXIMUM,
    } then;
    unsigned relation; /* enum ir_outcome */
    struct ir_selection result, a, b, c;
    bool is_parallel, saturates, wraps, plus_one;
    unsigned scale_bits;
};

/* A relation is the set of outcomes that satisfy it. */
enum ir_outcome { IR_IS_LESS = 1, IR_IS_EQUAL = 2, IR_IS_GREATER = 4, IR_IS_UNORDERED = 8 };
