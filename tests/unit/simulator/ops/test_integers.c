/* The references work bit by bit or in wider arithmetic, as the PTX manual defines them. */
#include "tests/unit/simulator/ops/bench.h"

static const uint64_t edges[] = {
    0,           1,
    2,           7,
    15,          16,
    31,          32,
    33,          63,
    64,          255,
    256,         0x7fff,
    0x8000,      0xffff,
    0x800000,    0x7fffffff,
    0x80000000,  0xffffffff,
    0x100000000, INT64_MAX,
    1ULL << 63,  -2ULL,
    -1ULL,       0x80ff7f0112345678,
};

/* Defines a reference as an expression of the sources, in each width and signedness. */
#define REFERENCE(name, expression)                                               \
    static uint64_t name(const struct sample *sample, const void *context)        \
    {                                                                             \
        const uint64_t A = sample->a, B = sample->b, C = sample->c;               \
        const uint32_t a = A, b = B, c = C, e = sample->e;                        \
        const int64_t sa = (int32_t)a, sb = (int32_t)b, sc = (int32_t)c;          \
        const __int128 SA = (int64_t)A, SB = (int64_t)B;                          \
        (void)context, (void)e, (void)sa, (void)sb, (void)sc, (void)SA, (void)SB; \
        return (expression);                                                      \
    }
#define WORD(value) ((uint32_t)(value))
#define CLAMP(value, low, high) MAX(MIN(value, high), low)

struct row {
    const char *statements;
    reference_function *reference;
};

static void assert_rows(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_agrees(&(struct comparison){rows[i].statements, rows[i].reference, NULL, edges,
                                           COUNT_OF(edges)});
}

REFERENCE(sum_32, WORD(a + b))
REFERENCE(difference_64, A - B)
REFERENCE(negation_32, WORD(-a))
REFERENCE(magnitude_32, WORD(sa < 0 ? -sa : sa))
REFERENCE(product_16, (uint16_t)(a *b))
REFERENCE(upper_s16, (uint16_t)((int16_t)a *(int16_t)b >> 16))
REFERENCE(upper_s32, WORD(sa *sb >> 32))
REFERENCE(upper_u32, (uint64_t)a *b >> 32)
REFERENCE(upper_s64, SA *SB >> 64)
REFERENCE(upper_u64, (unsigned __int128)A *B >> 64)
REFERENCE(wide_s16, WORD((int16_t)a *(int16_t)b))
REFERENCE(wide_sum_s32, sa *sb + C)
REFERENCE(product_sum_64, A *B + C)
REFERENCE(quotient_s32, WORD(sa / (sb | 1)))
REFERENCE(remainder_s32, WORD(sa % (sb | 1)))
REFERENCE(quotient_s64, SA / (SB | 1))
REFERENCE(remainder_u64, A % (B | 1))
REFERENCE(quotient_u16, (uint16_t)a / (uint16_t)(b | 1))
REFERENCE(least_s16, (uint16_t)MIN((int16_t)a, (int16_t)b))
REFERENCE(greatest_u64, MAX(A, B))
REFERENCE(left_32, b < 32 ? WORD(a << b) : 0)
REFERENCE(left_64, b < 64 ? A << b : 0)
REFERENCE(right_u16, b < 16 ? (uint16_t)a >> b : 0)
REFERENCE(right_s16, (uint16_t)((int16_t)a >> MIN(b, 15)))
REFERENCE(right_s32, WORD(sa >> MIN(b, 31)))
REFERENCE(right_s64, SA >> MIN(b, 63))
REFERENCE(logic_64, ~((A & B) ^ C))
REFERENCE(choice_s64, SA < SB ? A : C)
REFERENCE(choice_u16, (uint16_t)a >= (uint16_t)b ? a : c)

TEST(common_arithmetic)
{
    static const struct row rows[] = {
        {"add.s32 d, a, b", sum_32},
        {"sub.u64 D, A, B", difference_64},
        {"neg.s32 d, a", negation_32},
        {"abs.s32 d, a", magnitude_32},
        {"mul.lo.u16 dh, ah, bh", product_16},
        {"mul.hi.s16 dh, ah, bh", upper_s16},
        {"mul.hi.s32 d, a, b", upper_s32},
        {"mul.hi.u32 d, a, b", upper_u32},
        {"mul.hi.s64 D, A, B", upper_s64},
        {"mul.hi.u64 D, A, B", upper_u64},
        {"mul.wide.s16 d, ah, bh", wide_s16},
        {"mad.wide.s32 D, a, b, C", wide_sum_s32},
        {"mad.lo.s64 D, A, B, C", product_sum_64},
        {"or.b32 b, b, 1; div.s32 d, a, b", quotient_s32},
        {"or.b32 b, b, 1; rem.s32 d, a, b", remainder_s32},
        {"or.b64 B, B, 1; div.s64 D, A, B", quotient_s64},
        {"or.b64 B, B, 1; rem.u64 D, A, B", remainder_u64},
        {"or.b16 bh, bh, 1; div.u16 dh, ah, bh", quotient_u16},
        {"min.s16 dh, ah, bh", least_s16},
        {"max.u64 D, A, B", greatest_u64},
        {"shl.b32 d, a, b", left_32},
        {"shl.b64 D, A, b", left_64},
        {"shr.u16 dh, ah, b", right_u16},
        {"shr.s16 dh, ah, b", right_s16},
        {"shr.s32 d, a, b", right_s32},
        {"shr.s64 D, A, b", right_s64},
        {"and.b64 D, A, B; xor.b64 D, D, C; not.b64 D, D", logic_64},
        {"setp.lt.s64 p, A, B; selp.b64 D, A, C, p", choice_s64},
        {"setp.lo.u16 p|q, ah, bh; selp.b32 d, a, c, q", choice_u16},
    };

    assert_rows(rows, COUNT_OF(rows));
}

static unsigned bit(uint64_t value, unsigned index)
{
    return value >> index & 1;
}

static uint64_t extracted(uint64_t a, uint8_t position, uint8_t length, unsigned top,
                          bool is_signed)
{
    unsigned fill = is_signed && length && bit(a, MIN(position + length - 1U, top));
    uint64_t d = 0;

    for (unsigned i = 0; i <= top; i++)
        d |= (uint64_t)(i < length && position + i <= top ? bit(a, position + i) : fill) << i;
    return d;
}

static uint64_t inserted(uint64_t a, uint64_t b, uint8_t position, uint8_t length, unsigned top)
{
    for (unsigned i = 0; i < length && position + i <= top; i++)
        b = (b & ~(1ULL << (position + i))) | (uint64_t)bit(a, i) << (position + i);
    return b;
}

static uint32_t highest(uint64_t a, int top)
{
    while (top >= 0 && !bit(a, top))
        top--;
    return top;
}

static uint64_t reversed(uint64_t a, unsigned top)
{
    return top == 0 ? a & 1 : (a & 1) << top | reversed(a >> 1, top - 1);
}

static unsigned ones(uint64_t a)
{
    return a ? (a & 1) + ones(a >> 1) : 0;
}

static uint32_t permuted(uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t d = 0;

    for (unsigned i = 0; i < 32; i++) {
        unsigned selector = c >> i / 8 * 4 & 15;

        d |= bit(selector & 4 ? b : a, selector % 4 * 8 + (selector & 8 ? 7 : i % 8)) << i;
    }
    return d;
}

REFERENCE(field_u32, extracted(a, b, c, 31, false))
REFERENCE(field_s32, extracted(a, b, c, 31, true))
REFERENCE(field_u64, extracted(A, b, c, 63, false))
REFERENCE(field_s64, extracted(A, b, c, 63, true))
REFERENCE(insertion_32, inserted(a, b, c, e, 31))
REFERENCE(insertion_64, inserted(A, B, c, e, 63))
REFERENCE(highest_s32, highest(sa < 0 ? ~a : a, 31))
REFERENCE(highest_shift_64, A ? 63 - highest(A, 63) : UINT32_MAX)
REFERENCE(zeros_32, WORD(31 - highest(a, 31)))
REFERENCE(reversal_32, reversed(a, 31))
REFERENCE(reversal_64, reversed(A, 63))
REFERENCE(ones_64, ones(A))
REFERENCE(mask_clamped, inserted(-1ULL, 0, MIN(a, 32), MIN(b, 32), 31))
REFERENCE(extension_wrapped, extracted(a, 0, b % 32, 31, true))
REFERENCE(funnel_left, c >= 32 ? a : c ? WORD(b << c | a >> (32 - c)) : b)
REFERENCE(funnel_right, c % 32 ? WORD(b << (32 - c % 32) | a >> c % 32) : a)
REFERENCE(permutation, permuted(a, b, c))
REFERENCE(forward_bytes, WORD(((uint64_t)b << 32 | a) >> c % 4 * 8))
REFERENCE(masked_xor, (a & b) ^ ~c)

/* PTX keeps a position and a length under 256, and for 64 bits ptxas relies on that. */
#define BYTES(x, y) "and.b32 " x ", " x ", 255; and.b32 " y ", " y ", 255;"

TEST(bits_and_fields)
{
    static const struct row rows[] = {
        {"bfe.u32 d, a, b, c", field_u32},
        {"bfe.s32 d, a, b, c", field_s32},
        {BYTES("b", "c") "bfe.u64 D, A, b, c", field_u64},
        {BYTES("b", "c") "bfe.s64 D, A, b, c", field_s64},
        {"bfi.b32 d, a, b, c, e", insertion_32},
        {BYTES("c", "e") "bfi.b64 D, A, B, c, e", insertion_64},
        {"bfind.s32 d, a", highest_s32},
        {"bfind.shiftamt.u64 d, A", highest_shift_64},
        {"clz.b32 d, a", zeros_32},
        {"brev.b32 d, a", reversal_32},
        {"brev.b64 D, A", reversal_64},
        {"popc.b64 d, A", ones_64},
        {"bmsk.clamp.b32 d, a, b", mask_clamped},
        {"szext.wrap.s32 d, a, b", extension_wrapped},
        {"shf.l.clamp.b32 d, a, b, c", funnel_left},
        {"shf.r.wrap.b32 d, a, b, c", funnel_right},
        {"prmt.b32 d, a, b, c", permutation},
        {"prmt.b32.f4e d, a, b, c", forward_bytes},
        {"lop3.b32 d, a, b, c, ((0xf0 & 0xcc) ^ ~0xaa) & 0xff", masked_xor},
    };

    assert_rows(rows, COUNT_OF(rows));
    assert_gives("prmt.b32.b4e d, a, b, 1", 0x66770011, 0x33221100, 0x77665544);
    assert_gives("prmt.b32.ecl d, a, b, 2", 0x33222222, 0x33221100);
    assert_gives("prmt.b32.ecr d, a, b, 1", 0x11111100, 0x33221100);
    assert_gives("fns.b32 d, a, 2, 2", 5, 0xaaaaaaaa);
    assert_gives("fns.b32 d, a, 2, -1", 1, 0xaaaaaaaa);
    assert_gives("fns.b32 d, a, 2, -2", UINT32_MAX, 0xaaaaaaaa);
    assert_gives("fns.b32 d, a, 3, 0", 3, 0xaaaaaaaa);
    assert_gives("cnot.b16 dh, ah", 1, 0x10000);
}

static int64_t low_24(uint32_t value)
{
    return (int32_t)(value << 8) >> 8;
}

static int64_t byte_products(uint32_t signed_bytes, uint32_t unsigned_bytes)
{
    int64_t sum = 0;

    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(signed_bytes >> shift) * (uint8_t)(unsigned_bytes >> shift);
    return sum;
}

REFERENCE(sum_64, A + B)
REFERENCE(upper_sum_128, ((unsigned __int128)A * B + C) >> 64)
REFERENCE(saturated_sum, WORD(CLAMP(sa + sb, INT32_MIN, INT32_MAX)))
REFERENCE(saturated_upper, WORD(CLAMP((sa * sb >> 32) + sc, INT32_MIN, INT32_MAX)))
REFERENCE(upper_24, WORD((low_24(a) * low_24(b) >> 16) + c))
REFERENCE(distance_sum, WORD(c + MAX(sa, sb) - MIN(sa, sb)))
REFERENCE(dot_4, WORD(c + byte_products(a, b)))
REFERENCE(dot_2, WORD(c + (int16_t)a * (int8_t)(b >> 16) + (sa >> 16) * (sb >> 24)))
REFERENCE(pair_maximum, MAX(MAX(sa >> 16, sb >> 16), 0) << 16 | MAX(MAX((int16_t)a, (int16_t)b), 0))
REFERENCE(choice_by_sign, sc >= 0 ? A : B)
REFERENCE(truth_word, sa > sb ? UINT32_MAX : 0)

#define HALVES "mov.b64 {a, c}, A; mov.b64 {b, e}, B;"

TEST(carries_saturation_and_products)
{
    static const struct row rows[] = {
        {HALVES "add.cc.u32 a, a, b; addc.u32 c, c, e; mov.b64 D, {a, c}", sum_64},
        {HALVES "sub.cc.u32 a, a, b; subc.u32 c, c, e; mov.b64 D, {a, c}", difference_64},
        {"mad.lo.cc.u64 E, A, B, C; madc.hi.u64 D, A, B, 0", upper_sum_128},
        {"add.sat.s32 d, a, b", saturated_sum},
        {"mad.hi.sat.s32 d, a, b, c", saturated_upper},
        {"mad24.hi.s32 d, a, b, c", upper_24},
        {"sad.s32 d, a, b, c", distance_sum},
        {"dp4a.s32.u32 d, a, b, c", dot_4},
        {"dp2a.hi.s32.s32 d, a, b, c", dot_2},
        {"max.relu.s16x2 d, a, b", pair_maximum},
        {"slct.b64.s32 D, A, B, c", choice_by_sign},
        {"set.gt.u32.s32 d, a, b", truth_word},
    };

    assert_rows(rows, COUNT_OF(rows));
    assert_gives("add.u16x2 d, a, b", 0x00020000, 0x0001ffff, 0x00010001);
    /* As ptxas folds them: a borrow clears the flag. */
    assert_gives("sub.cc.u32 c, a, b; addc.u32 d, 10, 0", 10, 0, 1);
    assert_gives("add.cc.u32 c, a, b; subc.u32 d, 10, 0", 9, 1, 1);
}

REFERENCE(narrowed_s8, WORD((int8_t)a))
REFERENCE(saturated_u16, CLAMP(SA, 0, 0xffff))
REFERENCE(saturated_s32, MIN(A, INT32_MAX))
REFERENCE(widened_s16, (int16_t)a)
REFERENCE(packed_bytes, WORD(c << 16 | CLAMP(sa, 0, 255) << 8 | CLAMP(sb, 0, 255)))

TEST(conversions)
{
    static const struct row rows[] = {
        {"cvt.s8.s32 d, a", narrowed_s8},
        {"cvt.sat.u16.s64 dh, A", saturated_u16},
        {"cvt.sat.s32.u64 d, A", saturated_s32},
        {"cvt.u64.s16 D, ah", widened_s16},
        {"cvt.pack.sat.u8.s32.b32 d, a, b, c", packed_bytes},
    };

    assert_rows(rows, COUNT_OF(rows));
}

TEST(video)
{
    assert_gives("vabsdiff4.u32.u32.u32.add d, a, b, c", 1000 + 255 + 1 + 0 + 16, 0xff010520,
                 0x00020510, 1000);
    assert_gives("vadd4.s32.s32.s32.sat d, a, b, c", 0x7f80ff02, 0x7f800001, 0x01ffff01);
    assert_gives("vsub2.u32.u32.u32.sat d.h1, a.h01, b, c", 0x0004bbbb, 0x00010009, 0x00050000,
                 0xaaaabbbb);
    assert_gives("vavrg2.s32.s32.s32 d, a, b, c", 0xfffe0002, 0xffff0001, 0xfffe0002);
    assert_gives("vset4.s32.u32.lt d, a, b, c", 0x01000100, 0xff050102, 0x0005ff01);
    assert_gives("vmin.s32.s32.s32.add d, a.b1, b.h1, c", 8, 0xfe00, 0x00030000, 10);
    assert_gives("vadd.u32.u32.u32.sat d.b2, a, b, c", 0x11ff3344, 200, 100, 0x11223344);
    assert_gives("vshr.u32.u32.u32.clamp.add d, a, b, c", 5, UINT32_MAX, 40, 5);
    assert_gives("vmad.s32.s32.u32.sat d, -a.h0, b, c", 0x80000000, 0x7fff, INT32_MAX, 1);
    assert_gives("vmad.s32.s32.u32.sat d, -a.h0, b, c", 0x8000, 0x7fff, UINT32_MAX, 1);
    assert_gives("vmad.u32.u32.u32.po.shr7 d, a, b, c", 2, 16, 15, 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_arithmetic),
        cmocka_unit_test(bits_and_fields),
        cmocka_unit_test(carries_saturation_and_products),
        cmocka_unit_test(conversions),
        cmocka_unit_test(video),
        cmocka_unit_test(machine_code_gives_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
