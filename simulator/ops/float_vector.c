/* Arithmetic, comparisons and conversions of floats and doubles, for all 32 lanes at once. */
#include "simulator/ops/float_steps_vector.h"
#include "simulator/ops/lanewise_vector.h"

INLINE float fused_toward_zero(double a, double b, double c)
{
    return narrow_toward_zero(odd_sum_double(a * b, c));
}

INLINE float fused_upward(double a, double b, double c)
{
    return narrow_upward(odd_sum_double(a * b, c));
}

/* By symmetry, which also makes opposites cancel to -0. */
INLINE float fused_downward(double a, double b, double c)
{
    return -fused_upward(-a, b, -c);
}

INLINE float saturated(float x)
{
    return x > 0 ? MIN(x, 1) : 0;
}

/* These three take whole numbers. */
INLINE s32 float_to_s32(float x)
{
    float inside = isnan(x) ? 0 : x < -0x1p31F ? -0x1p31F : x >= 0x1p31F ? 0 : x;

    return x >= 0x1p31F ? INT32_MAX : (s32)inside;
}

INLINE u32 float_to_u32(float x)
{
    float inside = (x > 0) & (x < 0x1p32F) ? x : 0;

    return x >= 0x1p32F ? UINT32_MAX : (u32)inside;
}

INLINE s32 double_to_s32(double x)
{
    double above = x > INT32_MIN ? x : INT32_MIN;

    return (s32)MIN(above, INT32_MAX);
}

INLINE s32 exponent_of(u32 bits)
{
    return (s32)(bits >> 23 & 0xff) - 127;
}

/* Within these limits, neither the quotient nor the remainders that correct it are subnormal. */
INLINE bool division_is_extreme(u32 a, u32 b)
{
    s32 above = exponent_of(a), below = exponent_of(b), quotient = above - below;

    return (above <= -103) | (above >= 128) | (below <= -126) | (below >= 125) |
           (quotient <= -125) | (quotient >= 127);
}

/* clang-format off */
/* Sums are chained, so their rare NaNs are mended behind a branch, which the next need not await. */
#define CHAINED(name, type, out, expression)                                        \
    LANEWISE(name##_with_any_nan, type, expression)                                 \
    static void name(struct warp *warp, const struct op *op)                        \
    {                                                                               \
        type *results = op_row(warp, op, 0);                                        \
                                                                                    \
        name##_with_any_nan(warp, op);                                              \
        if (unlikely(sizeof(type) == sizeof(float) && has_nan((void *)results)))    \
            all_lanes (lane)                                                        \
                results[lane] = out(results[lane]);                                 \
    }

/* `in` and `out` are applied to each source and to the result; `f` ends libm's names. */
#define FLOATS(name, type, f, in, out)                                              \
    CHAINED(add_##name, type, out, in(in(A) + in(B)))                               \
    LANEWISE(sub_##name, type, out(in(A) - in(B)))                                  \
    LANEWISE(mul_##name, type, out(in(A) * in(B)))                                  \
    CHAINED(mad_##name, type, out, in(fma##f(in(A), in(B), in(C))))                 \
    LANEWISE(div_##name, type, out(in(A) / in(B)))                                  \
    LANEWISE(rcp_##name, type, out(1 / in(A)))                                      \
    LANEWISE(sqrt_##name, type, out(sqrt##f(in(A))))                                \
    LANEWISE(min_##name, type, out(least_##type(in(A), in(B))))                     \
    LANEWISE(max_##name, type, out(greatest_##type(in(A), in(B))))                  \
    LANEWISE(abs_##name, type, fabs##f(in(A)))                                      \
    LANEWISE(neg_##name, type, -in(A))                                              \
    COMPARISON(equal_##name, type, in(A) == in(B))                                  \
    COMPARISON(less_##name, type, in(A) < in(B))                                    \
    COMPARISON(less_equal_##name, type, in(A) <= in(B))                             \
    COMPARISON(less_greater_##name, type, islessgreater(in(A), in(B)))              \
    COMPARISON(unordered_##name, type, isunordered(A, B))

#define FLOAT_ROWS(name, ...)                                                       \
    {add_##name, IR_ADD, __VA_ARGS__}, {sub_##name, IR_SUB, __VA_ARGS__},           \
    {mul_##name, IR_MUL, __VA_ARGS__}, {mad_##name, IR_MAD, __VA_ARGS__},           \
    {div_##name, IR_DIV, __VA_ARGS__}, {rcp_##name, IR_RCP, __VA_ARGS__},           \
    {sqrt_##name, IR_SQRT, __VA_ARGS__},                                            \
    {min_##name, IR_MIN, __VA_ARGS__}, {max_##name, IR_MAX, __VA_ARGS__},           \
    {abs_##name, IR_ABS, __VA_ARGS__}, {neg_##name, IR_NEG, __VA_ARGS__},           \
    {equal_##name, IR_EQUAL, __VA_ARGS__}, {less_##name, IR_LESS, __VA_ARGS__},     \
    {less_equal_##name, IR_LESS_EQUAL, __VA_ARGS__},                                \
    {less_greater_##name, IR_LESS_GREATER, __VA_ARGS__},                            \
    {unordered_##name, IR_UNORDERED, __VA_ARGS__}

/* These are for WITH_AND_WITHOUT_FLUSH. */
#define DIRECTED(X, name, flags, in, out, rounding, fused, zero)                                  \
    X(add_##name, (IR_ADD, IR_F32, flags, rounding), float, float, out(fused(in(A), 1, in(B))))   \
    X(mul_##name, (IR_MUL, IR_F32, flags, rounding), float, float, out(fused(in(A), in(B), zero))) \
    X(mad_##name, (IR_MAD, IR_F32, flags, rounding), float, float, out(fused(in(A), in(B), in(C))))

#define SATURATING(X, name, flags, in, out, unused)                                               \
    X(add_##name, (IR_ADD, IR_F32, flags | IR_SATURATE), float, float,                            \
      in(saturated(in(A) + in(B))))                                                               \
    X(mad_##name, (IR_MAD, IR_F32, flags | IR_SATURATE), float, float,                            \
      in(saturated(fmaf(in(A), in(B), in(C)))))                                                   \
    X(name, (IR_CONVERT, IR_F32, flags | IR_SATURATE, .source_type = IR_F32), float, float,       \
      saturated(in(A)))

#define TO_WHOLE(X, name, flags, in, out, rounding, round)                                        \
    X(name, (IR_CONVERT, IR_F32, flags | IR_TO_WHOLE, rounding, IR_F32), float, float,            \
      out(round##f(in(A))))                                                                       \
    X(name##_s32, (IR_CONVERT, IR_S32, flags, rounding, IR_F32), s32, float,                      \
      float_to_s32(round##f(in(A))))                                                              \
    X(name##_u32, (IR_CONVERT, IR_U32, flags, rounding, IR_F32), u32, float,                      \
      float_to_u32(round##f(in(A))))

#define RESIZING(X, name, flags, in, out, unused)                                                 \
    X(name, (IR_CONVERT, IR_F32, flags, .source_type = IR_F32), float, float, out(A))             \
    X(name##_up, (IR_CONVERT, IR_F64, flags, .source_type = IR_F32), double, float, in(A))        \
    X(name##_down, (IR_CONVERT, IR_F32, flags, .source_type = IR_F64), float, double,             \
      out((float)A))

#define ROUNDED(X, rounding, round)                                                               \
    WITH_AND_WITHOUT_FLUSH(X, TO_WHOLE, round, rounding, round)                                   \
    X(round##_f64, (IR_CONVERT, IR_F64, IR_TO_WHOLE, rounding, IR_F64), double, double, round(A)) \
    X(round##_f64_s32, (IR_CONVERT, IR_S32, 0, rounding, IR_F64), s32, double,                    \
      double_to_s32(round(A)))

#define FROM_INTEGER(X, type, TYPE)                                                               \
    X(type##_to_f32, (IR_CONVERT, IR_F32, .source_type = TYPE), float, type, A)                   \
    X(type##_to_f64, (IR_CONVERT, IR_F64, .source_type = TYPE), double, type, A)

/* A product that is 0 keeps its sign where a zero is added that cannot change it. */
#define OTHERS(X)                                                                                 \
    WITH_AND_WITHOUT_FLUSH(X, DIRECTED, inward, IR_TOWARD_ZERO, fused_toward_zero, -0.0)          \
    WITH_AND_WITHOUT_FLUSH(X, DIRECTED, upward, IR_UPWARD, fused_upward, -0.0)                    \
    WITH_AND_WITHOUT_FLUSH(X, DIRECTED, downward, IR_DOWNWARD, fused_downward, 0.0)               \
    WITH_AND_WITHOUT_FLUSH(X, SATURATING, saturate, )                                             \
    WITH_AND_WITHOUT_FLUSH(X, RESIZING, resize, )                                                 \
    ROUNDED(X, IR_TO_NEAREST_EVEN, rint)                                                          \
    ROUNDED(X, IR_TOWARD_ZERO, trunc)                                                             \
    ROUNDED(X, IR_DOWNWARD, floor)                                                                \
    ROUNDED(X, IR_UPWARD, ceil)                                                                   \
    FROM_INTEGER(X, u32, IR_U32)                                                                  \
    FROM_INTEGER(X, s32, IR_S32)                                                                  \
    FROM_INTEGER(X, u64, IR_U64)                                                                  \
    FROM_INTEGER(X, s64, IR_S64)                                                                  \
    X(u32_upward, (IR_CONVERT, IR_F32, 0, IR_UPWARD, IR_U32), float, u32, narrow_upward(A))       \
    X(s32_upward, (IR_CONVERT, IR_F32, 0, IR_UPWARD, IR_S32), float, s32, narrow_upward(A))

FLOATS(f32, float, f, , canonicalize_nan)
FLOATS(ftz, float, f, flush, canonicalize_and_flush)
FLOATS(f64, double, , , )
OTHERS(FORM_HANDLER)
COMPARISON(check_division, u32, division_is_extreme(A, B))

const struct vector_form PER_BUILD(float_forms)[] = {
    FLOAT_ROWS(f32, IR_F32),
    FLOAT_ROWS(ftz, IR_F32, IR_FLUSH),
    FLOAT_ROWS(f64, IR_F64),
    OTHERS(FORM_ROW)
    {check_division, IR_DIVISION_IS_EXTREME, IR_F32},
    {NULL},
};
/* clang-format on */
