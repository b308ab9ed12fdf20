#include "simulator/ir/expressions.h"

static bool is_exactly(const struct ir_builder *ir, ir_value value, uint64_t bits)
{
    uint64_t found;

    return ir_is_literal(ir->function, value, &found) && found == bits;
}

static enum ir_type type_holding(const struct ir_builder *ir, ir_value value)
{
    static const enum ir_type types[] = {IR_PRED, IR_U32, IR_U64};

    return types[ir_width_of(ir, value)];
}

static bool depends_on_sign(enum ir_opcode opcode)
{
    switch (opcode) {
    case IR_DIV:
    case IR_REM:
    case IR_MIN:
    case IR_MAX:
    case IR_ABS:
    case IR_MUL_HIGH:
    case IR_MUL_WIDE:
    case IR_MAD_WIDE:
    case IR_SHR:
    case IR_LESS:
    case IR_LESS_EQUAL:
    case IR_EXTRACT_FIELD:
        return true;
    default:
        return false;
    }
}

static enum ir_type plainest_type(enum ir_opcode opcode, enum ir_type type)
{
    if (!ir_type_is_integer(type))
        return type;
    return ir_integer_type(ir_types[type].bits, ir_type_is_signed(type) && depends_on_sign(opcode));
}

ir_value ir_operation(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type,
                      struct ir_values sources)
{
    return ir_compute(ir, IR_FORM(opcode, plainest_type(opcode, type)), sources);
}

ir_value ir_unary(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type, ir_value a)
{
    return ir_operation(ir, opcode, type, IR_VALUES(a));
}

/* Whether the operation leaves its other source as it is. */
static bool is_identity(const struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type,
                        ir_value value)
{
    switch (opcode) {
    case IR_ADD:
    case IR_SUB:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
    case IR_SHR:
        return !ir_type_is_float(type) && is_exactly(ir, value, 0);
    case IR_MUL:
        return !ir_type_is_float(type) && is_exactly(ir, value, 1);
    case IR_AND:
        return ir_types[type].bits <= 32 && is_exactly(ir, value, UINT32_MAX);
    default:
        return false;
    }
}

/* IR_NONE unless both are literals, and the operation is one that addresses are made of. */
static ir_value fold(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type, ir_value a,
                     ir_value b)
{
    enum ir_width width = ir_type_width(type);
    uint64_t x, y;

    if (!ir_type_is_integer(type) || !ir_is_literal(ir->function, a, &x) ||
        !ir_is_literal(ir->function, b, &y))
        return IR_NONE;
    switch (opcode) {
    case IR_ADD:
        return ir_literal(ir, width, x + y);
    case IR_SUB:
        return ir_literal(ir, width, x - y);
    case IR_MUL:
        return ir_literal(ir, width, x * y);
    case IR_AND:
        return ir_literal(ir, width, x & y);
    case IR_SHL:
        return ir_literal(ir, width, y < ir_types[type].bits ? x << y : 0);
    default:
        return IR_NONE;
    }
}

ir_value ir_binary(struct ir_builder *ir, enum ir_opcode opcode, enum ir_type type, ir_value a,
                   ir_value b)
{
    ir_value folded = fold(ir, opcode, type, a, b);
    bool commutes = opcode != IR_SUB && opcode != IR_SHL && opcode != IR_SHR;

    if (folded != IR_NONE)
        return folded;
    if (is_identity(ir, opcode, type, b))
        return a;
    if (commutes && is_identity(ir, opcode, type, a))
        return b;
    return ir_operation(ir, opcode, type, IR_VALUES(a, b));
}

ir_value ir_snapshot(struct ir_builder *ir, ir_value value)
{
    return ir_unary(ir, IR_MOVE, type_holding(ir, value), value);
}

ir_value ir_negate(struct ir_builder *ir, enum ir_type type, ir_value a)
{
    uint64_t bits;

    if (type == IR_F32 && ir_is_literal(ir->function, a, &bits))
        return ir_u32(ir, bits ^ 1U << 31);
    return ir_unary(ir, IR_NEG, type, a);
}

ir_value ir_not(struct ir_builder *ir, ir_value a)
{
    uint64_t bits;

    if (ir_is_literal(ir->function, a, &bits))
        return ir_literal(ir, ir_width_of(ir, a), ~bits);
    return ir_unary(ir, IR_NOT, type_holding(ir, a), a);
}

ir_value ir_select(struct ir_builder *ir, ir_value condition, ir_value if_true, ir_value if_false)
{
    uint64_t truth;

    if (ir_is_literal(ir->function, condition, &truth))
        return truth ? if_true : if_false;
    return ir_operation(ir, IR_SELECT, type_holding(ir, if_true),
                        IR_VALUES(if_true, if_false, condition));
}

ir_value ir_logic(struct ir_builder *ir, uint8_t truth_table, ir_value a, ir_value b, ir_value c)
{
    /* The tables of the three sources themselves. */
    static const uint8_t columns[3] = {0xf0, 0xcc, 0xaa};
    const ir_value sources[3] = {a, b, c};
    enum ir_type type = type_holding(ir, a);

    for (unsigned i = 0; i < 3; i++) {
        unsigned j = (i + 1) % 3;

        if (truth_table == columns[i])
            return sources[i];
        if (truth_table + columns[i] == UINT8_MAX)
            return ir_not(ir, sources[i]);
        if (truth_table == (columns[i] & columns[j]))
            return ir_binary(ir, IR_AND, type, sources[i], sources[j]);
        if (truth_table == (columns[i] | columns[j]))
            return ir_binary(ir, IR_OR, type, sources[i], sources[j]);
        if (truth_table == (columns[i] ^ columns[j]))
            return ir_binary(ir, IR_XOR, type, sources[i], sources[j]);
    }
    if (truth_table == 0 || truth_table == UINT8_MAX)
        return ir_literal(ir, ir_width_of(ir, a), truth_table ? UINT32_MAX : 0);
    return ir_compute(ir, IR_FORM(IR_LOGIC, type, .truth_table = truth_table), IR_VALUES(a, b, c));
}

ir_value ir_compare(struct ir_builder *ir, unsigned relation, enum ir_type type, uint32_t flags,
                    ir_value a, ir_value b)
{
    enum { ORDERED = IR_IS_LESS | IR_IS_EQUAL | IR_IS_GREATER };
    static const struct {
        enum ir_opcode opcode;
        bool swaps, negates;
    } forms[] = {
        [IR_IS_LESS] = {IR_LESS},
        [IR_IS_EQUAL] = {IR_EQUAL},
        [IR_IS_GREATER] = {IR_LESS, .swaps = true},
        [IR_IS_LESS | IR_IS_EQUAL] = {IR_LESS_EQUAL},
        [IR_IS_GREATER | IR_IS_EQUAL] = {IR_LESS_EQUAL, .swaps = true},
        [IR_IS_LESS | IR_IS_GREATER] = {IR_LESS_GREATER},
        [ORDERED] = {IR_UNORDERED, .negates = true},
    };

    /* Integers are never unordered, so such a relation may take that outcome in. */
    if (!ir_type_is_float(type))
        relation = relation & IR_IS_LESS && relation & IR_IS_GREATER ? relation | IR_IS_UNORDERED
                                                                     : relation & ORDERED;

    bool is_opposite = relation & IR_IS_UNORDERED;
    unsigned ordered = (is_opposite ? ~relation : relation) & ORDERED;

    if (!ordered)
        return ir_truth(ir, is_opposite);
    if (is_opposite != forms[ordered].negates)
        flags |= IR_NEGATED;

    enum ir_opcode opcode = forms[ordered].opcode;

    return ir_compute(ir, IR_FORM(opcode, plainest_type(opcode, type), .flags = flags),
                      forms[ordered].swaps ? IR_VALUES(b, a) : IR_VALUES(a, b));
}

/* ---- Parts of values ---- */

ir_value ir_resize(struct ir_builder *ir, enum ir_type to, enum ir_type from, ir_value value)
{
    unsigned to_bits = ir_types[to].bits, from_bits = ir_types[from].bits;

    if (to_bits <= from_bits)
        return from_bits > 32 && to_bits <= 32 ? ir_low_word(ir, value) : value;
    return ir_compute(ir,
                      IR_FORM(IR_CONVERT, to_bits > 32 ? IR_U64 : IR_U32,
                              ir_integer_type(MAX(from_bits, 8), ir_type_is_signed(from))),
                      IR_VALUES(value));
}

ir_value ir_convert(struct ir_builder *ir, struct ir_instruction form, ir_value value)
{
    bool is_from_integer = ir_type_is_integer(form.source_type);

    if (form.type != IR_F32 && form.source_type != IR_F32)
        form.flags &= ~IR_FLUSH;
    if (is_from_integer)
        form.flags &= ~(IR_FLUSH | IR_TO_WHOLE);
    else if (ir_type_is_integer(form.type))
        form.flags &= ~(IR_SATURATE | IR_TO_WHOLE); /* both go without saying */
    if (is_from_integer && ir_type_is_integer(form.type) && !form.flags)
        return ir_resize(ir, form.type, form.source_type, value);
    if (is_from_integer && ir_types[form.source_type].bits < 32) {
        value = ir_resize(ir, IR_U32, form.source_type, value);
        form.source_type = IR_S32;
    }
    return ir_compute(ir, &form, IR_VALUES(value));
}

static bool is_parameter_word(struct ir_constant constant)
{
    return constant.kind == IR_PARAMETER && constant.bytes == sizeof(uint32_t) && !constant.addend;
}

ir_value ir_pack_words(struct ir_builder *ir, ir_value low, ir_value high)
{
    struct ir_constant first = ir->function->values.items[low].constant;
    struct ir_constant second = ir->function->values.items[high].constant;
    uint64_t x, y;

    if (is_parameter_word(first) && is_parameter_word(second) &&
        second.index == first.index + first.bytes)
        return ir_constant(
            ir, (struct ir_constant){0, first.index, IR_PARAMETER, IR_WIDTH_64, sizeof(uint64_t)});

    if (ir_is_literal(ir->function, low, &x) && ir_is_literal(ir->function, high, &y))
        return ir_u64(ir, y << 32 | x);
    return ir_compute(ir, IR_FORM(IR_PACK_WORDS), IR_VALUES(low, high));
}

ir_value ir_low_word(struct ir_builder *ir, ir_value pair)
{
    uint64_t bits;

    if (ir_is_literal(ir->function, pair, &bits))
        return ir_u32(ir, bits);
    return ir_compute(ir, IR_FORM(IR_LOW_WORD), IR_VALUES(pair));
}

ir_value ir_high_word(struct ir_builder *ir, ir_value pair)
{
    uint64_t bits;

    if (ir_is_literal(ir->function, pair, &bits))
        return ir_u32(ir, bits >> 32);
    return ir_compute(ir, IR_FORM(IR_HIGH_WORD), IR_VALUES(pair));
}

ir_value ir_pack_halves(struct ir_builder *ir, ir_value low, ir_value high)
{
    return ir_compute(ir, IR_FORM(IR_PICK_BYTES, .selectors = 0x5410), IR_VALUES(low, high));
}

ir_value ir_shift_right(struct ir_builder *ir, ir_value word, unsigned bits)
{
    return ir_binary(ir, IR_SHR, IR_U32, word, ir_u32(ir, bits));
}

ir_value ir_permute(struct ir_builder *ir, enum ir_permutation mode, ir_value low, ir_value high,
                    ir_value selectors)
{
    static const uint64_t selector_sets[] = {
        [IR_FORWARD_4] = 0x6543543243213210,   [IR_BACKWARD_4] = 0x0123701267015670,
        [IR_REPLICATE_8] = 0x3333222211110000, [IR_CLAMP_LEFT] = 0x3333322232113210,
        [IR_CLAMP_RIGHT] = 0x3210221011100000, [IR_REPLICATE_16] = 0x3232101032321010,
    };
    uint64_t fixed;

    if (mode != IR_BY_SELECTORS) {
        ir_value choice = ir_binary(ir, IR_AND, IR_U32, selectors, ir_u32(ir, 3));
        ir_value shift = ir_binary(ir, IR_MUL, IR_U32, choice, ir_u32(ir, 16));

        selectors =
            ir_low_word(ir, ir_binary(ir, IR_SHR, IR_U64, ir_u64(ir, selector_sets[mode]), shift));
    }
    if (!ir_is_literal(ir->function, selectors, &fixed) || fixed & 0x8888)
        return ir_compute(ir, IR_FORM(IR_PERMUTE), IR_VALUES(low, high, selectors));
    return ir_compute(ir, IR_FORM(IR_PICK_BYTES, .selectors = fixed), IR_VALUES(low, high));
}

ir_value ir_bit_amount(struct ir_builder *ir, ir_value amount, bool wraps)
{
    uint64_t bits;

    if (ir_is_literal(ir->function, amount, &bits))
        return ir_u32(ir, wraps ? bits % 32 : MIN(bits, 32));
    return wraps ? ir_binary(ir, IR_AND, IR_U32, amount, ir_u32(ir, 31))
                 : ir_binary(ir, IR_MIN, IR_U32, amount, ir_u32(ir, 32));
}

ir_value ir_bit_mask(struct ir_builder *ir, ir_value position, ir_value length)
{
    ir_value above = ir_binary(ir, IR_SHL, IR_U32, ir_u32(ir, UINT32_MAX), length);

    return ir_binary(ir, IR_SHL, IR_U32, ir_not(ir, above), position);
}

ir_value ir_find_highest(struct ir_builder *ir, enum ir_type type, ir_value bits, bool as_shift)
{
    ir_value top = ir_u32(ir, ir_types[type].bits - 1);

    if (ir_type_is_signed(type))
        bits = ir_binary(ir, IR_XOR, type, bits, ir_binary(ir, IR_SHR, type, bits, top));

    ir_value position = ir_unary(ir, IR_HIGHEST_ONE, type, bits);

    if (!as_shift)
        return position;

    ir_value none = ir_binary(ir, IR_SHR, IR_S32, position, ir_u32(ir, 31));

    return ir_binary(ir, IR_OR, IR_U32, ir_binary(ir, IR_SUB, IR_U32, top, position), none);
}

ir_value ir_absolute_difference(struct ir_builder *ir, enum ir_type type, ir_value a, ir_value b)
{
    ir_value larger = ir_binary(ir, IR_MAX, type, a, b);

    return ir_binary(ir, IR_SUB, type, larger, ir_binary(ir, IR_MIN, type, a, b));
}

/* ---- The launch ---- */

ir_value ir_read_special(struct ir_builder *ir, enum ir_width width, enum ir_special_register which)
{
    return ir_compute(
        ir, IR_FORM(IR_SPECIAL, width == IR_WIDTH_64 ? IR_U64 : IR_U32, .special = {which}),
        IR_NO_VALUES);
}

ir_value ir_launch_value(struct ir_builder *ir, enum ir_width width, enum ir_launch_value which)
{
    return ir_constant(
        ir, (struct ir_constant){.kind = IR_LAUNCH_VALUE, .index = which, .width = width});
}

ir_value ir_whole_address(struct ir_builder *ir, ir_value base, int64_t offset)
{
    enum ir_type type = type_holding(ir, base);
    ir_value sum = ir_binary(ir, IR_ADD, type, base, ir_literal(ir, ir_width_of(ir, base), offset));

    return ir_resize(ir, IR_U64, type, sum);
}
