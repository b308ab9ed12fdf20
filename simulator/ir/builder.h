/*
 * Writes a function, one source instruction at a time:
 *
 *     ir_value product = ir_binary(ir, IR_MUL, IR_U32, a, b);
 *     ir_assign(ir, destination, ir_binary(ir, IR_ADD, IR_U32, product, c));
 *
 * What is computed goes to a temporary, in every lane. Only assignments and emitted instructions
 * obey the source instruction's guard. Compute all results before assigning any, since a
 * destination may be a source too.
 *
 * Nothing here needs checking: when memory runs out, the builder jumps to `out_of_memory`.
 */
#pragma once

#include <setjmp.h>

#include "base/map.h"
#include "simulator/ir/ir.h"

struct ir_builder {
    struct ir_function *function;
    struct arena *arena; /* the kernel's */
    uint32_t block;      /* IR_NONE between the end of one and the start of another */

    /* Of the source instruction in hand. */
    uint32_t origin;
    ir_value guard;
    bool guard_is_negated;

    struct map constants;
    jmp_buf out_of_memory;
};

struct ir_values {
    const ir_value *items;
    unsigned count;
};

#define IR_NO_VALUES ((struct ir_values){NULL, 0})
#define IR_VALUES(...) \
    ((struct ir_values){(const ir_value[]){__VA_ARGS__}, COUNT_OF(((ir_value[]){__VA_ARGS__}))})
/* An instruction without its operands: opcode, type, and any other fields by name. */
#define IR_FORM(...) (&(struct ir_instruction){__VA_ARGS__})

/* Calls `build` with a builder for the function. False when memory runs out. */
bool ir_build(struct ir_builder *ir, struct ir_kernel *kernel, struct ir_function *function,
              void (*build)(void *context), void *context);

/* Zeroed memory that lives as long as the kernel. */
void *ir_allocate(struct ir_builder *ir, size_t count, size_t size);
#define ir_new(ir, type, count) ((type *)ir_allocate(ir, count, sizeof(type)))
#define ir_push(ir, array, ...) \
    (array_push(array, __VA_ARGS__) ? (void)0 : longjmp((ir)->out_of_memory, 1))

/* ---- Values ---- */

ir_value ir_variable(struct ir_builder *ir, enum ir_width width, uint32_t home);
ir_value ir_temporary(struct ir_builder *ir, enum ir_width width);
ir_value ir_constant(struct ir_builder *ir, struct ir_constant constant);
ir_value ir_literal(struct ir_builder *ir, enum ir_width width, uint64_t bits);
ir_value ir_u32(struct ir_builder *ir, uint32_t bits);
ir_value ir_u64(struct ir_builder *ir, uint64_t bits);
ir_value ir_truth(struct ir_builder *ir, bool truth);

static inline enum ir_width ir_width_of(const struct ir_builder *ir, ir_value value)
{
    return ir->function->values.items[value].width;
}

/* ---- Instructions ---- */

/* Starts a source instruction. `guard` may be IR_NONE. */
void ir_begin_source(struct ir_builder *ir, uint32_t origin, ir_value guard, bool is_negated);
/* Goes back to when `block` was open and the function had `count` instructions. */
void ir_take_back(struct ir_builder *ir, uint32_t block, size_t count);

/* Adds an instruction, under the guard. One that ends its block is followed by a new block. */
void ir_emit(struct ir_builder *ir, const struct ir_instruction *form, struct ir_values results,
             struct ir_values sources);
/* Adds one without the guard, whose results are new temporaries. Gives the first of them. */
ir_value ir_compute(struct ir_builder *ir, const struct ir_instruction *form,
                    struct ir_values sources);
/* The second result of the instruction that gave `first`. */
static inline ir_value ir_second_result(ir_value first)
{
    return first + 1;
}

/* Sets a destination, under the guard. A temporary must not be used again after this. */
void ir_assign(struct ir_builder *ir, ir_value destination, ir_value value);
/* The same for a value that is still needed. */
void ir_copy(struct ir_builder *ir, ir_value destination, ir_value value);

/* ---- Basic blocks ---- */

uint32_t ir_new_block(struct ir_builder *ir);
/* An open block runs on into this one. */
void ir_begin_block(struct ir_builder *ir, uint32_t block);
/* Ends the block with an instruction whose lanes leave by `targets`, which the kernel owns. */
void ir_leave(struct ir_builder *ir, enum ir_opcode opcode, struct ir_values sources,
              struct ir_edge *targets, uint32_t target_count);
/* Returns the edge. */
struct ir_edge *ir_branch(struct ir_builder *ir, uint32_t block);
/* Waits for all of the warp's living lanes, whatever the guard. */
void ir_join(struct ir_builder *ir);
