#include "simulator/ops/formats.h"

#include <math.h>

#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_BIAS 1023

static const struct format formats[IR_TYPE_COUNT] = {
    [IR_F64] = {11, DOUBLE_FRACTION_BITS},
    [IR_F32] = {8, 23},
    [IR_F32X2] = {8, 23},
    [IR_TF32] = {8, 10},
    [IR_F16] = {5, 10},
    [IR_F16X2] = {5, 10},
    [IR_BF16] = {8, 7},
    [IR_BF16X2] = {8, 7},
    [IR_E5M2] = {5, 2},
    [IR_E5M2X2] = {5, 2},
    [IR_E4M3] = {4, 3, NAN_ONLY},
    [IR_E4M3X2] = {4, 3, NAN_ONLY},
    [IR_E3M2X2] = {3, 2, ALL_FINITE},
    [IR_E2M3X2] = {2, 3, ALL_FINITE},
    [IR_E2M1X2] = {2, 1, ALL_FINITE},
};

const struct format *format_of(enum ir_type type)
{
    return formats[type].exponent_bits ? &formats[type] : NULL;
}

static int bias_of(const struct format *format)
{
    return (1 << (format->exponent_bits - 1)) - 1;
}

static uint64_t largest_finite(const struct format *format)
{
    uint64_t all_ones = format_sign(format) - 1;

    if (format->special == NAN_AND_INFINITY)
        return all_ones - (1ULL << format->fraction_bits);
    return all_ones - (format->special == NAN_ONLY);
}

static uint64_t after_overflow(const struct format *format)
{
    return largest_finite(format) + (format->special == NAN_AND_INFINITY);
}

double format_decode(const struct format *format, uint64_t bits)
{
    if (format->fraction_bits == DOUBLE_FRACTION_BITS)
        return double_from_bits(bits);

    uint64_t magnitude = bits & (format_sign(format) - 1);
    uint64_t sign = bits & format_sign(format) ? 1ULL << 63 : 0;
    uint64_t rebias = (uint64_t)(DOUBLE_BIAS - bias_of(format)) << DOUBLE_FRACTION_BITS;
    unsigned widen = DOUBLE_FRACTION_BITS - format->fraction_bits;
    double value = double_from_bits((magnitude << widen) + rebias);

    if (magnitude > largest_finite(format))
        value = magnitude == after_overflow(format) ? INFINITY : NAN;
    else if (magnitude >> format->fraction_bits == 0) /* take the implied one back out */
        value = 2 * (value - double_from_bits(rebias));
    return double_from_bits(double_to_bits(value) | sign);
}

/* `dropped` is the fraction of a unit that is cut off, scaled by 2^64. */
static bool rounds_outward(enum ir_rounding rounding, bool negative, bool odd, uint64_t dropped)
{
    const uint64_t half = 1ULL << 63;

    switch (rounding) {
    case IR_TO_NEAREST_EVEN:
        return dropped > half - odd;
    case IR_TO_NEAREST_AWAY:
        return dropped >= half;
    case IR_TOWARD_ZERO:
        return false;
    default:
        return dropped && negative == (rounding == IR_DOWNWARD);
    }
}

uint64_t format_round(const struct format *format, bool negative, uint64_t significand,
                      int exponent, enum ir_rounding rounding)
{
    uint64_t sign = negative ? format_sign(format) : 0;

    if (significand == 0)
        return sign;

    int leading_zeros = __builtin_clzll(significand);
    int biased = exponent + 63 - leading_zeros + bias_of(format);
    int cut = 63 - format->fraction_bits + (biased < 1 ? 1 - biased : 0);

    significand <<= leading_zeros;

    uint64_t kept = cut < 64 ? significand >> cut : 0;
    uint64_t dropped = cut <= 64 ? significand << (64 - cut) : 1;
    /* The leading one adds to the exponent, as does a carry out of the fraction. */
    uint64_t magnitude = ((uint64_t)(MAX(biased, 1) - 1) << format->fraction_bits) + kept +
                         rounds_outward(rounding, negative, kept & 1, dropped);

    if (magnitude > largest_finite(format))
        magnitude = rounds_outward(rounding, negative, true, UINT64_MAX) ? after_overflow(format)
                                                                         : largest_finite(format);
    return sign | magnitude;
}

uint64_t format_encode(const struct format *format, double value, enum ir_rounding rounding)
{
    uint64_t bits = double_to_bits(value), fraction = low_bits(bits, DOUBLE_FRACTION_BITS);
    int biased = (int)low_bits(bits >> DOUBLE_FRACTION_BITS, 11);

    if (format->fraction_bits == DOUBLE_FRACTION_BITS)
        return bits;
    if (isnan(value))
        return format_sign(format) - 1;
    if (isinf(value))
        return (value < 0 ? format_sign(format) : 0) | after_overflow(format);
    return format_round(format, bits >> 63,
                        fraction | (uint64_t)(biased > 0) << DOUBLE_FRACTION_BITS,
                        MAX(biased, 1) - DOUBLE_BIAS - DOUBLE_FRACTION_BITS, rounding);
}

uint64_t format_flush(const struct format *format, uint64_t bits)
{
    uint64_t sign = format_sign(format);

    return (bits & (sign - 1)) >> format->fraction_bits ? bits : bits & sign;
}

uint64_t format_make_finite(const struct format *format, uint64_t bits)
{
    bool infinite = format->special == NAN_AND_INFINITY &&
                    (bits & (format_sign(format) - 1)) == after_overflow(format);

    return bits - infinite;
}
