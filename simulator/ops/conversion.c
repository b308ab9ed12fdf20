/* Conversions between any two types. */
#include "simulator/ops/float_operands.h"

#define TF32_UNUSED_BITS 13
#define SCALE_BIAS 127
#define SCALE_NAN 255

static double round_to_whole(double value, enum ir_rounding rounding)
{
    static double (*const functions[])(double) = {
        [IR_TO_NEAREST_EVEN] = nearbyint,
        [IR_TOWARD_ZERO] = trunc,
        [IR_DOWNWARD] = floor,
        [IR_UPWARD] = ceil,
        [IR_TO_NEAREST_AWAY] = round,
    };

    return functions[rounding](value);
}

static __int128 integer_source(const struct ir_instruction *instruction, uint64_t bits)
{
    return ir_type_is_signed(instruction->source_type) ? (__int128)(int64_t)bits : (__int128)bits;
}

static uint64_t saturate_to(enum ir_type type, __int128 value)
{
    return saturate(value, ir_types[type].bits, ir_type_is_signed(type));
}

static uint64_t integer_to_integer(const struct ir_instruction *instruction,
                                   const struct lane *lane)
{

    return instruction->flags & IR_SATURATE
               ? saturate_to(instruction->type, integer_source(instruction, lane->a))
               : lane->a;
}

static uint64_t integer_to_float(const struct ir_instruction *instruction, const struct lane *lane)
{

    __int128 value = integer_source(instruction, lane->a);

    if (instruction->flags & IR_SATURATE)
        value = value > 0;
    return format_round(format_of(instruction->type), value < 0, value < 0 ? -value : value, 0,
                        instruction->rounding);
}

static uint64_t float_to_integer(const struct ir_instruction *instruction, const struct lane *lane)
{

    unsigned bits = ir_types[instruction->type].bits;
    double value = round_to_whole(float_read(instruction, instruction->source_type, lane->a, 0),
                                  instruction->rounding);

    if (isnan(value))
        return bits == 64 || instruction->source_type == IR_F64 ? 1ULL << (bits - 1) : 0;
    if (fabs(value) < 0x1p63)
        return saturate_to(instruction->type, (int64_t)value);
    return saturate_to(instruction->type, (__int128)MAX(MIN(value, 0x1p64), -0x1p64));
}

/* With two sources, the first goes to the upper element. */
static double source_element(const struct ir_instruction *instruction, const struct lane *lane,
                             unsigned element)
{
    if (instruction->opcode == IR_CONVERT_PAIR)
        return float_read(instruction, instruction->source_type, lane->sources[1 - element], 0);
    return float_read(instruction, instruction->source_type, lane->a, element);
}

static uint64_t float_to_float(const struct ir_instruction *instruction, const struct lane *lane)
{

    uint64_t result = 0;

    for (unsigned i = 0; i < ir_type_elements(instruction->type); i++) {
        double value = source_element(instruction, lane, i);

        if (instruction->flags & IR_TO_WHOLE)
            value = round_to_whole(value, instruction->rounding);
        result |= float_write(instruction, value, i);
    }
    return instruction->type == IR_TF32 ? result << TF32_UNUSED_BITS : result;
}

/* A ue8m0 scale is a bare exponent: no sign, no zero and no infinity. */
static uint64_t float_to_scales(const struct ir_instruction *instruction, const struct lane *lane)
{

    uint64_t result = 0;

    for (unsigned i = 0; i < 2; i++) {
        double value = fabs(source_element(instruction, lane, i));
        int exponent = SCALE_NAN;

        if (!isnan(value)) {
            double fraction = frexp(MAX(MIN(value, 0x1p128), 0x1p-127), &exponent);

            exponent += SCALE_BIAS - 1 + (instruction->rounding == IR_UPWARD && fraction > 0.5);
            exponent = MIN(exponent, instruction->flags & IR_FINITE ? SCALE_NAN - 1 : SCALE_NAN);
        }
        result |= (uint64_t)exponent << 8 * i;
    }
    return result;
}

static uint64_t scales_to_float(const struct ir_instruction *instruction, const struct lane *lane)
{

    uint64_t result = 0;

    for (unsigned i = 0; i < 2; i++) {
        int exponent = (uint8_t)(lane->a >> 8 * i);

        result |= float_write(instruction,
                              exponent == SCALE_NAN ? NAN : ldexp(1, exponent - SCALE_BIAS), i);
    }
    return result;
}

static uint64_t pack_integers(const struct ir_instruction *instruction, const struct lane *lane)
{

    unsigned bits = ir_types[instruction->type].bits;
    uint64_t upper = lane->c;

    upper = upper << bits | low_bits(saturate_to(instruction->type, (int64_t)lane->a), bits);
    return upper << bits | low_bits(saturate_to(instruction->type, (int64_t)lane->b), bits);
}

static bool is_integer(enum ir_type type)
{
    return ir_types[type].class <= IR_SIGNED && ir_type_elements(type) == 1 &&
           ir_types[type].bits <= 64;
}

static lane_function *converter_for(enum ir_type to, enum ir_type from)
{
    bool scalars = ir_type_elements(to) == 1 && ir_type_elements(from) == 1;

    if (is_integer(from))
        return is_integer(to)             ? integer_to_integer
               : format_of(to) && scalars ? integer_to_float
                                          : NULL;
    if (from == IR_UE8M0X2)
        return to == IR_BF16X2 ? scales_to_float : NULL;
    if (!format_of(from) || from == IR_TF32 || ir_type_elements(from) > ir_type_elements(to))
        return NULL;
    if (to == IR_UE8M0X2)
        return float_to_scales;
    return is_integer(to) ? float_to_integer : format_of(to) ? float_to_float : NULL;
}

lane_function *conversion_function(const struct ir_instruction *instruction)
{
    enum ir_type to = instruction->type;

    if (instruction->opcode == IR_PACK_INTEGERS)
        return is_integer(to) && ir_types[to].bits <= 16 ? pack_integers : NULL;
    if (instruction->opcode == IR_CONVERT || instruction->opcode == IR_CONVERT_PAIR)
        return converter_for(to, instruction->source_type);
    return NULL;
}
