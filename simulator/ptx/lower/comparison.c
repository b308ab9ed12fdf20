/* Comparisons, and choices by their results. */
#include "simulator/ptx/lower/lowering.h"

static enum ir_type element_type(enum ir_type type)
{
    if (ir_type_is_integer(type))
        return ir_integer_type(MAX(ir_types[type].bits, 32), ir_type_is_signed(type));
    if (type == IR_F16X2)
        return IR_F16;
    return type == IR_BF16X2 ? IR_BF16 : type;
}

/* Compares one element of operands 1 and 2. */
static ir_value compare(struct lowering *lowering, enum ir_type type, unsigned element)
{
    struct ir_builder *ir = lowering->ir;
    ir_value a = read_extended(lowering, 1, type), b = read_extended(lowering, 2, type);
    bool flushes = has(lowering, "ftz") && ir_type_is_float(type) && type != IR_F64;

    if (element) {
        a = ir_shift_right(ir, a, 16);
        b = ir_shift_right(ir, b, 16);
    }
    return ir_compare(ir, relation_of(lowering), element_type(type), flushes ? IR_FLUSH : 0, a, b);
}

/* With the predicate that follows the sources, if there is one. */
static ir_value join(struct lowering *lowering, ir_value truth)
{
    static const enum ir_opcode opcodes[] = {IR_AND, IR_OR, IR_XOR};
    int found = choice(lowering, "and", "or", "xor");

    expect_operands(lowering, found < 0 ? 3 : 4);
    if (found < 0)
        return truth;
    return ir_operation(lowering->ir, opcodes[found], IR_PRED,
                        IR_VALUES(truth, read_source(lowering, 3, IR_PRED)));
}

/* The second of p|q is the upper halves' result, or else the first's complement. */
void lower_set_predicate(struct lowering *lowering)
{
    const struct ptx_operand *pair = lowering->operands;
    ir_value first = compare(lowering, lowering->type, 0);

    if (pair->kind != PTX_OPERAND_PAIR) {
        write_result(lowering, IR_PRED, join(lowering, first));
        return;
    }

    ir_value second =
        join(lowering, ir_type_elements(lowering->type) == 2 ? compare(lowering, lowering->type, 1)
                                                             : ir_not(lowering->ir, first));

    expect(lowering, pair->count == 2);
    write_operand(lowering, &pair->elements[0], IR_PRED, join(lowering, first));
    write_operand(lowering, &pair->elements[1], IR_PRED, second);
}

/* 1.0 for a float, and all ones for an integer. */
static uint32_t bits_of_truth(enum ir_type type)
{
    switch (element_type(type)) {
    case IR_F32:
        return 0x3f800000;
    case IR_F16:
        return 0x3c00;
    case IR_BF16:
        return 0x3f80;
    default:
        return UINT32_MAX;
    }
}

void lower_set(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type source = lowering->instruction->mnemonic->types[1];
    ir_value truth = ir_u32(ir, bits_of_truth(lowering->type)), zero = ir_u32(ir, 0);
    ir_value result = ir_select(ir, join(lowering, compare(lowering, source, 0)), truth, zero);

    expect(lowering, ir_type_width(lowering->type) == IR_WIDTH_32);
    if (ir_type_elements(source) == 2)
        result = ir_pack_halves(
            ir, result, ir_select(ir, join(lowering, compare(lowering, source, 1)), truth, zero));
    write_result(lowering, lowering->type, result);
}

static void select_source(struct lowering *lowering, ir_value condition)
{
    ir_value if_true = read_source(lowering, 1, lowering->type);
    ir_value if_false = read_source(lowering, 2, lowering->type);

    expect_operands(lowering, 4);
    write_result(lowering, lowering->type, ir_select(lowering->ir, condition, if_true, if_false));
}

void lower_selection(struct lowering *lowering)
{
    select_source(lowering, read_source(lowering, 3, IR_PRED));
}

void lower_selection_by_sign(struct lowering *lowering)
{
    enum ir_type type = lowering->instruction->mnemonic->types[1];

    expect(lowering, type == IR_S32 || type == IR_F32);
    select_source(lowering, ir_compare(lowering->ir, IR_IS_GREATER | IR_IS_EQUAL, type,
                                       arithmetic_flags(lowering), read_source(lowering, 3, type),
                                       ir_u32(lowering->ir, 0)));
}

void lower_logical_not(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = lowering->type;
    ir_value zero = ir_literal(ir, ir_type_width(type), 0);
    ir_value is_zero =
        ir_compare(ir, IR_IS_EQUAL, element_type(type), 0, read_extended(lowering, 1, type), zero);

    expect_operands(lowering, 2);
    write_result(lowering, type,
                 ir_select(ir, is_zero, ir_literal(ir, ir_type_width(type), 1), zero));
}

void lower_class_test(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = lowering->type;
    enum ir_width width = ir_type_width(type);

    expect_operands(lowering, 2);
    expect(lowering, type == IR_F32 || type == IR_F64);

    ir_value size = ir_unary(ir, IR_ABS, type, read_source(lowering, 1, type));
    ir_value infinity = ir_literal(ir, width, type == IR_F32 ? 0x7f800000 : 0x7ffULL << 52);
    ir_value least_normal = ir_literal(ir, width, type == IR_F32 ? 1U << 23 : 1ULL << 52);
    ir_value is_small = ir_compare(ir, IR_IS_LESS, type, 0, size, least_normal);
    ir_value is_positive = ir_compare(ir, IR_IS_GREATER, type, 0, size, ir_literal(ir, width, 0));
    ir_value is_subnormal = ir_binary(ir, IR_AND, IR_PRED, is_small, is_positive);

    /* The other classes are relations to infinity. PTX counts zero as normal. */
    static const unsigned relations[] = {IR_IS_LESS, IR_IS_LESS, IR_IS_EQUAL, IR_IS_UNORDERED,
                                         IR_IS_LESS | IR_IS_EQUAL};
    int class = choice(lowering, "normal", "finite", "infinite", "notanumber", "number");

    if (has(lowering, "subnormal")) {
        write_result(lowering, IR_PRED, is_subnormal);
        return;
    }
    expect(lowering, class >= 0);

    ir_value result = ir_compare(ir, relations[class], type, 0, size, infinity);

    if (has(lowering, "normal"))
        result = ir_binary(ir, IR_AND, IR_PRED, result, ir_not(ir, is_subnormal));
    write_result(lowering, IR_PRED, result);
}
