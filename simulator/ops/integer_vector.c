/* Integer arithmetic, logic and comparisons, for all 32 lanes at once. */
#include "simulator/ops/lanewise_vector.h"

#define SELECTION(name, type)                                                  \
    static void name(struct warp *warp, const struct op *op)                   \
    {                                                                          \
        type *results = op_row(warp, op, 0);                                   \
        const type *a_row = op_row(warp, op, 1), *b_row = op_row(warp, op, 2); \
        uint32_t chosen = op_predicate(warp, op, 3);                           \
                                                                               \
        all_lanes (lane) {                                                     \
            type a = A, b = B;                                                 \
                                                                               \
            results[lane] = chosen & lane_bits[lane] ? a : b;                  \
        }                                                                      \
    }

#define LOGICAL(name, expression)                                                  \
    static void name(struct warp *warp, const struct op *op)                       \
    {                                                                              \
        const uint32_t *a_row = op_row(warp, op, 1), *b_row = op_row(warp, op, 2); \
        const unsigned lane = 0;                                                   \
                                                                                   \
        (void)b_row;                                                               \
        op_predicate(warp, op, 0) = expression;                                    \
    }

#define CARRYING(name, type)                                                   \
    static void name(struct warp *warp, const struct op *op)                   \
    {                                                                          \
        const type *a_row = op_row(warp, op, 2), *b_row = op_row(warp, op, 3); \
        type *results = op_row(warp, op, 0);                                   \
        uint32_t carries_in = op_predicate(warp, op, 4);                       \
        int32_t carries[WARP_LANES];                                           \
                                                                               \
        all_lanes (lane) {                                                     \
            type a = A, sum = a + B;                                           \
            type total = sum + ((carries_in & lane_bits[lane]) != 0);          \
                                                                               \
            results[lane] = total;                                             \
            carries[lane] = -((sum < a) | (total < sum));                      \
        }                                                                      \
        op_predicate(warp, op, 1) = lanes_to_mask(carries);                    \
    }

/*
 * A quotient of 32-bit integers is exact in double precision, where it can be vectorized. PTX
 * leaves division by zero to the machine; here the quotient is all ones, as on a GPU.
 */
INLINE u32 divide_u32(u32 a, u32 b)
{
    u32 quotient = (u32)((double)a / (double)(b | (b == 0)));

    return b ? quotient : UINT32_MAX;
}

INLINE u32 divide_s32(s32 a, s32 b)
{
    s32 divisor = b == 0 || b == -1 ? 1 : b;
    u32 quotient = (s32)((double)a / (double)divisor);

    return b == 0 ? UINT32_MAX : b == -1 ? -quotient : quotient;
}

/* 64-bit division is slow, and most operands are indices that fit in 32 bits. */
INLINE u64 divide_u64(u64 a, u64 b)
{
    return !b ? UINT64_MAX : (a | b) >> 32 ? a / b : (u32)a / (u32)b;
}

INLINE u64 divide_s64(s64 a, s64 b)
{
    return b == -1 ? -(u64)a : !b || (a | b) >= 0 ? divide_u64(a, b) : (u64)(a / b);
}

INLINE u32 bit_length(u32 x)
{
    x |= x >> 1;
    x |= x >> 2;
    x |= x >> 4;
    x |= x >> 8;
    return count_ones(x | x >> 16);
}

INLINE u32 reverse_bits(u32 x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    x = (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
    return x << 16 | x >> 16;
}

/* As in PTX, and not in C, a shift by 32 or more leaves nothing. */
INLINE u32 left(u32 x, u32 amount)
{
    return x << (amount & 31) & -(u32)(amount < 32);
}

INLINE u32 right(u32 x, u32 amount)
{
    return x >> (amount & 31) & -(u32)(amount < 32);
}

INLINE u32 field_mask(u32 length)
{
    return ~left(UINT32_MAX, length & 0xff);
}

INLINE u32 chosen_byte(u32 a, u32 b, u32 selectors, unsigned position)
{
    u32 selector = selectors >> 4 * position;
    u32 byte = (selector & 4 ? b : a) >> 8 * (selector & 3) & 0xff;

    return (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * position;
}

#define BYTE(type, x, position) (u32)((type)((x) << (24 - 8 * (position))) >> 24)
#define DOT(a_type, b_type)                                                                  \
    (C + BYTE(a_type, A, 0) * BYTE(b_type, B, 0) + BYTE(a_type, A, 1) * BYTE(b_type, B, 1) + \
     BYTE(a_type, A, 2) * BYTE(b_type, B, 2) + BYTE(a_type, A, 3) * BYTE(b_type, B, 3))

static void insert_field(struct warp *warp, const struct op *op)
{
    const u32 *a_row = op_row(warp, op, 1), *b_row = op_row(warp, op, 2);
    const u32 *positions = op_row(warp, op, 3), *lengths = op_row(warp, op, 4);
    u32 *results = op_row(warp, op, 0);

    all_lanes (lane) {
        u32 position = positions[lane] & 0xff, field = left(field_mask(lengths[lane]), position);

        results[lane] = (B & ~field) | (left(A, position) & field);
    }
}

/* Each bit of `when` chooses between those of the other two. */
INLINE u32 choose_bits(u32 when, u32 if_set, u32 if_clear)
{
    return if_clear ^ (when & (if_set ^ if_clear));
}

INLINE u32 look_up_bits(const u32 outcomes[8], u32 a, u32 b, u32 c)
{
    return choose_bits(a,
                       choose_bits(b, choose_bits(c, outcomes[7], outcomes[6]),
                                   choose_bits(c, outcomes[5], outcomes[4])),
                       choose_bits(b, choose_bits(c, outcomes[3], outcomes[2]),
                                   choose_bits(c, outcomes[1], outcomes[0])));
}

INLINE void apply_truth_table(struct warp *warp, const struct op *op, bool is_predicate)
{
    const u32 *a_row = op_row(warp, op, 1), *b_row = op_row(warp, op, 2);
    const u32 *c_row = op_row(warp, op, 3);
    u32 *results = op_row(warp, op, 0), outcomes[8];

    for (unsigned i = 0; i < COUNT_OF(outcomes); i++)
        outcomes[i] = -(u32)(op_instruction(op)->truth_table >> i & 1);
    if (is_predicate)
        *results = look_up_bits(outcomes, *a_row, *b_row, *c_row);
    else
        all_lanes (lane)
            results[lane] = look_up_bits(outcomes, A, B, C);
}

static void logic_u32(struct warp *warp, const struct op *op)
{
    apply_truth_table(warp, op, false);
}

static void logic_predicate(struct warp *warp, const struct op *op)
{
    apply_truth_table(warp, op, true);
}

static void select_predicate(struct warp *warp, const struct op *op)
{
    op_predicate(warp, op, 0) = choose_bits(op_predicate(warp, op, 3), op_predicate(warp, op, 1),
                                            op_predicate(warp, op, 2));
}

static void pick_bytes(struct warp *warp, const struct op *op)
{
    u32 *results = op_row(warp, op, 0), shifts[4];
    const u32 *rows[4];

    for (unsigned i = 0; i < 4; i++) {
        unsigned selector = op_instruction(op)->selectors >> 4 * i;

        rows[i] = op_row(warp, op, selector & 4 ? 2 : 1);
        shifts[i] = 8 * (selector & 3);
    }
    all_lanes (lane)
        results[lane] =
            (rows[0][lane] >> shifts[0] & 0xff) | (rows[1][lane] >> shifts[1] & 0xff) << 8 |
            (rows[2][lane] >> shifts[2] & 0xff) << 16 | rows[3][lane] >> shifts[3] << 24;
}

/* clang-format off */
#define INTEGERS(u, s, bits, wide_u, wide_s)                                        \
    LANEWISE(move_##u, u, A)                                                        \
    LANEWISE(add_##u, u, A + B)                                                     \
    LANEWISE(sub_##u, u, A - B)                                                     \
    LANEWISE(mul_##u, u, A * B)                                                     \
    LANEWISE(mad_##u, u, A * B + C)                                                 \
    LANEWISE(high_##u, u, (wide_u)A * B >> bits)                                    \
    LANEWISE(high_##s, s, (wide_s)A * B >> bits)                                    \
    LANEWISE(div_##u, u, divide_##u(A, B))                                          \
    LANEWISE(div_##s, u, divide_##s(A, B))                                          \
    LANEWISE(rem_##u, u, A - divide_##u(A, B) * B)                                  \
    LANEWISE(rem_##s, u, A - divide_##s(A, B) * B)                                  \
    LANEWISE(min_##u, u, MIN(A, B))                                                 \
    LANEWISE(min_##s, s, MIN(A, B))                                                 \
    LANEWISE(max_##u, u, MAX(A, B))                                                 \
    LANEWISE(max_##s, s, MAX(A, B))                                                 \
    LANEWISE(abs_##s, u, (s)A < 0 ? -A : A)                                         \
    LANEWISE(neg_##u, u, -A)                                                        \
    LANEWISE(and_##u, u, A & B)                                                     \
    LANEWISE(or_##u, u, A | B)                                                      \
    LANEWISE(xor_##u, u, A ^ B)                                                     \
    LANEWISE(not_##u, u, ~A)                                                        \
    LANEWISE(add3_##u, u, A + B + C)                                                \
    CARRYING(add_carry_##u, u)                                                      \
    MIXED(shl_##u, u, u, u32, A << (u)(B & (bits - 1)) & -(u)(B < bits))            \
    MIXED(shl_add_##u, u, u, u32, (A << (u)(B & (bits - 1)) & -(u)(B < bits)) + C)  \
    MIXED(shr_##u, u, u, u32, A >> (u)(B & (bits - 1)) & -(u)(B < bits))            \
    MIXED(shr_##s, s, s, u32, A >> (u)MIN(B, bits - 1))                             \
    SELECTION(select_##u, u)                                                        \
    COMPARISON(equal_##u, u, A == B)                                                \
    COMPARISON(less_##u, u, A < B)                                                  \
    COMPARISON(less_##s, s, A < B)                                                  \
    COMPARISON(less_equal_##u, u, A <= B)                                           \
    COMPARISON(less_equal_##s, s, A <= B)

#define INTEGER_ROWS(U, S, u, s)                                                    \
    {move_##u, IR_MOVE, U}, {select_##u, IR_SELECT, U},                             \
    {add_##u, IR_ADD, U}, {sub_##u, IR_SUB, U}, {add3_##u, IR_ADD3, U},             \
    {add_carry_##u, IR_ADD_CARRY, U}, {shl_add_##u, IR_SHL_ADD, U},                 \
    {mul_##u, IR_MUL, U}, {mad_##u, IR_MAD, U},                                     \
    {high_##u, IR_MUL_HIGH, U}, {high_##s, IR_MUL_HIGH, S},                         \
    {div_##u, IR_DIV, U}, {div_##s, IR_DIV, S},                                     \
    {rem_##u, IR_REM, U}, {rem_##s, IR_REM, S},                                     \
    {min_##u, IR_MIN, U}, {min_##s, IR_MIN, S},                                     \
    {max_##u, IR_MAX, U}, {max_##s, IR_MAX, S},                                     \
    {abs_##s, IR_ABS, S}, {neg_##u, IR_NEG, U},                                     \
    {and_##u, IR_AND, U}, {or_##u, IR_OR, U}, {xor_##u, IR_XOR, U},                 \
    {not_##u, IR_NOT, U},                                                           \
    {shl_##u, IR_SHL, U}, {shr_##u, IR_SHR, U}, {shr_##s, IR_SHR, S},               \
    {equal_##u, IR_EQUAL, U}, {less_##u, IR_LESS, U}, {less_##s, IR_LESS, S},       \
    {less_equal_##u, IR_LESS_EQUAL, U}, {less_equal_##s, IR_LESS_EQUAL, S}

#define EXTENSION(X, to, TO, from, FROM)                                            \
    X(from##_to_##to, (IR_CONVERT, TO, .source_type = FROM), to, u32, (from)A)

#define OTHERS(X)                                                                   \
    X(wide_u32, (IR_MUL_WIDE, IR_U32), u64, u32, (u64)A * B)                        \
    X(wide_s32, (IR_MUL_WIDE, IR_S32), s64, s32, (s64)A * B)                        \
    X(mad_wide_u32, (IR_MAD_WIDE, IR_U32), u64, u32, (u64)A * B + C)                \
    X(mad_wide_s32, (IR_MAD_WIDE, IR_S32), u64, s32, (s64)A * B + C)                \
    X(pack_words, (IR_PACK_WORDS), u64, u32, A | (u64)B << 32)                      \
    X(low_word, (IR_LOW_WORD), u32, u64, A)                                         \
    X(high_word, (IR_HIGH_WORD), u32, u64, A >> 32)                                 \
    EXTENSION(X, u32, IR_U32, uint8_t, IR_U8)                                       \
    EXTENSION(X, u32, IR_U32, int8_t, IR_S8)                                        \
    EXTENSION(X, u32, IR_U32, uint16_t, IR_U16)                                     \
    EXTENSION(X, u32, IR_U32, int16_t, IR_S16)                                      \
    EXTENSION(X, u64, IR_U64, uint8_t, IR_U8)                                       \
    EXTENSION(X, u64, IR_U64, int8_t, IR_S8)                                        \
    EXTENSION(X, u64, IR_U64, uint16_t, IR_U16)                                     \
    EXTENSION(X, u64, IR_U64, int16_t, IR_S16)                                      \
    EXTENSION(X, u64, IR_U64, u32, IR_U32)                                          \
    EXTENSION(X, u64, IR_U64, s32, IR_S32)                                          \
    X(count_u32, (IR_COUNT_ONES, IR_U32), u32, u32, count_ones(A))                  \
    X(count_u64, (IR_COUNT_ONES, IR_U64), u32, u64, count_ones(A) + count_ones(A >> 32)) \
    X(highest_u32, (IR_HIGHEST_ONE, IR_U32), u32, u32, bit_length(A) - 1)           \
    X(reverse_u32, (IR_REVERSE_BITS, IR_U32), u32, u32, reverse_bits(A))            \
    X(extract_u32, (IR_EXTRACT_FIELD, IR_U32), u32, u32, right(A, B & 0xff) & field_mask(C)) \
    X(funnel_left, (IR_FUNNEL_LEFT), u32, u32, left(B, C) | right(A, 32 - C))       \
    X(funnel_right, (IR_FUNNEL_RIGHT), u32, u32, right(A, C) | left(B, 32 - C))     \
    X(permute, (IR_PERMUTE), u32, u32, chosen_byte(A, B, C, 0) | chosen_byte(A, B, C, 1) | \
                                       chosen_byte(A, B, C, 2) | chosen_byte(A, B, C, 3))  \
    X(dot_u32, (IR_DOT4, IR_U32, .source_type = IR_U32), u32, u32, DOT(u32, u32))   \
    X(dot_s32, (IR_DOT4, IR_S32, .source_type = IR_S32), u32, u32, DOT(s32, s32))

INTEGERS(u32, s32, 32, u64, s64)
INTEGERS(u64, s64, 64, unsigned __int128, __int128)
OTHERS(FORM_HANDLER) // NOLINT(bugprone-signed-char-misuse): extending the sign is the point

LOGICAL(move_predicate, A)
LOGICAL(and_predicate, A & B)
LOGICAL(or_predicate, A | B)
LOGICAL(xor_predicate, A ^ B)
LOGICAL(not_predicate, ~A)

const struct vector_form PER_BUILD(integer_forms)[] = {
    INTEGER_ROWS(IR_U32, IR_S32, u32, s32),
    INTEGER_ROWS(IR_U64, IR_S64, u64, s64),
    OTHERS(FORM_ROW)
    {logic_u32, IR_LOGIC, IR_U32}, {pick_bytes, IR_PICK_BYTES},
    {insert_field, IR_INSERT_FIELD, IR_U32},
    {move_predicate, IR_MOVE, IR_PRED}, {select_predicate, IR_SELECT, IR_PRED},
    {and_predicate, IR_AND, IR_PRED}, {or_predicate, IR_OR, IR_PRED},
    {xor_predicate, IR_XOR, IR_PRED}, {not_predicate, IR_NOT, IR_PRED},
    {logic_predicate, IR_LOGIC, IR_PRED},
    {NULL},
};
/* clang-format on */
