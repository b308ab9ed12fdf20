/*
 * One warp's share of a warp-group product: 16 rows of D = A * B + C. It finishes at once.
 *
 * Both factors are 32 bytes deep, whatever their type. A line is a row of A or a column of B.
 * Sums of products are taken in single precision, which is exact for the integer types.
 */
#include "simulator/machine/machine.h"
#include "simulator/ops/float_steps_vector.h"
#include "simulator/ops/swizzle.h"
#include "simulator/ops/vector_build.h"

#define ROWS 16
#define MAX_COLUMNS 256
#define DEPTH_BYTES 32
#define PIECES_DEEP (DEPTH_BYTES / SWIZZLE_PIECE_BYTES)
#define TILE_REGISTERS 4 /* of 32-bit sums, for 16 rows of 8 columns */

/* Line i's element k is at values[i * line_step + k * depth_step]. */
struct factor {
    float *values;
    unsigned line_step, depth_step;
};

/* ---- Reading the factors ---- */

/* The analyser supposes products without columns, which fill no buffer. */
/* NOLINTBEGIN(clang-analyzer-core.*) */

union descriptor {
    /* Addresses and strides count 16 bytes. */
    struct {
        uint64_t start : 14, : 2, leading_stride : 14, : 2, stride : 14, : 3;
        uint64_t first_line : 3, : 10, swizzle : 2;
    };
    uint64_t bits;
};

/* Shared memory holds a factor as rows of pieces: lines, or when transposed, steps in depth. */
struct layout {
    uint32_t start, first_line, row_bytes;
    uint32_t next_rows;   /* from a row to the one eight further on */
    uint32_t next_pieces; /* from a piece to the one `row_bytes` further along its row */
};

static struct layout layout_of(uint64_t bits, bool is_transposed)
{
    static const uint8_t row_bytes[] = {16, 128, 64, 32};
    union descriptor descriptor = {.bits = bits};
    uint32_t leading = descriptor.leading_stride * SWIZZLE_PIECE_BYTES;
    uint32_t other = descriptor.stride * SWIZZLE_PIECE_BYTES;
    bool swaps = is_transposed && !descriptor.swizzle;

    return (struct layout){descriptor.start * SWIZZLE_PIECE_BYTES, descriptor.first_line,
                           row_bytes[descriptor.swizzle], swaps ? leading : other,
                           swaps ? other : leading};
}

/* Copies a rectangle of pieces, row after row. */
static void gather(struct warp *warp, const struct op *op, struct layout layout, unsigned first_row,
                   unsigned rows, unsigned first_piece, unsigned pieces, uint8_t *into)
{
    const uint8_t *shared = warp->shared;
    uint32_t shared_bytes = warp->shared_bytes, offsets[MAX_COLUMNS / TILE_LINES];

    for (unsigned i = 0; i < pieces; i++) {
        uint32_t byte = (first_piece + i) * SWIZZLE_PIECE_BYTES;

        offsets[i] = byte / layout.row_bytes * layout.next_pieces + byte % layout.row_bytes;
    }
    for (unsigned row = first_row; row < first_row + rows; row++) {
        uint32_t start = layout.start + row / TILE_LINES * layout.next_rows +
                         row % TILE_LINES * layout.row_bytes;

        for (unsigned i = 0; i < pieces; i++, into += SWIZZLE_PIECE_BYTES) {
            uint32_t address = swizzle(start + offsets[i], layout.row_bytes, layout.first_line);

            if (unlikely(address + SWIZZLE_PIECE_BYTES > shared_bytes))
                warp_fault(warp, op, 0, SIM_ILLEGAL_ADDRESS,
                           "a matrix reaches offset %u, in %u bytes of shared memory", address,
                           shared_bytes);
            memcpy(into, shared + address, SWIZZLE_PIECE_BYTES);
        }
    }
}

#define WIDEN(element_type, expression)                         \
    for (size_t i = 0; i < bytes / sizeof(element_type); i++)   \
        values[i] = expression(((const element_type *)raw)[i]); \
    return

INLINE float tf32_value(uint32_t bits)
{
    return float_from_bits(bits & ~0x1fffU);
}

static void widen(float *restrict values, const void *restrict raw, size_t bytes, enum ir_type type)
{
    switch (type) {
    case IR_F16:
#ifdef LANES_AVX2
        for (size_t i = 0; i < bytes / sizeof(__m128i); i++)
            _mm256_storeu_ps(values + 8 * i,
                             _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)raw + i)));
        return;
#else
        WIDEN(uint16_t, f16_value);
#endif
    case IR_BF16:
        WIDEN(uint16_t, bf16_value);
    case IR_TF32:
        WIDEN(uint32_t, tf32_value);
    case IR_E4M3:
        WIDEN(uint8_t, e4m3_value);
    case IR_E5M2:
        WIDEN(uint8_t, e5m2_value);
    case IR_S8:
        WIDEN(int8_t, (float));
    default:
        WIDEN(uint8_t, (float));
    }
}

/* A's four registers are its upper and lower rows, for the first half of the depth and the rest. */
static void gather_registers(const struct warp *warp, const struct op *op, unsigned operand,
                             uint32_t into[ROWS][PIECES_DEEP][LANES_PER_LINE])
{
    for (unsigned reg = 0; reg < GROUP_A_REGISTERS; reg++)
        for (unsigned line = 0; line < TILE_LINES; line++)
            memcpy(into[reg % 2 * TILE_LINES + line][reg / 2],
                   op_u32(warp, op, operand + reg) + line * LANES_PER_LINE, SWIZZLE_PIECE_BYTES);
}

static struct factor read_factor(struct warp *warp, const struct op *op,
                                 const struct ir_group_factor *form, unsigned operand,
                                 unsigned first_line, unsigned lines, float *values)
{
    _Alignas(32) uint8_t raw[MAX_COLUMNS * DEPTH_BYTES] = {0};
    unsigned depth = DEPTH_BYTES / ir_type_bytes(form->type), per_piece = depth / PIECES_DEEP;

    if (form->is_in_registers) {
        gather_registers(warp, op, operand, (void *)raw);
    } else {
        struct layout layout =
            layout_of(op_u64(warp, op, operand)[__builtin_ctz(warp->mask)], form->is_transposed);

        if (form->is_transposed)
            gather(warp, op, layout, 0, depth, first_line / per_piece, lines / per_piece, raw);
        else
            gather(warp, op, layout, first_line, lines, 0, PIECES_DEEP, raw);
    }
    widen(values, raw, lines * DEPTH_BYTES, form->type);
    return form->is_transposed ? (struct factor){values, 1, lines}
                               : (struct factor){values, depth, 1};
}

/* ---- Multiplying ---- */

typedef float eight_rows __attribute__((vector_size(TILE_LINES * sizeof(float))));

/* From four columns of eight, to eight rows of four. */
INLINE void interleave_four(float *rows, const float *columns)
{
#ifdef __SSE2__
    for (unsigned row = 0; row < TILE_LINES; row += 4) {
        __m128 quads[4];

        for (unsigned i = 0; i < 4; i++)
            quads[i] = _mm_load_ps(columns + i * TILE_LINES + row);
        _MM_TRANSPOSE4_PS(quads[0], quads[1], quads[2], quads[3]);
        for (unsigned i = 0; i < 4; i++)
            _mm_store_ps(rows + (row + i) * 4, quads[i]);
    }
#else
    all_lanes (lane)
        rows[lane] = columns[lane % 4 * TILE_LINES + lane / 4];
#endif
}

/*
 * Every other one of eight columns, in the order of the lanes that hold them: the upper eight rows
 * and the lower. Vectors run down the columns, so that B can stay in whatever order it came.
 */
INLINE void multiply_columns(const eight_rows a[][2], struct factor b, unsigned column,
                             unsigned depth, float *restrict upper, float *restrict lower)
{
    eight_rows sums[2][LANES_PER_LINE] = {0};
    const float *step = b.values + column * b.line_step;

    for (unsigned k = 0; k < depth; k++, step += b.depth_step)
#pragma GCC unroll 4
        for (unsigned i = 0; i < LANES_PER_LINE; i++) {
            float value = step[(size_t)2 * i * b.line_step];

            sums[0][i] += a[k][0] * value;
            sums[1][i] += a[k][1] * value;
        }
    interleave_four(upper, (const float *)sums[0]);
    interleave_four(lower, (const float *)sums[1]);
}

/* Gives A * B in the order of D's elements, with a row of lanes for each. */
static void multiply(struct warp *warp, const struct op *op, float products[][WARP_LANES])
{
    const struct ir_group_product *product = op_instruction(op)->group_product;
    unsigned depth = DEPTH_BYTES / ir_type_bytes(product->a.type);
    _Alignas(32) float a_values[ROWS * DEPTH_BYTES] = {0}, b_values[MAX_COLUMNS * DEPTH_BYTES];
    struct factor a =
        read_factor(warp, op, &product->a, op_source(op, GROUP_SUMS + op->result_count),
                    state_of(warp)->index % GROUP_WARPS * ROWS, ROWS, a_values);
    struct factor b =
        read_factor(warp, op, &product->b, op_source(op, GROUP_B), 0, product->columns, b_values);
    float sign = product->is_negated ? -1 : 1;
    eight_rows by_depth[DEPTH_BYTES][2];

    for (unsigned k = 0; k < depth; k++)
        for (unsigned row = 0; row < ROWS; row++)
            ((float *)by_depth[k])[row] = sign * a.values[row * a.line_step + k * a.depth_step];
    for (unsigned column = 0; column < product->columns; column += TILE_LINES) {
        for (unsigned odd = 0; odd < 2; odd++)
            multiply_columns(by_depth, b, column + odd, depth, products[odd], products[2 + odd]);
        products += TILE_REGISTERS;
    }
}

/* ---- Adding ---- */

static void add_floats(uint32_t *restrict sums, const uint32_t *c, const float *products)
{
    all_lanes (lane)
        sums[lane] = float_to_bits(canonicalize_nan(float_from_bits(c[lane]) + products[lane]));
}

static void add_halves(uint32_t *restrict sums, const uint32_t *c, const float *products)
{
    all_lanes (lane)
        sums[lane] = f16_bits(f16_value(c[lane]) + products[lane]) |
                     f16_bits(f16_value(c[lane] >> 16) + products[WARP_LANES + lane]) << 16;
}

static void add_integers(uint32_t *restrict sums, const uint32_t *c, const float *products)
{
    all_lanes (lane)
        sums[lane] = c[lane] + (int32_t)products[lane];
}

static void add_saturating(uint32_t *restrict sums, const uint32_t *c, const float *products)
{
    all_lanes (lane) {
        int64_t sum = (int64_t)(int32_t)c[lane] + (int32_t)products[lane];

        sums[lane] = MAX(MIN(sum, INT32_MAX), INT32_MIN);
    }
}

static __typeof__(add_floats) *adder_for(const struct ir_instruction *instruction)
{
    if (instruction->type == IR_S32)
        return instruction->flags & IR_SATURATE ? add_saturating : add_integers;
    return instruction->type == IR_F16 ? add_halves : add_floats;
}

void PER_BUILD(run_group_multiply)(struct warp *warp, const struct op *op)
{
    static const uint32_t zeros[WARP_LANES];
    _Alignas(32) float products[MAX_COLUMNS / 2][WARP_LANES];
    /* Apart from the rows, since one element of D may have the row of another of C. */
    _Alignas(32) uint32_t sums[MAX_COLUMNS / 2][WARP_LANES];

    warp_note_unknown_cost(warp, SIM_SHARED_LOAD);
    if (op_counts_only(op))
        return;

    __typeof__(add_floats) *add = adder_for(op_instruction(op));
    unsigned per_register = WORD_BYTES / ir_type_bytes(op_instruction(op)->type);
    bool adds_c = op_predicate(warp, op, op_source(op, GROUP_ADDS_C)) & warp->mask;

    multiply(warp, op, products);
    for (unsigned reg = 0; reg < op->result_count; reg++)
        add(sums[reg], adds_c ? op_u32(warp, op, op_source(op, GROUP_SUMS + reg)) : zeros,
            products[reg * per_register]);
    for (unsigned reg = 0; reg < op->result_count; reg++)
        memcpy(op_row(warp, op, reg), sums[reg], sizeof sums[reg]);
}

/* NOLINTEND(clang-analyzer-core.*) */
