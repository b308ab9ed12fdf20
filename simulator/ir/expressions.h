/*
 * Computations that both front ends need. Each gives a value, in the simplest form that it knows.
 */
#pragma once

#include "simulator/ir/builder.h"

/* Operations that ignore signs take the unsigned type, here and in ir_operation. */
ir_value ir_unary(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type, ir_value a);
ir_value ir_binary(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type, ir_value a,
                   ir_value b);
ir_value ir_operation(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type,
                      struct ir_values sources);

/* A copy, which assigning to the original neither changes nor uses up. */
ir_value ir_snapshot(struct ir_builder *ir, ir_value value);
ir_value ir_negate(struct ir_builder *ir, enum ir_type type, ir_value a);
ir_value ir_not(struct ir_builder *ir, ir_value a);
ir_value ir_select(struct ir_builder *ir, ir_value condition, ir_value if_true, ir_value if_false);
/* Any function of three words, or of three predicates. */
ir_value ir_logic(struct ir_builder *ir, uint8_t truth_table, ir_value a, ir_value b, ir_value c);
/* `relation` is a set of enum ir_outcome, and `flags` may be IR_FLUSH. */
ir_value ir_compare(struct ir_builder *ir, unsigned relation, enum ir_type type, uint32_t flags,
                    ir_value a, ir_value b);

/* From one integer type to another, extending by the sign of the first. */
ir_value ir_resize(struct ir_builder *ir, enum ir_type to, enum ir_type from, ir_value value);
/* An IR_CONVERT of any types. */
ir_value ir_convert(struct ir_builder *ir, struct ir_instruction form, ir_value value);
ir_value ir_pack_words(struct ir_builder *ir, ir_value low, ir_value high);
ir_value ir_low_word(struct ir_builder *ir, ir_value pair);
ir_value ir_high_word(struct ir_builder *ir, ir_value pair);
ir_value ir_pack_halves(struct ir_builder *ir, ir_value low, ir_value high);
ir_value ir_shift_right(struct ir_builder *ir, ir_value word, unsigned bits);

enum ir_permutation {
    IR_BY_SELECTORS,
    /* In these, the lowest two bits choose among four fixed sets of selectors. */
    IR_FORWARD_4,
    IR_BACKWARD_4,
    IR_REPLICATE_8,
    IR_CLAMP_LEFT,
    IR_CLAMP_RIGHT,
    IR_REPLICATE_16,
};

ir_value ir_permute(struct ir_builder *ir, enum ir_permutation mode, ir_value low, ir_value high,
                    ir_value selectors);

/* A number of bits, from 0 to 32: clamped, or else taken modulo 32. */
ir_value ir_bit_amount(struct ir_builder *ir, ir_value amount, bool wraps);
/* `length` ones from `position` up. Both are at most 32. */
ir_value ir_bit_mask(struct ir_builder *ir, ir_value position, ir_value length);
/* The position of the highest bit that is no sign bit, or the shift that takes it to the top. */
ir_value ir_find_highest(struct ir_builder *ir, enum ir_type type, ir_value bits, bool as_shift);
ir_value ir_absolute_difference(struct ir_builder *ir, enum ir_type type, ir_value a, ir_value b);

/* From a base of 32 bits or 64, to 64. */
ir_value ir_whole_address(struct ir_builder *ir, ir_value base, int64_t offset);

ir_value ir_read_special(struct ir_builder *ir, enum ir_width width,
                         enum ir_special_register which);
ir_value ir_launch_value(struct ir_builder *ir, enum ir_width width, enum ir_launch_value which);
