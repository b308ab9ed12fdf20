/* What the files that lower PTX share. */
#pragma once

#include "simulator/ir/expressions.h"
#include "simulator/ptx/layout.h"

struct lowering;
typedef void lower_function(struct lowering *lowering);

/* A row of opcodes.def. */
struct ptx_opcode {
    const char *name;
    lower_function *lower;
    /* Those that it may have beside types and spaces; NULL for any. */
    const char *modifiers;
    enum ir_opcode opcode; /* where one function serves several */
};

#define OPCODE(name, lower, ...) lower_function lower;
#include "simulator/ptx/lower/opcodes.def"
#undef OPCODE

struct lowering {
    struct ir_builder builder, *ir;
    const struct kernel_layout *layout;
    const uint32_t *variable_numbers;
    const struct ptx_function *function;
    uint32_t first_origin;

    /* A register's value has its number. A 128-bit one's upper half has a value of its own. */
    ir_value *upper_halves;
    ir_value carry;
    uint32_t *blocks; /* by instruction, for the targets of branches and the function's end */

    /* The instruction in hand. */
    const struct ptx_instruction *instruction;
    const struct ptx_operand *operands;
    const struct ptx_opcode *opcode;
    enum ir_type type; /* the first that it names */
    const char *missing;
    jmp_buf refusal;

    /* Its results that are still to be converted for their registers. */
    struct late_result {
        const struct ptx_operand *operand;
        enum ir_type type;
        ir_value value;
    } late_results[IR_MAX_RESULTS];
    unsigned late_result_count;
};

/* Operands that are gathered one by one. */
struct operand_list {
    ir_value items[2 * IR_MAX_RESULTS];
    unsigned count;
};

static inline struct ir_values values_of(const struct operand_list *list)
{
    return (struct ir_values){list->items, list->count};
}

/* ---- Refusing: the instruction then ends a launch that reaches it, by name ---- */

static inline void expect(struct lowering *lowering, bool condition)
{
    if (!condition)
        longjmp(lowering->refusal, 1);
}

static inline void expect_operands(struct lowering *lowering, unsigned count)
{
    expect(lowering, lowering->instruction->operand_count == count);
}

/* ---- Modifiers ---- */

static inline bool has(const struct lowering *lowering, const char *modifier)
{
    return ptx_has(lowering->instruction, modifier);
}

/* The position among the arguments of the first modifier found there, or -1. */
#define choice(lowering, ...) \
    ptx_choice((lowering)->instruction, (const char *const[]){__VA_ARGS__, NULL})

/* Whether each modifier is a type, a state space or in a list such as "rn ftz". */
bool modifiers_among(const struct lowering *lowering, const char *allowed);
/* To nearest unless it names another. */
enum ir_rounding rounding_of(const struct lowering *lowering);
/* The flags for .ftz, .sat, .relu and their like. */
uint32_t arithmetic_flags(const struct lowering *lowering);
/* The set of outcomes that .lt, .geu and their like name. */
unsigned relation_of(struct lowering *lowering);

/* ---- Operands. Each function refuses one of the wrong kind. ---- */

/* Constants, addresses, special registers, !%p and registers of another width are all converted. */
ir_value read_value(struct lowering *lowering, const struct ptx_operand *operand,
                    enum ir_type type);
/* The same for the operand at a position. */
ir_value read_source(struct lowering *lowering, unsigned position, enum ir_type type);
/* The same with an 8- or 16-bit integer extended to 32 bits. */
ir_value read_extended(struct lowering *lowering, unsigned position, enum ir_type type);
ir_value read_special(struct lowering *lowering, const char *name, enum ir_width width);
/* One half of a 128-bit register. */
ir_value register_half(struct lowering *lowering, const struct ptx_operand *operand, unsigned half);

/* Like ir_assign. */
void write_operand(struct lowering *lowering, const struct ptx_operand *operand, enum ir_type type,
                   ir_value value);
/* The same for the first operand. */
void write_result(struct lowering *lowering, enum ir_type type, ir_value value);
/* A value for ir_emit to write, which reaches the operand by the instruction's end. */
ir_value result_for(struct lowering *lowering, const struct ptx_operand *operand,
                    enum ir_type type);

/* The `count` elements of a {vector}; a lone operand passes for a vector of one. */
const struct ptx_operand *elements_of(struct lowering *lowering, const struct ptx_operand *operand,
                                      unsigned count);
void add_operand(struct lowering *lowering, struct operand_list *list, ir_value value);
void add_sources(struct lowering *lowering, struct operand_list *list,
                 const struct ptx_operand *vector, enum ir_type type, unsigned count);
void add_results(struct lowering *lowering, struct operand_list *list,
                 const struct ptx_operand *vector, enum ir_type type, unsigned count);

/* The register or variable of [base+offset], which has 32 bits or 64. */
ir_value address_base(struct lowering *lowering, const struct ptx_operand *address,
                      enum ir_space space);
/* All of the address at a position, in 64 bits. */
ir_value read_address(struct lowering *lowering, unsigned position, enum ir_space space);
/* Where a variable or parameter lies in its function's frame. */
uint32_t frame_offset(const struct ptx_function *function, const struct ptx_variable *variable);

/* asynchronous.c: an arrival, or bytes that are expected or completed. */
void lower_mbarrier_update(struct lowering *lowering);

/* ---- work.c ---- */

/* Adds what the function's instructions from `first` on ask of the pipes. */
void count_work(const struct ir_function *function, size_t first, struct ir_work *work);
