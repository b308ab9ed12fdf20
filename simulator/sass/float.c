/* Arithmetic and comparisons of floats, doubles and pairs of halves. */
#include <math.h>

#include "simulator/sass/lowering.h"

static const struct arithmetic {
    enum ir_opcode opcode;
    enum ir_type type;
} arithmetic[ISA_OPCODE_COUNT] = {
    [OP_FADD] = {IR_ADD, IR_F32},  [OP_FMUL] = {IR_MUL, IR_F32},  [OP_FFMA] = {IR_MAD, IR_F32},
    [OP_FADD2] = {IR_ADD, IR_F32}, [OP_FMUL2] = {IR_MUL, IR_F32}, [OP_FFMA2] = {IR_MAD, IR_F32},
    [OP_DADD] = {IR_ADD, IR_F64},  [OP_DMUL] = {IR_MUL, IR_F64},  [OP_DFMA] = {IR_MAD, IR_F64},
    [OP_FHADD] = {IR_ADD, IR_F32}, [OP_FHFMA] = {IR_MAD, IR_F32}, [OP_HADD2] = {IR_ADD},
    [OP_HMUL2] = {IR_MUL},         [OP_HFMA2] = {IR_MAD},
};

static struct ir_instruction form_in_hand(struct sass *sass)
{
    const struct arithmetic *row = &arithmetic[sass->instruction.opcode];

    return (struct ir_instruction){row->opcode, row->type, .rounding = sass_rounding(sass),
                                   .flags = sass_flags(sass)};
}

static unsigned source_count_of(const struct ir_instruction *form)
{
    return form->opcode == IR_MAD ? 3 : 2;
}

static ir_value float_literal(struct sass *sass, float value)
{
    return ir_u32(sass->ir, float_to_bits(value));
}

static ir_value widen(struct sass *sass, enum ir_type type, ir_value half)
{
    return ir_compute(sass->ir, IR_FORM(IR_CONVERT, IR_F32, type), IR_VALUES(half));
}

/* ---- Floats and doubles ---- */

/* FMUL may scale its first source by a power of two. */
static ir_value scale(struct sass *sass, ir_value value)
{
    static const struct {
        enum isa_modifier modifier;
        float factor;
    } scales[] = {{MOD_D8, 0.125F}, {MOD_D4, 0.25F}, {MOD_D2, 0.5F},
                  {MOD_M2, 2},      {MOD_M4, 4},     {MOD_M8, 8}};

    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (take(sass, scales[i].modifier))
            return ir_binary(sass->ir, IR_MUL, IR_F32, value,
                             float_literal(sass, scales[i].factor));
    return value;
}

void sass_float_arithmetic(struct sass *sass)
{
    struct ir_instruction form = form_in_hand(sass);
    unsigned count = source_count_of(&form);
    ir_value sources[3];

    if (form.opcode == IR_ADD && sass->operands[2].negate) {
        form.opcode = IR_SUB;
        sass->instruction.operands[2].negate = false;
    }
    for (unsigned i = 0; i < count; i++) {
        /* In FHADD and FHFMA, all sources but the last are halves. */
        if (sass->instruction.source_type != MOD_NONE && i + 1 < count) {
            enum ir_type half = sass_type(sass, sass->instruction.source_type);

            sources[i] = widen(sass, half, get_source(sass, 1 + i, half));
        } else {
            sources[i] = get_source(sass, 1 + i, form.type);
        }
    }
    if (form.opcode == IR_MUL)
        sources[0] = scale(sass, sources[0]);
    put(sass, 0, ir_compute(sass->ir, &form, (struct ir_values){sources, count}));
}

static ir_value element_of_pair(struct sass *sass, unsigned position, unsigned element)
{
    const struct isa_operand *operand = &sass->operands[position];
    unsigned word = operand->selector == ISA_LO_HI ? 1 - element : element;
    bool is_single = operand->selector == ISA_F32 || operand->kind == ISA_IMMEDIATE;
    ir_value value = get_word(sass, position, is_single ? 0 : word);

    if (operand->absolute)
        value = ir_unary(sass->ir, IR_ABS, IR_F32, value);
    return operand->negate ? ir_negate(sass->ir, IR_F32, value) : value;
}

void sass_float_pairs(struct sass *sass)
{
    struct ir_instruction form = form_in_hand(sass);
    unsigned count = source_count_of(&form);
    ir_value results[2], sources[3];

    for (unsigned element = 0; element < 2; element++) {
        for (unsigned i = 0; i < count; i++)
            sources[i] = element_of_pair(sass, 1 + i, element);
        results[element] = ir_compute(sass->ir, &form, (struct ir_values){sources, count});
    }
    put(sass, 0, ir_pack_words(sass->ir, results[0], results[1]));
}

/* Of the sources, which a predicate follows: the least where it holds, and else the greatest. */
static void put_extreme(struct sass *sass, enum ir_type type, unsigned count)
{
    struct ir_builder *ir = sass->ir;
    uint32_t flags = sass_flags(sass);

    /* The signs that .XORSIGN multiplies are those before the absolute values are taken. */
    for (unsigned position = 1; flags & IR_XOR_SIGNS && position <= count; position++) {
        require(sass, sass->operands[position].absolute ||
                          sass->operands[position].kind == ISA_IMMEDIATE);
        sass->instruction.operands[position].absolute = false;
    }

    ir_value takes_least = get_predicate(sass, 1 + count), best = get_source(sass, 1, type);

    for (unsigned position = 2; position <= count; position++) {
        ir_value other = get_source(sass, position, type);
        ir_value least =
            ir_compute(ir, IR_FORM(IR_MIN, type, .flags = flags), IR_VALUES(best, other));

        best = ir_select(
            ir, takes_least, least,
            ir_compute(ir, IR_FORM(IR_MAX, type, .flags = flags), IR_VALUES(best, other)));
    }
    put(sass, 0, best);
}

void sass_float_extreme(struct sass *sass)
{
    put_extreme(sass, IR_F32, sass->instruction.opcode == OP_FMNMX3 ? 3 : 2);
}

void sass_select_float(struct sass *sass)
{
    ir_value a = get_source(sass, 1, IR_F32), b = get_source(sass, 2, IR_F32);
    ir_value chosen = ir_select(sass->ir, get_predicate(sass, 3), a, b);

    if (take(sass, MOD_FTZ))
        chosen = ir_compute(sass->ir, IR_FORM(IR_CONVERT, IR_F32, IR_F32, .flags = IR_FLUSH),
                            IR_VALUES(chosen));
    put(sass, 0, chosen);
}

static ir_value compare_sources(struct sass *sass, unsigned first, enum ir_type type)
{
    ir_value a = get_source(sass, first, type), b = get_source(sass, first + 1, type);

    return ir_compare(sass->ir, sass_relation(sass), type, sass_flags(sass), a, b);
}

void sass_set_float(struct sass *sass)
{
    ir_value truth = sass_combine(sass, compare_sources(sass, 1, IR_F32), 3);

    take(sass, MOD_BF);
    put(sass, 0, ir_select(sass->ir, truth, float_literal(sass, 1), float_literal(sass, 0)));
}

/* DSETP.MIN and .MAX tell whether to choose the first source, and whether both are NaNs. */
static void compare_for_extreme(struct sass *sass, enum ir_opcode opcode)
{
    struct ir_builder *ir = sass->ir;
    ir_value a = get_source(sass, 2, IR_F64), b = get_source(sass, 3, IR_F64);
    ir_value best = ir_binary(ir, opcode, IR_F64, a, b);
    ir_value is_first = ir_compare(ir, IR_IS_EQUAL, IR_U64, 0, best, a);

    sass_put_comparison(sass, is_first, ir_compare(ir, IR_IS_UNORDERED, IR_F64, 0, best, best));
}

void sass_compare_floats(struct sass *sass)
{
    unsigned comparison = sass->instruction.comparison;
    enum ir_type type = sass->instruction.opcode == OP_DSETP ? IR_F64 : IR_F32;

    if (comparison == MOD_MIN || comparison == MOD_MAX)
        compare_for_extreme(sass, comparison == MOD_MIN ? IR_MIN : IR_MAX);
    else
        sass_put_comparison(sass, compare_sources(sass, 2, type), IR_NONE);
}

void sass_check_division(struct sass *sass)
{
    ir_value a = get_source(sass, 1, IR_F32), b = get_source(sass, 2, IR_F32);

    put(sass, 0, ir_binary(sass->ir, IR_DIVISION_IS_EXTREME, IR_F32, a, b));
}

/* ---- MUFU. Results are the nearest, which a GPU's need not be. ---- */

static ir_value radians_of_turns(struct sass *sass, ir_value turns)
{
    struct ir_builder *ir = sass->ir;
    ir_value whole =
        ir_compute(ir, IR_FORM(IR_CONVERT, IR_F32, IR_F32, .flags = IR_TO_WHOLE), IR_VALUES(turns));

    return ir_binary(ir, IR_MUL, IR_F32, ir_binary(ir, IR_SUB, IR_F32, turns, whole),
                     float_literal(sass, 2 * M_PI));
}

/* The operand and the result are the upper words of doubles. */
static ir_value function_of_upper_word(struct sass *sass, enum ir_opcode opcode)
{
    struct ir_builder *ir = sass->ir;
    ir_value source = ir_pack_words(ir, ir_u32(ir, 0), get_source(sass, 1, IR_F32));

    return ir_high_word(ir,
                        ir_compute(ir, IR_FORM(opcode, IR_F64, .flags = IR_FLUSH | IR_UPPER_WORD),
                                   IR_VALUES(source)));
}

void sass_function(struct sass *sass)
{
    static const enum ir_opcode functions[ISA_MODIFIER_COUNT] = {
        [MOD_COS] = IR_COS,    [MOD_SIN] = IR_SIN,     [MOD_EX2] = IR_EXP2,  [MOD_LG2] = IR_LOG2,
        [MOD_RCP] = IR_RCP,    [MOD_RSQ] = IR_RSQRT,   [MOD_SQRT] = IR_SQRT, [MOD_TANH] = IR_TANH,
        [MOD_RCP64H] = IR_RCP, [MOD_RSQ64H] = IR_RSQRT};
    unsigned operation = sass->instruction.operation;
    enum ir_opcode opcode = functions[operation];
    enum ir_type type = sass_type(sass, sass->instruction.type);

    require(sass, opcode != IR_NOP);
    if (operation == MOD_RCP64H || operation == MOD_RSQ64H) {
        put(sass, 0, function_of_upper_word(sass, opcode));
        return;
    }

    ir_value source = get_source(sass, 1, type);
    bool keeps_subnormals = opcode == IR_TANH || type == IR_F16 || type == IR_F16X2;

    if (opcode == IR_SIN || opcode == IR_COS)
        source = radians_of_turns(sass, source);
    put(sass, 0,
        ir_compute(sass->ir, IR_FORM(opcode, type, .flags = keeps_subnormals ? 0 : IR_FLUSH),
                   IR_VALUES(source)));
}

/* ---- Pairs of halves ---- */

static bool is_minus_zero(const struct sass *sass, unsigned position)
{
    return is_unused(sass, position) && sass->operands[position].negate;
}

/* With the type F32 the lower halves are widened first. Adding -0 is how one is converted. */
static ir_value compute_as_floats(struct sass *sass, struct ir_instruction form)
{
    unsigned count = source_count_of(&form);
    ir_value sources[3];

    for (unsigned i = 0; i < count; i++) {
        if (sass->operands[1 + i].selector == ISA_H0_H0)
            sass->instruction.operands[1 + i].selector = ISA_WHOLE;
        sources[i] = widen(sass, IR_F16, get_source(sass, 1 + i, IR_F16));
    }
    if (form.opcode == IR_ADD && !form.flags && (is_minus_zero(sass, 1) || is_minus_zero(sass, 2)))
        return sources[is_minus_zero(sass, 1) ? 1 : 0];
    return ir_compute(sass->ir, &form, (struct ir_values){sources, count});
}

void sass_half_arithmetic(struct sass *sass)
{
    struct ir_instruction form = form_in_hand(sass);
    unsigned count = source_count_of(&form);
    ir_value sources[3];

    form.type = sass_type(sass, sass->instruction.type);
    take(sass, MOD_MMA); /* which only names the pipe */
    require(sass, is_unused(sass, 4));
    if (form.type == IR_F32) {
        put(sass, 0, compute_as_floats(sass, form));
        return;
    }
    for (unsigned i = 0; i < count; i++)
        sources[i] = get_source(sass, 1 + i, form.type);
    /* -0 * 0 + c is how compilers load any 32 bits through another pipe. */
    if (form.opcode == IR_MAD && !form.flags && is_minus_zero(sass, 1) && is_unused(sass, 2) &&
        !sass->operands[2].negate && sass->operands[3].kind == ISA_IMMEDIATE)
        put(sass, 0, sources[2]);
    else
        put(sass, 0, ir_compute(sass->ir, &form, (struct ir_values){sources, count}));
}

void sass_half_extreme(struct sass *sass)
{
    put_extreme(sass, sass_type(sass, sass->instruction.type),
                sass->instruction.opcode == OP_VHMNMX ? 3 : 2);
}

static void compare_each_half(struct sass *sass, unsigned first, ir_value truths[2])
{
    struct ir_builder *ir = sass->ir;
    enum ir_type pair = sass_type(sass, sass->instruction.type);
    ir_value a = get_source(sass, first, pair), b = get_source(sass, first + 1, pair);
    uint32_t flags = sass_flags(sass);

    for (unsigned i = 0; i < 2; i++)
        truths[i] = ir_compare(ir, sass_relation(sass), pair == IR_F16X2 ? IR_F16 : IR_BF16, flags,
                               ir_shift_right(ir, a, 16 * i), ir_shift_right(ir, b, 16 * i));
}

void sass_set_halves(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    uint32_t one = sass->instruction.type == MOD_BF16_V2 ? 0x3f80 : 0x3c00;
    ir_value truth = ir_u32(ir, take(sass, MOD_BF) ? one : UINT16_MAX), halves[2];

    compare_each_half(sass, 1, halves);
    for (unsigned i = 0; i < 2; i++)
        halves[i] = ir_select(ir, sass_combine(sass, halves[i], 3), truth, ir_u32(ir, 0));
    put(sass, 0, ir_pack_halves(ir, halves[0], halves[1]));
}

void sass_compare_halves(struct sass *sass)
{
    ir_value truths[2];

    compare_each_half(sass, 2, truths);
    if (take(sass, MOD_H_AND))
        sass_put_comparison(sass, ir_binary(sass->ir, IR_AND, IR_PRED, truths[0], truths[1]),
                            IR_NONE);
    else
        sass_put_comparison(sass, truths[0], truths[1]);
}
