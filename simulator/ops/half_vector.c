/*
 * The narrow formats, for all 32 lanes at once. A float has more than twice their bits, so a sum or
 * a product that is rounded to float first comes out the same.
 */
#include "simulator/ops/float_steps_vector.h"
#include "simulator/ops/lanewise_vector.h"

INLINE float f16_fused(float a, float b, float c)
{
    return odd_sum_float(a * b, c);
}

/* A product of two of these can leave a float's range. */
INLINE float bf16_fused(double a, double b, double c)
{
    return narrow_to_odd(odd_sum_double(a * b, c));
}

/* To nearest, and at most the largest number. `least` is the least normal one. */
INLINE u32 fp8_bits(float x, unsigned fraction_bits, float least, float largest)
{
    unsigned cut = 23 - fraction_bits;
    float size = MIN(fabsf(x), largest), beside = least * (float)(1 << cut);
    u32 magnitude = float_to_bits(size) - float_to_bits(least / 2);
    u32 subnormal = float_to_bits(size + beside) - float_to_bits(beside);
    u32 normal = (magnitude + (1U << (cut - 1)) - 1 + (magnitude >> cut & 1)) >> cut;

    return isnan(x) ? 0x7f : (size < least ? subnormal : normal) | (float_to_bits(x) >> 24 & 0x80);
}

#define e4m3_bits(x) fp8_bits(x, 3, 0x1p-6F, 448)
#define e5m2_bits(x) fp8_bits(x, 2, 0x1p-14F, 57344)

INLINE u32 tf32_bits(float x)
{
    return (isnan(x) ? ~FLOAT_SIGN : float_to_bits(x) + 0x1000) & ~0x1fffU;
}

/* clang-format off */
#define ADD(type, a, b, c) ((a) + (b))
#define SUB(type, a, b, c) ((a) - (b))
#define MUL(type, a, b, c) ((a) * (b))
#define FMA(type, a, b, c) type##_fused(a, b, c)
#define LEAST(type, a, b, c) least_float(a, b)
#define GREATEST(type, a, b, c) greatest_float(a, b)

#define ELEMENT(type, operation, shift)                                                     \
    type##_bits(operation(type, type##_value(A >> shift), type##_value(B >> shift),         \
                          type##_value(C >> shift))) << shift

#define SINGLE_AND_PAIR(X, type, TYPE, name, opcode, operation)                             \
    X(name##_##type, (opcode, TYPE), u32, u32, ELEMENT(type, operation, 0))                 \
    X(name##_##type##x2, (opcode, TYPE##X2), u32, u32,                                      \
      ELEMENT(type, operation, 0) | ELEMENT(type, operation, 16))

#define FORMAT(X, type, TYPE)                                                               \
    SINGLE_AND_PAIR(X, type, TYPE, add, IR_ADD, ADD)                                        \
    SINGLE_AND_PAIR(X, type, TYPE, sub, IR_SUB, SUB)                                        \
    SINGLE_AND_PAIR(X, type, TYPE, mul, IR_MUL, MUL)                                        \
    SINGLE_AND_PAIR(X, type, TYPE, fma, IR_MAD, FMA)                                        \
    SINGLE_AND_PAIR(X, type, TYPE, min, IR_MIN, LEAST)                                      \
    SINGLE_AND_PAIR(X, type, TYPE, max, IR_MAX, GREATEST)                                   \
    X(neg_##type, (IR_NEG, TYPE), u32, u32, A ^ NARROW_SIGN)                                \
    X(abs_##type, (IR_ABS, TYPE), u32, u32, A & ~NARROW_SIGN)                               \
    X(neg_##type##x2, (IR_NEG, TYPE##X2), u32, u32, A ^ NARROW_SIGN * 0x10001)              \
    X(abs_##type##x2, (IR_ABS, TYPE##X2), u32, u32, A & ~(NARROW_SIGN * 0x10001))           \
    X(widen_##type, (IR_CONVERT, IR_F32, .source_type = TYPE), float, u32,                  \
      canonicalize_nan(type##_value(A)))                                                    \
    X(narrow_##type, (IR_CONVERT, TYPE, .source_type = IR_F32), u32, float, type##_bits(A)) \
    X(narrow_##type##x2, (IR_CONVERT_PAIR, TYPE##X2, .source_type = IR_F32), u32, float,    \
      type##_bits(A) << 16 | type##_bits(B))

#define BYTE_FORMAT(X, type, PAIR)                                                          \
    X(widen_##type, (IR_CONVERT, IR_F16X2, .source_type = PAIR), u32, u32,                  \
      f16_bits(type##_value(A)) | f16_bits(type##_value(A >> 8)) << 16)                     \
    X(narrow_##type, (IR_CONVERT_PAIR, PAIR, IR_FINITE, .source_type = IR_F32), u32, float, \
      type##_bits(A) << 8 | type##_bits(B))

#define HALVES(X)                                                                           \
    FORMAT(X, f16, IR_F16)                                                                  \
    FORMAT(X, bf16, IR_BF16)                                                                \
    BYTE_FORMAT(X, e4m3, IR_E4M3X2)                                                         \
    BYTE_FORMAT(X, e5m2, IR_E5M2X2)                                                         \
    X(narrow_tf32, (IR_CONVERT, IR_TF32, 0, IR_TO_NEAREST_AWAY, IR_F32), u32, float, tf32_bits(A))

#define RELATIONS(type)                                                                     \
    COMPARISON(equal_##type, u32, type##_value(A) == type##_value(B))                       \
    COMPARISON(less_##type, u32, type##_value(A) < type##_value(B))                         \
    COMPARISON(less_equal_##type, u32, type##_value(A) <= type##_value(B))

#define RELATION_ROWS(type, TYPE)                                                           \
    {equal_##type, IR_EQUAL, TYPE}, {less_##type, IR_LESS, TYPE},                           \
    {less_equal_##type, IR_LESS_EQUAL, TYPE}

HALVES(FORM_HANDLER)
RELATIONS(f16)
RELATIONS(bf16)

const struct vector_form PER_BUILD(half_forms)[] = {
    HALVES(FORM_ROW)
    RELATION_ROWS(f16, IR_F16),
    RELATION_ROWS(bf16, IR_BF16),
    {NULL},
};
/* clang-format on */
