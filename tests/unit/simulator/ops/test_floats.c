/*
 * f32 is checked against the host's own arithmetic in each rounding mode, which the simulator does
 * not use for it. Narrow formats are checked by searching the list of all their values.
 */
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#include "tests/unit/simulator/ops/bench.h"

static const uint64_t float_edges[] = {
    0,          0x80000000, 1,          0x807fffff, 0x00800000, 0x33800000, 0x3f000000, 0x3f7fffff,
    0x3f800000, 0xbf800000, 0x3f800001, 0x3fc00000, 0xc0200000, 0x40400000, 0x477ff000, 0x4effffff,
    0x4f000000, 0xcf000001, 0x4f800000, 0x5f000000, 0x5f800000, 0x7f7fffff, 0xff7fffff, 0x7f800000,
    0xff800000, 0x7fc00000, 0x33000000, 0x38801000, 0x3f808000, 0x3f818000, 0x43e80000,
};

static const struct {
    const char *name;
    int mode;
} roundings[] = {
    {"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}};

static uint64_t any_float_nan(uint64_t bits)
{
    return isnan(float_from_bits(bits)) ? 0x7fffffff : bits;
}

static uint64_t any_double_nan(uint64_t bits)
{
    return isnan(double_from_bits(bits)) ? INT64_MAX : bits;
}

struct variant {
    int mode;
    char operation;
    bool flushes, saturates;
};

static float flushed(const struct variant *variant, float value)
{
    return variant->flushes && fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

static float operate(char operation, const struct sample *sample, float a, float b, float c)
{
    /* clang-format off */
    switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return a / b;
    case 'f': return fmaf(a, b, c);
    case 'r': return 1 / a;
    case 'q': return sqrtf(a);
    case 'w': return nearbyintf(a);
    case 'd': return (float)double_from_bits(sample->a << 32 | (uint32_t)sample->b);
    case 'i': return (float)(int32_t)sample->a;
    default:  return (float)(int64_t)(sample->a << 32 | (uint32_t)sample->b);
    }
    /* clang-format on */
}

static uint64_t host_float(const struct sample *sample, const void *context)
{
    const struct variant *variant = context;

    fesetround(variant->mode);

    /* Volatile, so that no compiler moves the arithmetic across fesetround. */
    volatile struct sample given = *sample;
    struct sample in = given;
    volatile float rounded =
        operate(variant->operation, &in, flushed(variant, float_from_bits(in.a)),
                flushed(variant, float_from_bits(in.b)), flushed(variant, float_from_bits(in.c)));

    fesetround(FE_TONEAREST);

    float result = flushed(variant, rounded);

    return float_to_bits(!variant->saturates ? result : result > 0 ? fminf(result, 1) : 0);
}

TEST(single_precision_in_every_mode)
{
    static const struct {
        const char *before, *after;
        char operation;
        bool may_saturate;
    } forms[] = {
        {"add", ".f32 d, a, b", '+', true},
        {"sub", ".f32 d, a, b", '-', true},
        {"mul", ".f32 d, a, b", '*', true},
        {"fma", ".f32 d, a, b, c", 'f', true},
        {"div", ".f32 d, a, b", '/'},
        {"rcp", ".f32 d, a", 'r'},
        {"sqrt", ".f32 d, a", 'q'},
        {"cvt", ".f32.f32 d, a", 'w', true},
        {"mov.b64 A, {b, a}; cvt", ".f32.f64 d, A", 'd', true},
        {"cvt", ".f32.s32 d, a", 'i'},
        {"mov.b64 A, {b, a}; cvt", ".f32.s64 d, A", 'l'},
    };
    static const char *const modifiers[] = {"", ".ftz", ".sat"};
    char statements[128];

    for (size_t f = 0; f < COUNT_OF(forms); f++) {
        for (size_t r = 0; r < COUNT_OF(roundings); r++) {
            for (int m = 0; m < 2 + forms[f].may_saturate; m++) {
                struct variant variant = {roundings[r].mode, forms[f].operation, m == 1, m == 2};

                snprintf(statements, sizeof statements, "%s.%s%s%s%s", forms[f].before,
                         roundings[r].name, forms[f].operation == 'w' ? "i" : "", modifiers[m],
                         forms[f].after);
                assert_agrees(&(struct comparison){statements, host_float, &variant, float_edges,
                                                   COUNT_OF(float_edges), any_float_nan});
            }
        }
    }
}

static uint64_t host_double(const struct sample *sample,
                            const void *context __attribute__((unused)))
{
    double a = double_from_bits(sample->a), b = double_from_bits(sample->b),
           c = double_from_bits(sample->c);

    return double_to_bits(fma(a + b, a * c, sqrt(fabs(a)) / -b));
}

#define ONE 0x3ff0000000000000
#define TINY 0x3000000000000000

TEST(double_precision)
{
    static const uint64_t edges[] = {0,
                                     1ULL << 63,
                                     1,
                                     ONE,
                                     ONE + 1,
                                     TINY,
                                     0xbff0000000000000,
                                     0x7fefffffffffffff,
                                     0x7ff0000000000000,
                                     0x7ff8000000000000};

    assert_agrees(&(struct comparison){
        "add.rn.f64 D, A, B; mul.rn.f64 C, A, C; abs.f64 A, A; sqrt.rn.f64 A, A; neg.f64 B, B;"
        "div.rn.f64 A, A, B; fma.rn.f64 D, D, C, A",
        host_double, NULL, edges, COUNT_OF(edges), any_double_nan});
    assert_gives("add.rp.f64 D, A, B", ONE + 1, ONE, TINY);
    assert_gives("sub.rz.f64 D, A, B", ONE - 1, ONE, TINY);
    assert_gives("sub.rm.f64 D, A, A", 1ULL << 63, ONE);
    assert_gives("fma.rp.f64 D, A, A, 0d0000000000000000", ONE + 3, ONE + 1);
    assert_gives("div.rp.f64 D, A, 3.0", 0x3fd5555555555556, ONE);
    assert_gives("sqrt.rz.f64 D, A", 0x3ff6a09e667f3bcc, 0x4000000000000000);
    assert_gives("rcp.approx.ftz.f64 D, A", 0x3fd5555500000000, 0x40080000ffffffff);
    assert_gives("cvt.rz.f64.u64 D, A", 0x43efffffffffffff, UINT64_MAX);
    assert_gives("cvt.rn.f64.u64 D, A", 0x43f0000000000000, UINT64_MAX);
    assert_gives("cvt.rmi.f64.f64 D, A", 0xbff0000000000000, TINY | 1ULL << 63);
}

struct integer_target {
    float (*round)(float);
    long double lowest, highest;
    uint64_t mask, for_nan;
};

static uint64_t host_integer(const struct sample *sample, const void *context)
{
    const struct integer_target *target = context;
    long double value = target->round(float_from_bits(sample->a));

    if (isnan(value))
        return target->for_nan;
    value = fminl(fmaxl(value, target->lowest), target->highest);
    return (value < 0 ? -(uint64_t)-value : (uint64_t)value) & target->mask;
}

TEST(floats_to_integers_saturate)
{
    static const struct {
        const char *statements;
        struct integer_target target;
    } rows[] = {
        {"cvt.rzi.s32.f32 d, a", {truncf, INT32_MIN, INT32_MAX, UINT32_MAX}},
        {"cvt.rni.s32.f32 d, a", {nearbyintf, INT32_MIN, INT32_MAX, UINT32_MAX}},
        {"cvt.rpi.u32.f32 d, a", {ceilf, 0, UINT32_MAX, UINT32_MAX}},
        {"cvt.rmi.s8.f32 dh, a", {floorf, INT8_MIN, INT8_MAX, UINT16_MAX}},
        {"cvt.rni.s64.f32 D, a", {nearbyintf, INT64_MIN, INT64_MAX, UINT64_MAX, 1ULL << 63}},
        {"cvt.rzi.u64.f32 D, a", {truncf, 0, UINT64_MAX, UINT64_MAX, 1ULL << 63}},
        {"cvt.f64.f32 A, a; cvt.rzi.s32.f64 d, A",
         {truncf, INT32_MIN, INT32_MAX, UINT32_MAX, 1U << 31}},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_agrees(&(struct comparison){rows[i].statements, host_integer, &rows[i].target,
                                           float_edges, COUNT_OF(float_edges)});
}

struct narrow {
    int fraction_bits, bias;
    uint32_t sign, largest, nan;
    bool has_infinity; /* which .satfinite takes away */
};

static const struct narrow half = {10, 15, 0x8000, 0x7bff, 0x7fff, true};
static const struct narrow bfloat = {7, 127, 0x8000, 0x7f7f, 0x7fff, true};
static const struct narrow e4m3 = {3, 7, 0x80, 0x7e, 0x7f};
static const struct narrow e5m2 = {2, 15, 0x80, 0x7b, 0x7f};
static const struct narrow e2m1 = {1, 1, 0x8, 0x7, 0x7};

static double magnitude_at(const struct narrow *format, uint32_t code)
{
    int exponent = code >> format->fraction_bits, one = 1 << format->fraction_bits;

    return ldexp(code % one + (exponent ? one : 0),
                 MAX(exponent, 1) - format->bias - format->fraction_bits);
}

static double narrow_value(const struct narrow *format, uint32_t bits)
{
    uint32_t code = bits % format->sign;
    double magnitude = code <= format->largest       ? magnitude_at(format, code)
                       : code == format->largest + 1 ? INFINITY
                                                     : NAN;

    return bits & format->sign ? -magnitude : magnitude;
}

static uint32_t narrow_bits(const struct narrow *format, long double value, int mode)
{
    uint32_t sign = signbit(value) ? format->sign : 0, below = 0;
    long double magnitude = fabsl(value);

    if (isnan(value))
        return format->nan;
    for (uint32_t step = format->sign; step > 0; step /= 2)
        if (below + step <= format->largest && magnitude_at(format, below + step) <= magnitude)
            below += step;

    long double low = magnitude_at(format, below),
                middle = (low + magnitude_at(format, below + 1)) / 2;
    bool up = mode == FE_TONEAREST ? magnitude > middle || (magnitude == middle && below % 2)
                                   : magnitude > low && mode == (sign ? FE_DOWNWARD : FE_UPWARD);

    return sign | MIN(below + (up || isinf(value)), format->largest + format->has_infinity);
}

struct narrowing {
    const struct narrow *format;
    int mode;
    unsigned pair_shift; /* where a goes if b is converted too */
};

static uint64_t searched_conversion(const struct sample *sample, const void *context)
{
    const struct narrowing *to = context;

    return narrow_bits(to->format, float_from_bits(sample->a), to->mode) << to->pair_shift |
           (to->pair_shift ? narrow_bits(to->format, float_from_bits(sample->b), to->mode) : 0);
}

TEST(narrowing_conversions)
{
    static const struct {
        const char *statements;
        struct narrowing narrowing;
    } rows[] = {
        {"cvt.rn.f16.f32 dh, a", {&half, FE_TONEAREST}},
        {"cvt.rm.f16.f32 dh, a", {&half, FE_DOWNWARD}},
        {"cvt.f64.f32 A, a; cvt.rp.f16.f64 dh, A", {&half, FE_UPWARD}},
        {"cvt.rz.f16x2.f32 d, a, b", {&half, FE_TOWARDZERO, 16}},
        {"cvt.rn.bf16.f32 dh, a", {&bfloat, FE_TONEAREST}},
        {"cvt.rn.bf16x2.f32 d, a, b", {&bfloat, FE_TONEAREST, 16}},
        {"cvt.rn.satfinite.e4m3x2.f32 dh, a, b", {&e4m3, FE_TONEAREST, 8}},
        {"cvt.rn.satfinite.e5m2x2.f32 dh, a, b", {&e5m2, FE_TONEAREST, 8}},
        {".reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, a, b; cvt.u32.u8 d, t",
         {&e2m1, FE_TONEAREST, 4}},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_agrees(&(struct comparison){rows[i].statements, searched_conversion,
                                           &rows[i].narrowing, float_edges, COUNT_OF(float_edges)});
    assert_gives("cvt.rna.tf32.f32 d, a", 0x3f802000, 0x3f801000);
    assert_gives("cvt.rn.tf32.f32 d, a", 0x3f800000, 0x3f801000);
    assert_gives("cvt.rn.relu.f16x2.f32 d, a, b", 0x00003c00, 0xbf800000, 0x3f800000);
    assert_gives("cvt.rn.f16x2.e4m3x2 d, ah", 0x5f001800, 0x7e01);
    assert_gives("cvt.rp.satfinite.ue8m0x2.f32 dh, a, b", 0x80fe, 0x3f800001, 0x7f800000);
    assert_gives("cvt.rn.bf16x2.ue8m0x2 d, ah", 0x3f800040, 0x7f00);
    assert_gives("cvt.rn.f16.s32 dh, a", 0x6802, 2051);
}

static const uint64_t half_edges[] = {
    0,      0x8000, 1,      0x83ff, 0x0400, 0x1000, 0x3bff,     0x3c00,     0xbc00,
    0x3c01, 0x3e00, 0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7e003c00, 0x3f813f80, 0x7f7f7f80,
};

static uint64_t widened(const struct sample *sample, const void *context)
{
    return float_to_bits(narrow_value(context, sample->a));
}

/*
 * Exact for f16, whose sums span at most 64 bits. A bf16 addend that is too small to register
 * could only break a tie, so it is raised to a size that does, and still lies below any other bit.
 */
static uint64_t fused_pair(const struct sample *sample, const void *context)
{
    uint64_t result = 0;

    for (unsigned shift = 0; shift < 32; shift += 16) {
        long double product =
            narrow_value(context, sample->a >> shift) * narrow_value(context, sample->b >> shift);
        long double c = narrow_value(context, sample->c >> shift);

        if (c != 0 && isfinite(product) && fabsl(c) < fabsl(product) * 0x1p-40)
            c = copysignl(product * 0x1p-40, c);
        result |= (uint64_t)narrow_bits(context, product + c, FE_TONEAREST) << shift;
    }
    return result;
}

TEST(half_precision)
{
    const size_t count = COUNT_OF(half_edges);

    assert_agrees(&(struct comparison){"cvt.f32.f16 d, ah", widened, &half, half_edges, count,
                                       any_float_nan});
    assert_agrees(&(struct comparison){"cvt.f32.bf16 d, ah", widened, &bfloat, half_edges, count,
                                       any_float_nan});
    assert_agrees(
        &(struct comparison){"fma.rn.f16x2 d, a, b, c", fused_pair, &half, half_edges, count});
    assert_agrees(
        &(struct comparison){"fma.rn.bf16x2 d, a, b, c", fused_pair, &bfloat, half_edges, count});
    assert_gives("add.f16x2 d, a, b", 0x7c003c02, 0x7bff3c01, 0x4c001000);
    assert_gives("mul.ftz.f16 dh, ah, bh", 0x8000, 0x0400, 0xb800);
    assert_gives("sub.sat.f16 dh, ah, ah", 0, 0x7c00);
    assert_gives("neg.bf16x2 d, a", 0x8000bf80, 0x00003f80);
    assert_gives("abs.f16x2 d, a", 0x3c000001, 0xbc008001);
    assert_gives("add.f32.f16 d, ah, b", 0x40400000, 0x3c00, 0x40000000);
    assert_gives("set.ltu.f16x2.f16x2 d, a, b", 0x3c000000, 0x7e003c00, 0);
    assert_gives("set.eq.u32.bf16x2 d, a, b", 0x0000ffff, 0x3f808000, 0);
    assert_gives("setp.gt.f16x2 p|q, a, b; selp.b32 d, 1, 0, p; selp.b64 D, 2, 0, q", 2,
                 0x3c00bc00);
}

TEST(comparisons_and_signs)
{
    const uint64_t nan = 0x7fc00000, one = 0x3f800000, minus_two = 0xc0000000,
                   minus_zero = 1U << 31;

    assert_gives("min.f32 d, a, b", one, nan, one);
    assert_gives("max.f32 d, a, b", one, one, nan);
    assert_gives("min.f32 d, a, b", minus_zero, 0, minus_zero);
    assert_gives("max.f32 d, a, b", 0, 0, minus_zero);
    assert_gives("max.NaN.f32 d, a, b", 0x7fffffff, one, nan);
    assert_gives("min.xorsign.abs.f32 d, a, b", 0xbf800000, one, minus_two);
    assert_gives("min.f32 d, a, b, c", minus_two, one, nan, minus_two);
    assert_gives("copysign.f32 d, a, b", 0xbf800000, minus_zero, one);
    assert_gives("set.ne.u32.f32 d, a, b", 0, nan, one);
    assert_gives("set.neu.f32.f32 d, a, b", one, nan, one);
    assert_gives("setp.geu.f32 p, a, b; selp.b32 d, 1, 2, p", 1, nan, one);
    assert_gives("setp.eq.ftz.f32 p, a, b; set.num.xor.u32.f32 d, a, a, !p", UINT32_MAX, 1, 0);
    assert_gives("slct.b32.f32 d, 1, 2, a", 1, minus_zero);
    assert_gives("slct.b32.f32 d, 1, 2, a", 2, nan);
    assert_gives("testp.normal.f32 p, a; selp.b32 d, 1, 2, p", 1, 0);
    assert_gives("testp.subnormal.f64 p, A; selp.b32 d, 1, 2, p", 1, 1);
    assert_gives("testp.finite.f32 p, a; selp.b32 d, 1, 2, p", 2, 0xff800000);
}

TEST(approximations_are_the_nearest_values)
{
    assert_gives("ex2.approx.f32 d, 0.5", 0x3fb504f3, 0);
    assert_gives("ex2.approx.f32 d, -149.0", 1, 0);
    assert_gives("ex2.approx.ftz.f32 d, -127.0", 0, 0);
    assert_gives("ex2.approx.f16x2 d, a", 0x00004800, 0xfc004200);
    assert_gives("lg2.approx.f32 d, 10.0", 0x40549a78, 0);
    assert_gives("lg2.approx.ftz.f32 d, a", 0xff800000, 1);
    assert_gives("sin.approx.f32 d, 1.0", 0x3f576aa4, 0);
    assert_gives("cos.approx.f32 d, 1.0", 0x3f0a5140, 0);
    assert_gives("tanh.approx.f32 d, 1.0", 0x3f42f7d6, 0);
    assert_gives("rsqrt.approx.f32 d, a", 0xff800000, 0x80000000);
    assert_gives("rsqrt.approx.f64 D, 4.0", 0x3fe0000000000000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_precision_in_every_mode),
        cmocka_unit_test(double_precision),
        cmocka_unit_test(floats_to_integers_saturate),
        cmocka_unit_test(narrowing_conversions),
        cmocka_unit_test(half_precision),
        cmocka_unit_test(comparisons_and_signs),
        cmocka_unit_test(approximations_are_the_nearest_values),
        cmocka_unit_test(machine_code_gives_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
