/*
 * The approximate functions that CUDA's maths library is made of. Series are summed in double
 * precision and without fused operations, so that every build gives the same bits.
 */
#include "simulator/ops/float_steps_vector.h"
#include "simulator/ops/lanewise_vector.h"

/* Adding this rounds to a whole number, and leaves that in the low bits. */
#define WHOLE_NUMBERS 0x1.8p52
/* Up to here, three parts of pi reduce an angle well enough. */
#define LARGEST_QUICK_ANGLE 0x1p20F

#define polynomial(x, ...) \
    evaluate(x, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

/* The constant term comes first. */
INLINE double evaluate(double x, const double *terms, unsigned count)
{
    double sum = terms[count - 1];

#pragma GCC unroll 16
    for (unsigned i = count - 1; i > 0; i--)
        sum = sum * x + terms[i - 1];
    return sum;
}

INLINE double power_of_two(double exponent)
{
    double bounded = exponent < -200 ? -200 : exponent > 200 ? 200 : exponent;
    double whole = bounded + WHOLE_NUMBERS, rest = (bounded - (whole - WHOLE_NUMBERS)) * M_LN2;

    return polynomial(rest, 1, 1, 1 / 2., 1 / 6., 1 / 24., 1 / 120., 1 / 720., 1 / 5040.,
                      1 / 40320., 1 / 362880., 1 / 3628800., 1 / 39916800.) *
           double_from_bits((double_to_bits(whole) + 1023) << 52);
}

INLINE float logarithm(float x)
{
    bool is_subnormal = x < FLT_MIN;
    u32 bits = float_to_bits(is_subnormal ? x * 0x1p24F : x);
    s32 exponent = (s32)(bits - float_to_bits((float)M_SQRT1_2)) >> 23;
    double fraction = float_from_bits(bits - ((u32)exponent << 23));
    double ratio = (fraction - 1) / (fraction + 1);
    double series = polynomial(ratio * ratio, 1, 1 / 3., 1 / 5., 1 / 7., 1 / 9., 1 / 11., 1 / 13.,
                               1 / 15., 1 / 17.);
    float result = (float)((exponent - (is_subnormal ? 24 : 0)) + 2 * M_LOG2E * ratio * series);

    return x == 0 ? -INFINITY : x == INFINITY ? x : x > 0 ? result : NAN;
}

INLINE float hyperbolic_tangent(float x)
{
    double power = power_of_two(2 * M_LOG2E * x);
    float result = (float)((power - 1) / (power + 1));

    return fabsf(x) < 0x1p-13F ? x : result;
}

/* The sine of an angle that is `lead` half turns greater. */
INLINE float sine(double angle, double lead)
{
    double whole = (angle * M_1_PI + lead) + WHOLE_NUMBERS, turns = (whole - WHOLE_NUMBERS) - lead;
    double rest =
        angle - turns * 0x1.921fb54p1 - turns * 0x1.10b461p-29 - turns * 0x1.a62633145c06ep-57;
    double series = polynomial(rest * rest, 1, -1 / 6., 1 / 120., -1 / 5040., 1 / 362880.,
                               -1 / 39916800., 1 / 6227020800., -1 / 1307674368000.,
                               1 / 355687428096000., -1 / 121645100408832000.);

    return (float)double_from_bits(double_to_bits(rest * series) ^ double_to_bits(whole) << 63);
}

#define PERIODIC(name, in, lead, exact)                                           \
    static void name(struct warp *warp, const struct op *op)                      \
    {                                                                             \
        float angles[WARP_LANES], *results = op_f32(warp, op, 0);                 \
                                                                                  \
        all_lanes (lane)                                                          \
            angles[lane] = in(op_f32(warp, op, 1)[lane]);                         \
        all_lanes (lane)                                                          \
            results[lane] = canonicalize_nan(sine(angles[lane], lead));           \
                                                                                  \
        u32 large = lanes_where(each, fabsf(angles[each]) > LARGEST_QUICK_ANGLE); \
                                                                                  \
        each_lane (lane, large & warp->mask)                                      \
            results[lane] = canonicalize_nan((float)exact((double)angles[lane])); \
    }

PERIODIC(sin_f32, , 0, sin)
PERIODIC(sin_ftz, flush, 0, sin)
PERIODIC(cos_f32, , 0.5, cos)
PERIODIC(cos_ftz, flush, 0.5, cos)

INLINE double upper_word(double x)
{
    u64 bits = isnan(x) ? INT64_MAX : double_to_bits(x);

    return double_from_bits(bits & (fabs(x) < DBL_MIN ? 1ULL << 63 : ~(u64)UINT32_MAX));
}

/* clang-format off */
#define SINGLE(X, name, flags, in, out, unused)                                                   \
    X(exp2_##name, (IR_EXP2, IR_F32, flags), float, float, out((float)power_of_two(A)))           \
    X(log2_##name, (IR_LOG2, IR_F32, flags), float, float, out(logarithm(in(A))))                 \
    X(rsqrt_##name, (IR_RSQRT, IR_F32, flags), float, float, out((float)(1 / sqrt((double)in(A)))))

#define FUNCTIONS(X)                                                                              \
    WITH_AND_WITHOUT_FLUSH(X, SINGLE, of, )                                                       \
    X(tanh_f32, (IR_TANH, IR_F32), float, float, canonicalize_nan(hyperbolic_tangent(A)))         \
    X(rsqrt_f64, (IR_RSQRT, IR_F64), double, double, 1 / sqrt(A))                                 \
    X(rsqrt_upper, (IR_RSQRT, IR_F64, IR_FLUSH | IR_UPPER_WORD), double, double,                  \
      upper_word(1 / sqrt(upper_word(A))))                                                        \
    X(rcp_upper, (IR_RCP, IR_F64, IR_FLUSH | IR_UPPER_WORD), double, double,                      \
      upper_word(1 / upper_word(A)))

FUNCTIONS(FORM_HANDLER)

const struct vector_form PER_BUILD(maths_forms)[] = {
    FUNCTIONS(FORM_ROW)
    {sin_f32, IR_SIN, IR_F32}, {sin_ftz, IR_SIN, IR_F32, IR_FLUSH},
    {cos_f32, IR_COS, IR_F32}, {cos_ftz, IR_COS, IR_F32, IR_FLUSH},
    {NULL},
};
/* clang-format on */
