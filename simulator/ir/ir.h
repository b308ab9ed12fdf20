/*
 * What both front ends lower a kernel to: functions of basic blocks of typed instructions.
 *
 * A value has 32 lanes, and may be written more than once. It holds a predicate, 32 bits or 64.
 * Above a narrow type's width the bits are arbitrary, so readers truncate.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "simulator/ir/addresses.h"
#include "simulator/ir/attributes.h"
#include "simulator/ir/work.h"

#define IR_NONE UINT32_MAX /* no value, block or register */
#define IR_MAX_RESULTS 128 /* the sums of the widest warp-group product */

/* ---- Values ---- */

typedef uint32_t ir_value; /* an index into its function's values */

enum ir_width { IR_WIDTH_PREDICATE, IR_WIDTH_32, IR_WIDTH_64, IR_WIDTH_COUNT };

enum ir_constant_kind {
    IR_VARYING, /* not a constant */
    IR_LITERAL,
    IR_SHARED_ADDRESS,   /* a literal that points into shared variable `index` */
    IR_VARIABLE_ADDRESS, /* of module variable `index` */
    IR_PARAMETER,        /* `bytes` bytes of the kernel's parameters, from offset `index` */
    IR_LAUNCH_VALUE,     /* `index` is an enum ir_launch_value */
};

/* The same in every lane, throughout a launch. It serves as a map key, so it has no padding. */
struct ir_constant {
    uint64_t addend; /* to whatever the kind gives */
    uint32_t index;
    enum ir_constant_kind kind : 8;
    enum ir_width width : 8;
    uint8_t bytes;
    bool is_high_word; /* of the sum, in place of all of it */
};

struct ir_value_info {
    struct ir_constant constant;
    enum ir_width width : 8;
    bool is_temporary; /* made by one instruction, for the rest of its source instruction */
    bool is_passed;    /* to or from its function, by a call */
    /* The machine register that holds it, or IR_NONE. Two values of one home never live at once. */
    uint32_t home;
};

/* ---- Instructions ---- */

enum ir_opcode {
#define OPCODE(name, results, sources, kind, address_sources) IR_##name,
#include "simulator/ir/opcodes.def"
#undef OPCODE
    IR_OPCODE_COUNT
};

enum ir_opcode_kind {
    IR_PURE,        /* a function of each lane's own sources */
    IR_READS_WARP,  /* it only gives results too, but they depend on more */
    IR_DATA_EFFECT, /* it must run for right results, though no address or branch needs it */
    IR_ACCESS,
    IR_EFFECT,
    IR_CONTROL,
};

extern const struct ir_opcode_facts {
    const char *results, *sources;
    enum ir_opcode_kind kind;
    unsigned address_sources;
} ir_opcodes[IR_OPCODE_COUNT];

enum ir_flag {
    /* Arithmetic. */
    IR_FLUSH = 1 << 0,      /* subnormals become zero */
    IR_SATURATE = 1 << 1,   /* floats to [0, 1], integers to their type's range */
    IR_RELU = 1 << 2,       /* negative results become zero */
    IR_FINITE = 1 << 3,     /* infinities become the largest number */
    IR_TO_WHOLE = 1 << 4,   /* a conversion rounds to a whole number */
    IR_KEEP_NAN = 1 << 5,   /* a NaN wins a minimum or maximum */
    IR_XOR_SIGNS = 1 << 6,  /* which then compares magnitudes, and multiplies the signs */
    IR_UPPER_WORD = 1 << 7, /* of a double, only the upper word is read and written */
    IR_NEGATED = 1 << 8,    /* a comparison gives the opposite */

    /* Memory. */
    IR_POLLS = 1 << 9,       /* another thread may change what it reads */
    IR_READ_ONLY = 1 << 10,  /* no thread writes there during the launch */
    IR_UNCOUNTED = 1 << 11,  /* on a GPU it is no memory instruction */
    IR_SPILL = 1 << 12,      /* it saves or restores a register */
    IR_TRANSPOSE = 1 << 13,  /* of 8x8 matrices */
    IR_COUNT_ONLY = 1 << 14, /* its data matter to nothing, so only its address sources are left */
    IR_WAITS = 1 << 15,      /* an exchange across lanes waits for its members */
    IR_OVERWRITES = 1 << 16, /* nobody reads its results in the lanes that fail its guard */

    /* Bulk copies. */
    IR_REDUCES = 1 << 17,      /* by its access's `atomic` */
    IR_MULTICAST = 1 << 18,    /* to the same place in each receiving block */
    IR_SIGNALS_PAIR = 1 << 19, /* the mbarrier's address chooses between a receiver and its twin */
};

/* The ways in which a value, or a condition, can differ within a launch or between launches. */
enum {
    IR_VARIES_BY_THREAD = 1 << 0,
    IR_VARIES_BY_BLOCK = 1 << 1,
    IR_VARIES_IN_PATTERN = 1 << 2,  /* between blocks, and not by the same amount in every lane */
    IR_VARIES_ERRATICALLY = 1 << 3, /* between blocks, and not steadily along the grid */
    IR_VARIES_WITH_DATA = 1 << 4,   /* in device memory */
    IR_VARIES_ANYHOW = (1 << 5) - 1,
};

struct ir_variation {
    /* Instructions of one region run under the same varying conditions; 0 for none. */
    uint32_t region;
    uint32_t block;           /* in the kernel's own function; IR_NONE where that is not known */
    uint8_t control, address; /* of whether it runs, and of where an access goes */
};

static inline bool ir_follows_data(struct ir_variation variation)
{
    return (variation.control | variation.address) & IR_VARIES_WITH_DATA;
}

struct ir_instruction {
    enum ir_opcode opcode : 8;
    enum ir_type type : 8;
    enum ir_type source_type : 8;
    enum ir_rounding rounding : 8;
    uint32_t flags; /* enum ir_flag */

    union {
        struct ir_access access;
        struct ir_special special;
        struct ir_mbarrier mbarrier;
        struct ir_fetch fetch;
        uint8_t truth_table; /* indexed by a bit of each source, the first on top */
        uint16_t selectors;
        uint32_t alignment; /* of a stack allocation */
        enum ir_space space;
        enum ir_shuffle shuffle;
        enum ir_vote vote;
        enum ir_atomic reduction;
        enum ir_barrier barrier;
        bool all_must_match;
        const char *missing; /* what is unsupported, if not the instruction itself; may be NULL */
        const struct ir_table *table;
        const struct ir_video *video;
        const struct ir_call *call;
        const struct ir_transfer *transfer;
        const struct ir_product *product;
        const struct ir_group_product *group_product;
    };

    uint32_t first_operand; /* in its function's operands: the results, then the sources */
    uint16_t result_count, source_count;
    ir_value guard; /* IR_NONE where every lane runs it */
    bool guard_is_negated;
    uint32_t origin; /* the front end's number for the source instruction */
    struct ir_variation variation;
};

/* ---- Basic blocks and functions ---- */

#define IR_MAX_REGISTERS 384

struct ir_register_set {
    uint64_t words[IR_MAX_REGISTERS / 64];
};

struct ir_edge {
    uint32_t to; /* IR_NONE in a `next` that no lane takes */
    uint64_t key;
    /*
     * The registers whose values pass along it; NULL for all. Where a subroutine shares its
     * caller's registers, those that it leaves alone go round it, by the calling block's `next`.
     */
    const struct ir_register_set *carries;

    /* Of the lanes that are ready, those that took the edge of lowest rank run first. */
    uint32_t rank;
    bool is_backward;
};

/*
 * Straight-line code, in which no lane joins or leaves. Its last instruction says how it ends. One
 * that nothing leads to may be empty.
 */
struct ir_block {
    uint32_t first_instruction, instruction_count;
    uint32_t source_instructions; /* that it stands for */
    struct ir_work work;          /* of those, whatever becomes of them */
    struct ir_variation variation;
    struct ir_edge next;
    struct ir_edge *targets; /* of a branch; or of a switch, by rising key */
    uint32_t target_count;
};

struct ir_function {
    ARRAY(struct ir_value_info) values;
    ARRAY(struct ir_instruction) instructions;
    ARRAY(ir_value) operands;
    ARRAY(struct ir_block) blocks; /* it starts at the first */
    uint32_t register_count;       /* the homes of its values */

    uint32_t symbol;
    uint32_t local_bytes, local_alignment; /* of its frame */
    struct ir_place *parameters, *results;
    uint32_t parameter_count, result_count;
};

/* ---- Kernels ---- */

/* A function or a kernel of the module, which calls and pointers can name. */
struct ir_symbol {
    const char *name;

    bool is_external; /* the driver may supply it */
    bool is_kernel;
    uint32_t parameter_bytes; /* of a kernel */
};

/* Where an instruction came from. */
struct ir_source {
    const char *mnemonic, *function;
    const struct sim_location *location; /* NULL without line information */
    uint32_t ptx_line;                   /* 0 in machine code */
    uint32_t offset;                     /* in machine code */
};

/* What a slice's addresses and branches depend on, beside the launch's shape. */
struct ir_needs {
    uint8_t *parameter_mask; /* 0xff for each byte of the parameters that they depend on */
    uint32_t parameter_bytes;
    sim_word_set compared_with[SIM_WORD_BITS];
    bool reads_device;
    bool reads_atomics;       /* the old values that global ones return */
    bool polls;               /* a loop may wait for a write to global memory */
    bool has_atomic_counter;  /* an atomic hands out numbers */
    bool has_work_queue;      /* and does so in a loop */
    bool skips_global_writes; /* taking them not to overlap what it reads */
    struct ir_work skipped;   /* behind branches on data that decide on no access */
};

struct ir_kernel {
    struct ir_function *functions; /* the kernel's own comes first */
    uint32_t function_count;
    const struct ir_symbol *symbols;
    uint32_t symbol_count;

    uint32_t static_shared_end, dynamic_shared_start;
    /*
     * It is what the GPU runs. Its lanes then reconverge only where it says so, and its stack
     * starts at MAX_LOCAL_BYTES and may fall below the frame that it declares.
     */
    bool is_machine_code;

    /* It is for launches whose clusters have several blocks. Set before lowering. */
    bool in_clusters;
    struct ir_needs needs; /* zeroed unless only addresses matter */

    /* Puts in `arena` whatever of the result does not live as long as the module. */
    struct ir_source (*describe)(const struct ir_kernel *kernel, uint32_t origin,
                                 struct arena *arena);
    const void *front_end; /* for `describe` */
    struct arena arena;
};

/* Accepts one that is half built. */
void ir_kernel_free(struct ir_kernel *kernel);

/* ---- Questions ---- */

static inline enum ir_width ir_type_width(enum ir_type type)
{
    if (type == IR_PRED)
        return IR_WIDTH_PREDICATE;
    return ir_types[type].bits > 32 ? IR_WIDTH_64 : IR_WIDTH_32;
}

/* The type that a letter of the instruction's signature stands for. */
enum ir_type ir_letter_type(const struct ir_instruction *instruction, char letter);

static inline ir_value *ir_results(const struct ir_function *function,
                                   const struct ir_instruction *instruction)
{
    return function->operands.items + instruction->first_operand;
}

static inline ir_value *ir_sources(const struct ir_function *function,
                                   const struct ir_instruction *instruction)
{
    return ir_results(function, instruction) + instruction->result_count;
}

static inline struct ir_instruction *ir_block_start(const struct ir_function *function,
                                                    const struct ir_block *block)
{
    return function->instructions.items + block->first_instruction;
}

static inline struct ir_instruction *ir_block_terminator(const struct ir_function *function,
                                                         const struct ir_block *block)
{
    return ir_block_start(function, block) + block->instruction_count - 1;
}

/* The targets and then `next`; NULL after the last. */
static inline struct ir_edge *ir_block_edge(struct ir_block *block, uint32_t index)
{
    if (index < block->target_count)
        return &block->targets[index];
    return index == block->target_count && block->next.to != IR_NONE ? &block->next : NULL;
}

static inline bool ir_is_pure(const struct ir_instruction *instruction)
{
    return ir_opcodes[instruction->opcode].kind == IR_PURE;
}

static inline bool ir_is_unsupported(const struct ir_instruction *instruction)
{
    return instruction->opcode >= IR_UNKNOWN && instruction->opcode <= IR_UNSUPPORTED_CONTROL;
}

static inline bool ir_ends_block(const struct ir_instruction *instruction)
{
    return ir_opcodes[instruction->opcode].kind == IR_CONTROL || instruction->flags & IR_WAITS;
}

/* Whether a result keeps its former value in the lanes that fail the guard. */
static inline bool ir_merges_result(const struct ir_function *function,
                                    const struct ir_instruction *instruction, ir_value result)
{
    return instruction->guard != IR_NONE && !(instruction->flags & IR_OVERWRITES) &&
           !function->values.items[result].is_temporary;
}

/* Leaves a no-op, or IR_CONTINUE in place of a terminator. */
static inline void ir_remove(struct ir_instruction *instruction)
{
    *instruction = (struct ir_instruction){ir_ends_block(instruction) ? IR_CONTINUE : IR_NOP,
                                           .guard = IR_NONE, .origin = instruction->origin};
}

static inline bool ir_is_constant(const struct ir_function *function, ir_value value)
{
    return function->values.items[value].constant.kind != IR_VARYING;
}

/* True if the value is a literal, which it then gives. */
static inline bool ir_is_literal(const struct ir_function *function, ir_value value, uint64_t *bits)
{
    *bits = function->values.items[value].constant.addend;
    return function->values.items[value].constant.kind == IR_LITERAL;
}

static inline void ir_register_set_add(struct ir_register_set *set, uint32_t home)
{
    set->words[home / 64] |= 1ULL << home % 64;
}

static inline bool ir_register_set_has(const struct ir_register_set *set, uint32_t home)
{
    return set->words[home / 64] >> home % 64 & 1;
}
