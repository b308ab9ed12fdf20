/* How a floating-point instruction reads its sources and finishes its result. */
#pragma once

#include <fenv.h>
#include <math.h>

#include "simulator/ops/lanewise.h"

/* For fesetround. */
static inline int host_rounding(enum ir_rounding rounding)
{
    static const int modes[] = {[IR_TO_NEAREST_EVEN] = FE_TONEAREST,
                                [IR_TOWARD_ZERO] = FE_TOWARDZERO,
                                [IR_DOWNWARD] = FE_DOWNWARD,
                                [IR_UPWARD] = FE_UPWARD,
                                [IR_TO_NEAREST_AWAY] = FE_TONEAREST};

    return modes[rounding];
}

/* A conversion flushes only its single-precision side. */
static inline bool flushes(const struct ir_instruction *instruction, enum ir_type type)
{
    bool converts = instruction->opcode == IR_CONVERT || instruction->opcode == IR_CONVERT_PAIR;

    return instruction->flags & IR_FLUSH && (!converts || type == IR_F32);
}

static inline unsigned element_bits(enum ir_type type)
{
    return ir_types[type].bits / ir_type_elements(type);
}

static inline double float_read(const struct ir_instruction *instruction, enum ir_type type,
                                uint64_t bits, unsigned element)
{
    const struct format *format = format_of(type);

    bits >>= element * element_bits(type);
    return format_decode(format, flushes(instruction, type) ? format_flush(format, bits) : bits);
}

/* The result's bits, in the place of its element. */
static inline uint64_t float_write(const struct ir_instruction *instruction, double value,
                                   unsigned element)
{
    const struct format *format = format_of(instruction->type);

    if (instruction->flags & IR_SATURATE)
        value = value > 0 ? MIN(value, 1) : 0;
    if (instruction->flags & IR_RELU && value <= 0)
        value = 0;

    uint64_t bits = format_encode(format, value, instruction->rounding);

    if (instruction->flags & IR_FINITE)
        bits = format_make_finite(format, bits);
    if (flushes(instruction, instruction->type))
        bits = format_flush(format, bits);
    return bits << element * element_bits(instruction->type);
}
