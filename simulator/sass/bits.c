/* Logic, shifts and bit fields, and the moves between registers and predicates. */
#include "simulator/sass/lowering.h"

void sass_logic(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value a = get_word(sass, 2, 0), b = get_word(sass, 3, 0), c = get_word(sass, 4, 0);
    ir_value result = ir_logic(ir, sass->operands[5].value, a, b, c), any = IR_NONE;
    enum ir_opcode join = take(sass, MOD_PAND) ? IR_AND : IR_OR;

    if (!is_unused(sass, 0)) {
        any = ir_compare(ir, IR_IS_LESS | IR_IS_GREATER, IR_U32, 0, result, ir_u32(ir, 0));
        any = ir_binary(ir, join, IR_PRED, any, get_predicate(sass, 6));
    }
    put_both(sass, 1, result, 0, any);
}

void sass_predicate_logic(struct sass *sass)
{
    ir_value a = get_predicate(sass, 2), b = get_predicate(sass, 3), c = get_predicate(sass, 4);
    ir_value second =
        is_unused(sass, 1) ? IR_NONE : ir_logic(sass->ir, sass->operands[6].value, a, b, c);

    put_both(sass, 0, ir_logic(sass->ir, sass->operands[5].value, a, b, c), 1, second);
}

/* ---- Shifts ---- */

struct shift {
    ir_value low, high, amount;
    bool is_left, is_signed, takes_high;
};

static ir_value shift_by_32_or_less(struct ir_builder *ir, struct shift shift)
{
    if (shift.is_left && !shift.takes_high)
        return ir_binary(ir, IR_SHL, IR_U32, shift.low, shift.amount);
    if (!shift.is_left && shift.takes_high)
        return ir_binary(ir, IR_SHR, ir_integer_type(32, shift.is_signed), shift.high,
                         shift.amount);
    return ir_compute(ir, IR_FORM(shift.is_left ? IR_FUNNEL_LEFT : IR_FUNNEL_RIGHT),
                      IR_VALUES(shift.low, shift.high, ir_bit_amount(ir, shift.amount, false)));
}

/* Shifts a pair, by at most as many bits as its type has, and gives one word of it. */
void sass_shift(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    enum ir_type type = sass_type(sass, sass->instruction.type);
    unsigned bits = ir_types[type].bits;
    struct shift shift = {get_word(sass, 1, 0), get_word(sass, 3, 0),    get_word(sass, 2, 0),
                          take(sass, MOD_L),    ir_type_is_signed(type), take(sass, MOD_HI)};
    uint64_t known;

    take(sass, MOD_R);
    if (take(sass, MOD_W))
        shift.amount = ir_binary(ir, IR_AND, IR_U32, shift.amount, ir_u32(ir, bits - 1));
    if (bits == 32 || (ir_is_literal(ir->function, shift.amount, &known) && known <= 32)) {
        put(sass, 0, shift_by_32_or_less(ir, shift));
        return;
    }

    ir_value pair = ir_binary(ir, shift.is_left ? IR_SHL : IR_SHR, type,
                              ir_pack_words(ir, shift.low, shift.high), shift.amount);

    put(sass, 0, (shift.takes_high ? ir_high_word : ir_low_word)(ir, pair));
}

void sass_permute(struct sass *sass)
{
    static const enum ir_permutation modes[ISA_MODIFIER_COUNT] = {
        [MOD_IDX] = IR_BY_SELECTORS, [MOD_F4E] = IR_FORWARD_4,  [MOD_B4E] = IR_BACKWARD_4,
        [MOD_RC8] = IR_REPLICATE_8,  [MOD_ECL] = IR_CLAMP_LEFT, [MOD_ECR] = IR_CLAMP_RIGHT,
        [MOD_RC16] = IR_REPLICATE_16};
    ir_value low = get_word(sass, 1, 0), selectors = get_word(sass, 2, 0);

    put(sass, 0,
        ir_permute(sass->ir, modes[sass->instruction.operation], low, get_word(sass, 3, 0),
                   selectors));
}

/* ---- Fields ---- */

void sass_bit_mask(struct sass *sass)
{
    bool wraps = take(sass, MOD_W);
    ir_value position = ir_bit_amount(sass->ir, get_word(sass, 1, 0), wraps);

    put(sass, 0,
        ir_bit_mask(sass->ir, position, ir_bit_amount(sass->ir, get_word(sass, 2, 0), wraps)));
}

void sass_extend(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value bits = get_word(sass, 1, 0);
    ir_value length = ir_bit_amount(ir, get_word(sass, 2, 0), take(sass, MOD_W));
    ir_value unused = ir_binary(ir, IR_SUB, IR_U32, ir_u32(ir, 32), length);

    put(sass, 0,
        ir_binary(ir, IR_SHR, sass_type(sass, sass->instruction.type),
                  ir_binary(ir, IR_SHL, IR_U32, bits, unused), unused));
}

void sass_reverse_bits(struct sass *sass)
{
    put(sass, 0, ir_unary(sass->ir, IR_REVERSE_BITS, IR_U32, get_word(sass, 1, 0)));
}

void sass_count_ones(struct sass *sass)
{
    put(sass, 0, ir_unary(sass->ir, IR_COUNT_ONES, IR_U32, get_source(sass, 1, IR_U32)));
}

/* Its predicate tells whether it found one. */
void sass_find_leading_one(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value position = ir_find_highest(ir, sass_type(sass, sass->instruction.type),
                                        get_source(sass, 2, IR_U32), take(sass, MOD_SH));
    ir_value found = is_unused(sass, 1) ? IR_NONE
                                        : ir_compare(ir, IR_IS_GREATER | IR_IS_EQUAL, IR_S32, 0,
                                                     position, ir_u32(ir, 0));

    put_both(sass, 0, position, 1, found);
}

/* ---- A byte of a register has a bit for each predicate ---- */

static enum register_file predicate_file(const struct sass *sass)
{
    return sass->instruction.uniform ? FILE_UNIFORM_PREDICATE : FILE_PREDICATE;
}

void sass_pack_predicates(struct sass *sass)
{
    static const enum isa_modifier bytes[] = {MOD_B1, MOD_B2, MOD_B3};
    struct ir_builder *ir = sass->ir;
    uint32_t mask = (uint8_t)sass->operands[3].value, shift = 0;

    for (unsigned i = 0; i < COUNT_OF(bytes); i++)
        if (take(sass, bytes[i]))
            shift = 8 * (i + 1);

    ir_value result =
        ir_binary(ir, IR_AND, IR_U32, get_word(sass, 2, 0), ir_u32(ir, ~(mask << shift)));

    each_lane (number, mask & ~(1U << ISA_TRUE)) {
        ir_value bit = ir_select(ir, get_register(sass, predicate_file(sass), number),
                                 ir_u32(ir, 1U << (number + shift)), ir_u32(ir, 0));

        result = ir_binary(ir, IR_OR, IR_U32, result, bit);
    }
    put(sass, 0, result);
}

void sass_unpack_predicates(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value byte = get_source(sass, 1, IR_U32);

    each_lane (number, (uint8_t)sass->operands[2].value) {
        ir_value bit = ir_binary(ir, IR_AND, IR_U32, byte, ir_u32(ir, 1U << number));

        set_register(sass, predicate_file(sass), number,
                     ir_compare(ir, IR_IS_LESS | IR_IS_GREATER, IR_U32, 0, bit, ir_u32(ir, 0)));
    }
}
