/* Moves, and the arithmetic and comparisons of integers. */
#include "simulator/sass/lowering.h"

static enum ir_type type_in_hand(struct sass *sass)
{
    return sass_type(sass, sass->instruction.type);
}

void sass_move(struct sass *sass)
{
    require(sass, sass->operands[2].value == 0xf);
    put(sass, 0, get_bits(sass, 1, type_in_hand(sass)));
}

void sass_select(struct sass *sass)
{
    ir_value a = get_bits(sass, 1, type_in_hand(sass)), b = get_bits(sass, 2, type_in_hand(sass));

    put(sass, 0, ir_select(sass->ir, get_predicate(sass, 3), a, b));
}

/* ---- Sums ---- */

/* A negated term adds its complement and one, which shows in the carry. */
struct sum {
    enum ir_type type;
    struct term {
        ir_value value;
        bool is_negated;
    } terms[3];
    ir_value carries[2];
    unsigned term_count, carry_count;
};

static bool is_zero(const struct sass *sass, ir_value value)
{
    uint64_t bits;

    return ir_is_literal(sass->ir->function, value, &bits) && !bits;
}

/* Takes the sign, or under .X the complement, from the operand at a position. */
static void add_term(struct sass *sass, struct sum *sum, ir_value value, unsigned position)
{
    const struct isa_operand *operand = &sass->operands[position];

    if (operand->complement)
        value = ir_not(sass->ir, value);
    if (operand->negate || !is_zero(sass, value))
        sum->terms[sum->term_count++] = (struct term){value, operand->negate};
}

static void add_source(struct sass *sass, struct sum *sum, unsigned position)
{
    add_term(sass, sum, get_bits(sass, position, sum->type), position);
}

static void add_carry(struct sass *sass, struct sum *sum, unsigned position)
{
    ir_value carry = get_predicate(sass, position);

    take(sass, MOD_X);
    if (!is_zero(sass, carry))
        sum->carries[sum->carry_count++] = carry;
}

static ir_value one_if(struct ir_builder *ir, enum ir_width width, ir_value condition)
{
    return ir_select(ir, condition, ir_literal(ir, width, 1), ir_literal(ir, width, 0));
}

static ir_value total_of(struct ir_builder *ir, const struct sum *sum)
{
    enum ir_width width = ir_type_width(sum->type);
    ir_value added[5], total;
    unsigned count = 0;

    for (unsigned i = 0; i < sum->term_count; i++)
        if (!sum->terms[i].is_negated)
            added[count++] = sum->terms[i].value;
    for (unsigned i = 0; i < sum->carry_count; i++)
        added[count++] = one_if(ir, width, sum->carries[i]);
    for (; count >= 3; count -= 2)
        added[count - 3] =
            ir_operation(ir, IR_ADD3, sum->type, (struct ir_values){added + count - 3, 3});
    total = count ? added[0] : ir_literal(ir, width, 0);
    if (count == 2)
        total = ir_binary(ir, IR_ADD, sum->type, total, added[1]);
    for (unsigned i = 0; i < sum->term_count; i++)
        if (sum->terms[i].is_negated)
            total = ir_binary(ir, IR_SUB, sum->type, total, sum->terms[i].value);
    return total;
}

/* Gives the total, and whether it carries at least once and twice. */
static ir_value total_with_carries(struct sass *sass, const struct sum *sum, ir_value carries[2])
{
    struct ir_builder *ir = sass->ir;
    ir_value zero = ir_literal(ir, ir_type_width(sum->type), 0);
    ir_value terms[3] = {zero, zero, zero}, ones[5] = {ir_truth(ir, false)};
    unsigned one_count = 0;

    for (unsigned i = 0; i < sum->term_count; i++) {
        terms[i] = sum->terms[i].is_negated ? ir_not(ir, sum->terms[i].value) : sum->terms[i].value;
        if (sum->terms[i].is_negated)
            ones[one_count++] = ir_truth(ir, true);
    }
    for (unsigned i = 0; i < sum->carry_count; i++)
        ones[one_count++] = sum->carries[i];

    ir_value total =
        ir_operation(ir, IR_ADD_CARRY, sum->type, IR_VALUES(terms[0], terms[1], ones[0]));

    carries[0] = ir_second_result(total);
    carries[1] = ir_truth(ir, false);
    for (unsigned i = 1; i < one_count || (i == 1 && sum->term_count == 3); i++) {
        total = ir_operation(ir, IR_ADD_CARRY, sum->type,
                             IR_VALUES(total, i == 1 ? terms[2] : zero,
                                       i < one_count ? ones[i] : ir_truth(ir, false)));
        carries[1] = ir_binary(ir, IR_OR, IR_PRED, carries[1],
                               ir_binary(ir, IR_AND, IR_PRED, carries[0], ir_second_result(total)));
        carries[0] = ir_binary(ir, IR_OR, IR_PRED, carries[0], ir_second_result(total));
    }
    return total;
}

/* The result is operand 0, and `carry_count` carries follow it. */
static void put_sum(struct sass *sass, const struct sum *sum, unsigned carry_count, bool takes_high)
{
    bool wants_carries = !is_unused(sass, 1) || (carry_count == 2 && !is_unused(sass, 2));
    ir_value carries[2];
    ir_value total =
        wants_carries ? total_with_carries(sass, sum, carries) : total_of(sass->ir, sum);

    put(sass, 0, takes_high ? ir_high_word(sass->ir, total) : total);
    for (unsigned position = 1, next = 0; wants_carries && position <= carry_count; position++)
        if (!is_unused(sass, position))
            put(sass, position, carries[next++]);
}

void sass_add3(struct sass *sass)
{
    struct sum sum = {type_in_hand(sass)};

    for (unsigned position = 3; position <= 5; position++)
        add_source(sass, &sum, position);
    add_carry(sass, &sum, 6);
    add_carry(sass, &sum, 7);
    put_sum(sass, &sum, 2, false);
}

void sass_add(struct sass *sass)
{
    struct sum sum = {type_in_hand(sass)};

    add_source(sass, &sum, 2);
    add_source(sass, &sum, 3);
    add_carry(sass, &sum, 4);
    put_sum(sass, &sum, 1, false);
}

/* Compilers also move, shift and add with this, to spread the work over the pipes. */
static ir_value low_product(struct sass *sass, ir_value a, ir_value b)
{
    if (is_zero(sass, a) || is_zero(sass, b))
        return ir_u32(sass->ir, 0);
    return ir_binary(sass->ir, IR_MUL, IR_U32, a, b);
}

void sass_multiply_add(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    bool takes_high = take(sass, MOD_HI), is_wide = take(sass, MOD_WIDE) || takes_high;
    struct sum sum = {is_wide ? IR_U64 : IR_U32};
    ir_value a = get_word(sass, 2, 0), b = get_word(sass, 3, 0);
    uint64_t factor;

    add_source(sass, &sum, 4);
    if (takes_high && !sum.term_count && is_unused(sass, 1) &&
        !isa_has(&sass->instruction, MOD_X)) {
        put(sass, 0, ir_binary(ir, IR_MUL_HIGH, type_in_hand(sass), a, b));
        return;
    }
    if (!is_wide)
        add_term(sass, &sum, low_product(sass, a, b), 2);
    else if (ir_is_literal(ir->function, b, &factor) && factor == 1)
        add_term(sass, &sum, ir_resize(ir, IR_U64, type_in_hand(sass), a), 2);
    else
        add_term(sass, &sum, ir_binary(ir, IR_MUL_WIDE, type_in_hand(sass), a, b), 2);
    add_carry(sass, &sum, 5);
    put_sum(sass, &sum, 1, takes_high);
}

/* LEA. The sign of its first source applies after the shift. */
void sass_scale_and_add(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    struct sum sum = {IR_U32};
    ir_value low = get_word(sass, 2, 0), scaled;
    uint32_t shift = sass->operands[5].value;

    if (!take(sass, MOD_HI))
        scaled = ir_binary(ir, IR_SHL, IR_U32, low, ir_u32(ir, shift));
    else if (take(sass, MOD_SX32))
        scaled = ir_binary(ir, IR_SHR, IR_S32, low, ir_u32(ir, 32 - shift));
    else
        scaled = ir_compute(ir, IR_FORM(IR_FUNNEL_LEFT),
                            IR_VALUES(low, get_word(sass, 4, 0), ir_u32(ir, shift)));
    add_term(sass, &sum, scaled, 2);
    add_source(sass, &sum, 3);
    add_carry(sass, &sum, 6);
    put_sum(sass, &sum, 1, false);
}

/* ---- Bytes and half-words ---- */

static bool is_bytewise(const struct sass *sass)
{
    return sass->instruction.type == MOD_U8X4 || sass->instruction.type == MOD_S8X4;
}

static struct ir_video *bytewise(struct sass *sass, enum ir_video_operation operation,
                                 bool is_signed)
{
    struct ir_video *video = ir_new(sass->ir, struct ir_video, 1);

    *video = (struct ir_video){operation, .is_parallel = true};
    video->result = video->a = (struct ir_selection){8, 4, {0, 1, 2, 3}, is_signed};
    video->b = (struct ir_selection){8, 4, {4, 5, 6, 7}, is_signed};
    return video;
}

/* Of two words, or of each of their elements. */
static ir_value elementwise(struct sass *sass, enum ir_opcode opcode, uint32_t flags, ir_value a,
                            ir_value b)
{
    static const enum ir_video_operation operations[] = {[IR_ADD] = IR_VIDEO_ADD,
                                                         [IR_SUB] = IR_VIDEO_SUBTRACT,
                                                         [IR_MIN] = IR_VIDEO_MINIMUM,
                                                         [IR_MAX] = IR_VIDEO_MAXIMUM};
    struct ir_builder *ir = sass->ir;

    if (!is_bytewise(sass) && !flags)
        return ir_binary(ir, opcode, type_in_hand(sass), a, b);
    if (!is_bytewise(sass))
        return ir_compute(ir, IR_FORM(opcode, type_in_hand(sass), .flags = flags), IR_VALUES(a, b));

    struct ir_video *video = bytewise(sass, operations[opcode], sass->instruction.type == MOD_S8X4);

    require(sass, !(flags & IR_RELU));
    video->saturates = flags & IR_SATURATE;
    return ir_compute(ir, IR_FORM(IR_VIDEO, .video = video), IR_VALUES(a, b, ir_u32(ir, 0)));
}

/* Of operands 1 and 2, either of which may be negated. */
static ir_value sum_of_elements(struct sass *sass, uint32_t flags)
{
    ir_value a = get_word(sass, 1, 0), b = get_word(sass, 2, 0);

    require(sass, !sass->operands[1].negate || !sass->operands[2].negate);
    if (sass->operands[1].negate)
        return elementwise(sass, IR_SUB, flags, b, a);
    return elementwise(sass, sass->operands[2].negate ? IR_SUB : IR_ADD, flags, a, b);
}

void sass_add_elements(struct sass *sass)
{
    put(sass, 0, sum_of_elements(sass, take(sass, MOD_ISAT) ? IR_SATURATE : 0));
}

/* The least where the predicate holds, and else the greatest. */
static ir_value extreme(struct sass *sass, ir_value takes_least, uint32_t flags, ir_value a,
                        ir_value b)
{
    ir_value least = elementwise(sass, IR_MIN, flags, a, b);

    return ir_select(sass->ir, takes_least, least, elementwise(sass, IR_MAX, flags, a, b));
}

void sass_integer_extreme(struct sass *sass)
{
    enum isa_opcode opcode = sass->instruction.opcode;
    enum ir_type type = is_bytewise(sass) ? IR_U32 : type_in_hand(sass);
    unsigned last = opcode == OP_IMNMX ? 2 : 3;
    ir_value takes_least = get_predicate(sass, last + 1);
    ir_value best = opcode == OP_VIADDMNMX ? sum_of_elements(sass, 0) : get_bits(sass, 1, type);

    if (opcode == OP_VIMNMX3)
        best = extreme(sass, takes_least, 0, best, get_bits(sass, 2, type));
    put(sass, 0, extreme(sass, takes_least, sass_flags(sass), best, get_bits(sass, last, type)));
}

void sass_absolute(struct sass *sass)
{
    put(sass, 0, ir_unary(sass->ir, IR_ABS, IR_S32, get_word(sass, 1, 0)));
}

void sass_absolute_difference(struct sass *sass)
{
    ir_value a = get_word(sass, 2, 0), b = get_word(sass, 3, 0);
    ir_value difference = ir_absolute_difference(sass->ir, type_in_hand(sass), a, b);

    require(sass, is_unused(sass, 1));
    put(sass, 0, ir_binary(sass->ir, IR_ADD, IR_U32, difference, get_word(sass, 4, 0)));
}

void sass_byte_differences(struct sass *sass)
{
    struct ir_video *video = bytewise(sass, IR_VIDEO_DIFFERENCE, sass->instruction.type == MOD_S8);
    ir_value a = get_word(sass, 2, 0), b = get_word(sass, 3, 0), c = get_word(sass, 4, 0);

    require(sass, is_unused(sass, 1));
    video->then = take(sass, MOD_ACC) ? IR_THEN_ADD : IR_THEN_MERGE;
    put(sass, 0, ir_compute(sass->ir, IR_FORM(IR_VIDEO, .video = video), IR_VALUES(a, b, c)));
}

void sass_dot_product(struct sass *sass)
{
    const struct isa_instruction *instruction = &sass->instruction;
    bool a_is_signed = ir_type_is_signed(sass_type(sass, instruction->source_type));
    ir_value a = get_word(sass, 1, 0), b = get_word(sass, 2, 0), c = get_source(sass, 3, IR_U32);

    take(sass, MOD_LO);
    if (take(sass, MOD_HI))
        b = ir_shift_right(sass->ir, b, 16);
    put(sass, 0,
        ir_compute(sass->ir,
                   IR_FORM(instruction->operation == MOD_DP4A ? IR_DOT4 : IR_DOT2,
                           ir_integer_type(32, a_is_signed),
                           ir_integer_type(32, instruction->source_type2 == MOD_S8)),
                   IR_VALUES(a, b, c)));
}

/* ---- Comparisons ---- */

/* Under .EX the sources are upper words, and the lower ones decide where they are equal. */
void sass_compare_integers(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    enum ir_type type = type_in_hand(sass);
    ir_value a = get_bits(sass, 2, type), b = get_bits(sass, 3, type);
    ir_value truth = ir_compare(ir, sass_relation(sass), type, 0, a, b);

    if (take(sass, MOD_EX))
        truth = ir_select(ir, ir_compare(ir, IR_IS_EQUAL, type, 0, a, b), get_predicate(sass, 5),
                          truth);
    sass_put_comparison(sass, truth, IR_NONE);
}
