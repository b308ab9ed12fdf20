/* The rarer integer instructions. integer_vector.c has the common ones. */
#include "simulator/ops/lanewise.h"

static unsigned bits_of(const struct ir_instruction *instruction)
{
    return ir_types[instruction->type].bits;
}

/* ---- Bits ---- */

static uint64_t find_highest_one(const struct ir_instruction *instruction UNUSED,
                                 const struct lane *lane)
{
    return lane->a ? 63 - __builtin_clzll(lane->a) : -1;
}

/* The position of the c-th set bit of a, counting from bit b upwards, or downwards if c < 0. */
static uint64_t find_nth_one(const struct ir_instruction *instruction UNUSED,
                             const struct lane *lane)
{
    int64_t step = (int64_t)lane->c < 0 ? -1 : 1, remaining = (int64_t)lane->c * step;

    if (remaining == 0)
        return lane->b < 32 && (lane->a >> lane->b & 1) ? lane->b : UINT32_MAX;
    for (uint64_t position = lane->b; position < 32; position += step)
        if ((lane->a >> position & 1) && --remaining == 0)
            return position;
    return UINT32_MAX;
}

static uint64_t reverse_bits(const struct ir_instruction *instruction, const struct lane *lane)
{
    uint64_t bits = __builtin_bswap64(lane->a);

    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    return bits >> (64 - bits_of(instruction));
}

static uint64_t extract_field(const struct ir_instruction *instruction, const struct lane *lane)
{
    unsigned position = (uint8_t)lane->b, length = MIN((uint8_t)lane->c, 64);

    if (length == 0)
        return 0;
    if (ir_type_is_signed(instruction->type))
        return sign_extend((int64_t)lane->a >> MIN(position, 63), length);
    return position < 64 ? low_bits(lane->a >> position, length) : 0;
}

static uint64_t insert_field(const struct ir_instruction *instruction UNUSED,
                             const struct lane *lane)
{
    unsigned position = (uint8_t)lane->c, length = MIN((uint8_t)lane->d, 64);

    if (position >= 64)
        return lane->b;

    uint64_t field = low_bits(UINT64_MAX, length) << position;

    return (lane->b & ~field) | (lane->a << position & field);
}

/* ---- Sums and products ---- */

static uint64_t dot(const struct ir_instruction *instruction, const struct lane *lane)
{
    unsigned count = instruction->opcode == IR_DOT4 ? 4 : 2, a_bits = 32 / count;
    uint64_t sum = lane->c;

    for (unsigned i = 0; i < count; i++)
        sum += extend(lane->a >> a_bits * i, a_bits, ir_type_is_signed(instruction->type)) *
               extend(lane->b >> 8 * i, 8, ir_type_is_signed(instruction->source_type));
    return sum;
}

static int64_t combine(enum ir_opcode opcode, int64_t a, int64_t b)
{
    switch (opcode) {
    case IR_ADD:
        return a + b;
    case IR_SUB:
        return a - b;
    case IR_MIN:
        return MIN(a, b);
    default:
        return MAX(a, b);
    }
}

/* Of pairs of 16-bit numbers; and of words, where they saturate or are rectified. */
static uint64_t combine_elements(const struct ir_instruction *instruction, const struct lane *lane)
{
    unsigned bits = bits_of(instruction) / ir_type_elements(instruction->type);
    bool is_signed = ir_type_is_signed(instruction->type);
    uint64_t result = 0;

    for (unsigned shift = 0; shift < bits_of(instruction); shift += bits) {
        int64_t value = combine(instruction->opcode, extend(lane->a >> shift, bits, is_signed),
                                extend(lane->b >> shift, bits, is_signed));

        if (instruction->flags & IR_SATURATE)
            value = saturate(value, bits, is_signed);
        if (instruction->flags & IR_RELU)
            value = MAX(value, 0);
        result |= low_bits(value, bits) << shift;
    }
    return result;
}

lane_function *integer_function(const struct ir_instruction *instruction)
{
    if (ir_types[instruction->type].class > IR_SIGNED || bits_of(instruction) < 32 ||
        bits_of(instruction) > 64)
        return NULL;
    switch (instruction->opcode) {
    case IR_HIGHEST_ONE:
        return find_highest_one;
    case IR_NTH_ONE:
        return find_nth_one;
    case IR_REVERSE_BITS:
        return reverse_bits;
    case IR_EXTRACT_FIELD:
        return extract_field;
    case IR_INSERT_FIELD:
        return insert_field;
    case IR_DOT4:
    case IR_DOT2:
        return dot;
    case IR_ADD:
    case IR_SUB:
    case IR_MIN:
    case IR_MAX:
        return bits_of(instruction) == 32 ? combine_elements : NULL;
    default:
        return NULL;
    }
}
