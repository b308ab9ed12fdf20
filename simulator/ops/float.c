/*
 * Floating-point arithmetic in every format and rounding mode.
 *
 * Formats up to f32 are computed in double precision. Their products are exact there, and their
 * sums are rounded to odd, so the second rounding gives what a single one would. Quotients and
 * roots need no such care, since 53 bits are more than twice 24. An .approx instruction gets the
 * nearest result, which lies within the error that PTX allows but may differ from a GPU's.
 */
#include "simulator/ops/float_operands.h"

static double add_rounding_to_odd(double a, double b, enum ir_rounding rounding)
{
    double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    uint64_t bits = double_to_bits(sum);

    if (sum == 0 && rounding == IR_DOWNWARD)
        return -(-a - b); /* opposites cancel to -0 */
    if (!isfinite(sum) || error == 0)
        return sum;
    return double_from_bits((bits - ((error < 0) != (sum < 0))) | 1);
}

uint16_t half_add(uint16_t a, uint16_t b)
{
    const struct format *half = format_of(IR_F16);

    return format_encode(half, format_decode(half, a) + format_decode(half, b), IR_TO_NEAREST_EVEN);
}

uint16_t bfloat_add(uint16_t a, uint16_t b)
{
    const struct format *bfloat = format_of(IR_BF16);
    double sum =
        add_rounding_to_odd(format_decode(bfloat, a), format_decode(bfloat, b), IR_TO_NEAREST_EVEN);

    return format_encode(bfloat, sum, IR_TO_NEAREST_EVEN);
}

static double add(const struct ir_instruction *instruction, double a, double b)
{
    return instruction->type == IR_F64 ? a + b : add_rounding_to_odd(a, b, instruction->rounding);
}

/* -0 is less than +0, and a NaN loses to any number unless it is to be kept. */
static double extreme_of(const struct ir_instruction *instruction, double a, double b)
{
    if (isnan(a) || isnan(b))
        return instruction->flags & IR_KEEP_NAN ? NAN : isnan(a) ? b : a;

    bool a_is_less = a == b ? signbit(a) : a < b;

    return a_is_less == (instruction->opcode == IR_MIN) ? a : b;
}

static double extreme(const struct ir_instruction *instruction, double a, double b)
{
    if (!(instruction->flags & IR_XOR_SIGNS))
        return extreme_of(instruction, a, b);

    double size = extreme_of(instruction, fabs(a), fabs(b));

    return !signbit(a) == !signbit(b) ? size : -size;
}

static double operate(const struct ir_instruction *instruction, double a, double b, double c)
{
    switch (instruction->opcode) {
    case IR_ADD:
        return add(instruction, a, b);
    case IR_SUB:
        return add(instruction, a, -b);
    case IR_MUL:
        return a * b;
    case IR_MAD:
        return instruction->type == IR_F64 ? fma(a, b, c) : add(instruction, a * b, c);
    case IR_DIV:
        return a / b;
    case IR_RCP:
        return 1 / a;
    case IR_SQRT:
        return sqrt(a);
    case IR_RSQRT:
        return 1 / sqrt(a);
    case IR_EXP2:
        return exp2(a);
    case IR_LOG2:
        return log2(a);
    case IR_SIN:
        return sin(a);
    case IR_COS:
        return cos(a);
    case IR_TANH:
        return tanh(a);
    default:
        return extreme(instruction, a, b);
    }
}

static uint64_t compute_elements(const struct ir_instruction *instruction, const struct lane *lane)
{
    uint64_t result = 0;

    for (unsigned element = 0; element < ir_type_elements(instruction->type); element++) {
        double in[3] = {0};

        for (unsigned i = 0; i < instruction->source_count; i++)
            in[i] = float_read(instruction, instruction->type, lane->sources[i], element);
        result |= float_write(instruction, operate(instruction, in[0], in[1], in[2]), element);
    }
    return result;
}

/* Nothing is wider than f64, so the host does the rounding. */
static uint64_t compute_directed_double(const struct ir_instruction *instruction,
                                        const struct lane *lane)
{
    fesetround(host_rounding(instruction->rounding));

    uint64_t result = compute_elements(instruction, lane);

    fesetround(FE_TONEAREST);
    return result;
}

static uint64_t compute_upper_word(const struct ir_instruction *instruction,
                                   const struct lane *lane)
{
    const uint64_t upper = ~(uint64_t)UINT32_MAX;
    uint64_t source = isnan(double_from_bits(lane->a)) ? double_to_bits(NAN) : lane->a & upper;

    return compute_elements(instruction, &(struct lane){.a = source}) & upper;
}

/* These keep a NaN's bits. */
static uint64_t change_signs(const struct ir_instruction *instruction, const struct lane *lane)
{
    const struct format *format = format_of(instruction->type);
    unsigned bits = element_bits(instruction->type);
    uint64_t sign = format_sign(format), result = 0;

    for (unsigned i = 0; i < ir_type_elements(instruction->type); i++) {
        uint64_t element = low_bits(lane->a >> i * bits, bits);

        if (instruction->flags & IR_FLUSH)
            element = format_flush(format, element);
        result |= (instruction->opcode == IR_ABS ? element & ~sign : element ^ sign) << i * bits;
    }
    return result;
}

static bool relates(enum ir_opcode opcode, double a, double b)
{
    switch (opcode) {
    case IR_EQUAL:
        return a == b;
    case IR_LESS:
        return a < b;
    case IR_LESS_EQUAL:
        return a <= b;
    case IR_LESS_GREATER:
        return islessgreater(a, b);
    default:
        return isunordered(a, b);
    }
}

static uint64_t compare(const struct ir_instruction *instruction, const struct lane *lane)
{
    bool holds =
        relates(instruction->opcode, float_read(instruction, instruction->type, lane->a, 0),
                float_read(instruction, instruction->type, lane->b, 0));

    return instruction->flags & IR_NEGATED ? !holds : holds;
}

lane_function *float_function(const struct ir_instruction *instruction)
{
    enum ir_opcode opcode = instruction->opcode;

    if (!format_of(instruction->type))
        return NULL;
    if (opcode == IR_ABS || opcode == IR_NEG)
        return change_signs;
    if (opcode >= IR_EQUAL && opcode <= IR_UNORDERED)
        return compare;
    if (!(opcode >= IR_ADD && opcode <= IR_MAX) && !(opcode >= IR_RCP && opcode <= IR_TANH))
        return NULL;
    if (instruction->flags & IR_UPPER_WORD)
        return compute_upper_word;
    if (instruction->type == IR_F64 && instruction->rounding != IR_TO_NEAREST_EVEN)
        return compute_directed_double;
    return compute_elements;
}
