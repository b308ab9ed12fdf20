/* Sums, products and the other arithmetic of integers and floats. */
#include "simulator/ptx/lower/lowering.h"

static unsigned source_count_of(enum ir_opcode opcode)
{
    return strlen(ir_opcodes[opcode].sources);
}

/* Narrow integers are computed in 32 bits. */
static enum ir_type computed_type(enum ir_type type)
{
    if (!ir_type_is_integer(type))
        return type;
    return ir_integer_type(MAX(ir_types[type].bits, 32), ir_type_is_signed(type));
}

static bool sees_high_bits(enum ir_opcode opcode)
{
    return opcode == IR_SHR || opcode == IR_DIV || opcode == IR_REM || opcode == IR_MIN ||
           opcode == IR_MAX || opcode == IR_ABS;
}

static ir_value read_arithmetic_source(struct lowering *lowering, enum ir_opcode opcode,
                                       unsigned source)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    enum ir_type type = lowering->type;

    if (ir_opcodes[opcode].sources[source] == 'u')
        return read_source(lowering, 1 + source, IR_U32);
    /* In add.f32.f16 and its like, all sources but the last have the second type. */
    if (mnemonic->type_count == 2 && source + 1 < source_count_of(opcode))
        return ir_compute(lowering->ir, IR_FORM(IR_CONVERT, type, mnemonic->types[1]),
                          IR_VALUES(read_source(lowering, 1 + source, mnemonic->types[1])));
    return (sees_high_bits(opcode) ? read_extended : read_source)(lowering, 1 + source, type);
}

static ir_value compute(struct lowering *lowering, enum ir_opcode opcode, struct ir_values sources)
{
    enum ir_type type = computed_type(lowering->type);
    uint32_t flags = arithmetic_flags(lowering);
    enum ir_rounding rounding = rounding_of(lowering);

    if (type == IR_F64 && flags & IR_FLUSH && has(lowering, "approx"))
        flags |= IR_UPPER_WORD;
    if (!flags && !rounding)
        return ir_operation(lowering->ir, opcode, type, sources);
    return ir_compute(lowering->ir, IR_FORM(opcode, type, .rounding = rounding, .flags = flags),
                      sources);
}

void lower_arithmetic(struct lowering *lowering)
{
    enum ir_opcode opcode = lowering->opcode->opcode;
    unsigned count = source_count_of(opcode);
    ir_value sources[3];

    expect_operands(lowering, 1 + count);
    for (unsigned i = 0; i < count; i++)
        sources[i] = read_arithmetic_source(lowering, opcode, i);
    write_result(lowering, lowering->type,
                 compute(lowering, opcode, (struct ir_values){sources, count}));
}

void lower_extreme(struct lowering *lowering)
{
    enum ir_opcode opcode = lowering->opcode->opcode;
    unsigned count = lowering->instruction->operand_count;
    bool takes_magnitudes = has(lowering, "abs") && !has(lowering, "xorsign");
    ir_value best = IR_NONE;

    expect(lowering, count == 3 || count == 4);
    for (unsigned position = 1; position < count; position++) {
        ir_value source = read_extended(lowering, position, lowering->type);

        if (takes_magnitudes)
            source = ir_unary(lowering->ir, IR_ABS, lowering->type, source);
        best = position == 1 ? source : compute(lowering, opcode, IR_VALUES(best, source));
    }
    write_result(lowering, lowering->type, best);
}

/* ---- Sums and products of integers ---- */

static bool takes_carry(const struct lowering *lowering)
{
    return ptx_word_among(lowering->opcode->name, "addc subc madc");
}

static bool uses_carry(const struct lowering *lowering)
{
    return takes_carry(lowering) || has(lowering, "cc");
}

/*
 * The last step of add, sub and mad. Hardware subtracts by adding the complement and one, so the
 * flag is then the opposite of a borrow. That shows where sub.cc feeds addc, as in big-number code.
 */
static void finish_sum(struct lowering *lowering, enum ir_opcode opcode, enum ir_type type,
                       ir_value a, ir_value b)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type computed = computed_type(type);

    if (has(lowering, "sat")) {
        write_result(lowering, type,
                     ir_compute(ir, IR_FORM(opcode, type, .flags = IR_SATURATE), IR_VALUES(a, b)));
    } else if (uses_carry(lowering)) {
        ir_value carry = takes_carry(lowering) ? lowering->carry : ir_truth(ir, opcode == IR_SUB);
        ir_value addend = opcode == IR_SUB ? ir_not(ir, b) : b;
        ir_value sum = ir_operation(ir, IR_ADD_CARRY, computed, IR_VALUES(a, addend, carry));

        expect(lowering, computed == type || ir_types[type].class == IR_BITS);
        write_result(lowering, type, sum);
        if (has(lowering, "cc"))
            ir_assign(ir, lowering->carry, ir_second_result(sum));
    } else {
        write_result(lowering, type, ir_binary(ir, opcode, computed, a, b));
    }
}

void lower_sum(struct lowering *lowering)
{
    enum ir_type type = lowering->type;

    if (!uses_carry(lowering)) {
        lower_arithmetic(lowering);
        return;
    }
    expect_operands(lowering, 3);

    ir_value a = read_source(lowering, 1, type);

    finish_sum(lowering, lowering->opcode->opcode, type, a, read_source(lowering, 2, type));
}

static void finish_product(struct lowering *lowering, enum ir_type type, ir_value product)
{
    bool adds = lowering->opcode->opcode == IR_MAD;

    expect_operands(lowering, adds ? 4 : 3);
    if (adds)
        finish_sum(lowering, IR_ADD, type, product, read_source(lowering, 3, type));
    else
        write_result(lowering, type, product);
}

void lower_product(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = lowering->type;
    unsigned bits = ir_types[type].bits;
    bool is_wide = has(lowering, "wide"), is_high = has(lowering, "hi");

    if (!is_wide && !is_high && !uses_carry(lowering)) {
        lower_arithmetic(lowering);
        return;
    }
    expect(lowering, ir_type_is_integer(type) && bits > 8 && !(is_wide && bits == 64));

    ir_value a = read_extended(lowering, 1, type), b = read_extended(lowering, 2, type);
    enum ir_opcode opcode = IR_MUL; /* which holds all of a 16-bit product */

    if (bits > 16 && (is_wide || is_high))
        opcode = is_wide ? IR_MUL_WIDE : IR_MUL_HIGH;

    ir_value product = ir_operation(ir, opcode, computed_type(type), IR_VALUES(a, b));

    if (bits == 16 && is_high)
        product = ir_shift_right(ir, product, 16);
    finish_product(lowering, is_wide ? ir_integer_type(2 * bits, ir_type_is_signed(type)) : type,
                   product);
}

static ir_value read_24_bits(struct lowering *lowering, unsigned position)
{
    struct ir_builder *ir = lowering->ir;
    ir_value on_top =
        ir_binary(ir, IR_SHL, IR_U32, read_source(lowering, position, IR_U32), ir_u32(ir, 8));

    return ir_binary(ir, IR_SHR, lowering->type, on_top, ir_u32(ir, 8));
}

void lower_short_product(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;

    expect(lowering, lowering->type == IR_U32 || lowering->type == IR_S32);

    ir_value a = read_24_bits(lowering, 1), b = read_24_bits(lowering, 2), product;

    if (has(lowering, "hi")) {
        product = ir_operation(ir, IR_MUL_WIDE, lowering->type, IR_VALUES(a, b));
        product = ir_low_word(ir, ir_binary(ir, IR_SHR, IR_U64, product, ir_u32(ir, 16)));
    } else {
        product = ir_operation(ir, IR_MUL, IR_U32, IR_VALUES(a, b));
    }
    finish_product(lowering, lowering->type, product);
}

void lower_sum_of_differences(struct lowering *lowering)
{
    enum ir_type type = lowering->type;

    expect_operands(lowering, 4);
    expect(lowering, ir_type_is_integer(type));

    ir_value a = read_extended(lowering, 1, type), b = read_extended(lowering, 2, type);
    ir_value difference = ir_absolute_difference(lowering->ir, computed_type(type), a, b);

    finish_sum(lowering, IR_ADD, type, difference, read_source(lowering, 3, type));
}

void lower_dot_product(struct lowering *lowering)
{
    const enum ir_type *types = lowering->instruction->mnemonic->types;

    expect_operands(lowering, 4);
    expect(lowering, ir_types[types[0]].bits == 32 && ir_types[types[1]].bits == 32);

    ir_value a = read_source(lowering, 1, IR_U32), b = read_source(lowering, 2, IR_U32);
    ir_value c = read_source(lowering, 3, IR_U32);

    if (has(lowering, "hi"))
        b = ir_shift_right(lowering->ir, b, 16);
    write_result(lowering, IR_U32,
                 ir_compute(lowering->ir, IR_FORM(lowering->opcode->opcode, types[0], types[1]),
                            IR_VALUES(a, b, c)));
}

void lower_copy_sign(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = lowering->type;

    expect_operands(lowering, 3);
    expect(lowering, type == IR_F32 || type == IR_F64);

    enum ir_type bits = ir_integer_type(ir_types[type].bits, false);
    ir_value sign_bit = ir_literal(ir, ir_type_width(type), 1ULL << (ir_types[type].bits - 1));
    ir_value sign = ir_binary(ir, IR_AND, bits, read_source(lowering, 1, type), sign_bit);
    ir_value size = ir_unary(ir, IR_ABS, type, read_source(lowering, 2, type));

    write_result(lowering, type, ir_binary(ir, IR_OR, bits, sign, size));
}
