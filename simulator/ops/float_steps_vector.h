/* Floating-point steps without branches or calls, so that a loop over the lanes is vectorized. */
#pragma once

#include <float.h>
#include <math.h>

#include "simulator/lanes/vector.h"
#include "simulator/ops/formats.h"

#define FLOAT_SIGN 0x80000000U
#define NARROW_SIGN 0x8000U
#define NARROW_NAN 0x7fffU

/* A GPU's single-precision results have one NaN. */
INLINE float canonicalize_nan(float x)
{
    return isnan(x) ? float_from_bits(~FLOAT_SIGN) : x;
}

INLINE float flush(float x)
{
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

INLINE float canonicalize_and_flush(float x)
{
    return canonicalize_nan(flush(x));
}

/* Expands a list of forms twice. It applies `in` to each source, and `out` to the result. */
#define WITH_AND_WITHOUT_FLUSH(X, forms, name, ...)          \
    forms(X, name##_f32, 0, , canonicalize_nan, __VA_ARGS__) \
        forms(X, name##_ftz, IR_FLUSH, flush, canonicalize_and_flush, __VA_ARGS__)

/* A NaN loses to any number, and -0 is less than +0. */
#define EXTREMES(suffix, type, sign)                                                \
    INLINE type least_##suffix(type a, type b)                                      \
    {                                                                               \
        return (a < b) | isunordered(b, b) | ((a == b) & (sign(1, a) < 0)) ? a : b; \
    }                                                                               \
    INLINE type greatest_##suffix(type a, type b)                                   \
    {                                                                               \
        return (a > b) | isunordered(b, b) | ((a == b) & (sign(1, a) > 0)) ? a : b; \
    }
EXTREMES(float, float, copysignf)
EXTREMES(double, double, copysign)

/* An inexact sum gets an odd last bit, so that rounding it again is like rounding once. */
#define ODD_SUM(type, bits_type)                                                             \
    INLINE type odd_sum_##type(type a, type b)                                               \
    {                                                                                        \
        type sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);     \
        bits_type bits = type##_to_bits(sum);                                                \
        bits_type inward = (bits ^ type##_to_bits(error)) >> (8 * sizeof bits - 1);          \
                                                                                             \
        return type##_from_bits(islessgreater(error, (type)0) ? (bits - inward) | 1 : bits); \
    }
ODD_SUM(float, uint32_t)
ODD_SUM(double, uint64_t)

INLINE float narrow_toward_zero(double x)
{
    float nearest = (float)x;

    return float_from_bits(float_to_bits(nearest) - (fabs((double)nearest) > fabs(x)));
}

INLINE float narrow_upward(double x)
{
    float inner = narrow_toward_zero(x);

    return float_from_bits(float_to_bits(inner) + (inner < x));
}

INLINE float narrow_to_odd(double x)
{
    float inner = narrow_toward_zero(x);

    return float_from_bits(float_to_bits(inner) | (inner != x));
}

/* These four ignore the bits above the format's. */
INLINE float f16_value(uint32_t bits)
{
    uint32_t magnitude = (bits & ~NARROW_SIGN) << 16 >> 3;
    float subnormal = float_from_bits(magnitude + (113U << 23)) - 0x1p-14F;
    uint32_t widened = magnitude + (magnitude >= 31U << 23 ? 224U << 23 : 112U << 23);

    return float_from_bits((magnitude < 1U << 23 ? float_to_bits(subnormal) : widened) |
                           (bits & NARROW_SIGN) << 16);
}

INLINE float bf16_value(uint32_t bits)
{
    return float_from_bits(bits << 16);
}

INLINE float e4m3_value(uint32_t bits)
{
    float scaled = f16_value((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;

    return (bits & 0x7f) == 0x7f ? NAN : scaled;
}

INLINE float e5m2_value(uint32_t bits)
{
    return f16_value(bits << 8);
}

/* These two round to nearest. */
INLINE uint32_t f16_bits(float x)
{
    float size = fabsf(x);
    uint32_t magnitude = float_to_bits(size);
    /* Beside one half, a float's last bit is worth an f16 subnormal's. */
    uint32_t subnormal = float_to_bits(size + 0.5F) - float_to_bits(0.5F);
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t rounded = size < 0x1p-14F ? subnormal : MIN(normal, 0x7c00);

    return isnan(x) ? NARROW_NAN : rounded | (float_to_bits(x) >> 16 & NARROW_SIGN);
}

INLINE uint32_t bf16_bits(float x)
{
    uint32_t bits = float_to_bits(x);

    return isnan(x) ? NARROW_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
