/* The two steps of a matrix product that take its time. */
#include "simulator/ops/float_steps_vector.h"
#include "simulator/ops/vector_build.h"

#define COLUMNS 8 /* every shape has a multiple of this many, and of this many rows */

#define WIDEN(expression)                     \
    all_lanes (lane) {                        \
        uint32_t bits = words[lane] >> shift; \
                                              \
        values[lane] = expression;            \
    }                                         \
    return

static void widen(double *values, const void *row, enum ir_type type, unsigned element)
{
    unsigned unused = 32 - MIN(ir_types[type].bits, 32), shift = element * ir_types[type].bits;
    const uint32_t *words = row;

    switch (type) {
    case IR_F64:
        memcpy(values, row, WARP_LANES * sizeof *values);
        return;
    case IR_F32:
        WIDEN(float_from_bits(bits));
    case IR_TF32:
        WIDEN(float_from_bits(bits & ~0x1fffU));
    case IR_F16:
        WIDEN(f16_value(bits));
    case IR_BF16:
        WIDEN(bf16_value(bits));
    case IR_E5M2:
        WIDEN(e5m2_value(bits));
    case IR_E4M3:
        WIDEN(e4m3_value(bits));
    default:
        if (ir_types[type].class == IR_SIGNED) {
            WIDEN((int32_t)(bits << unused) >> unused);
        }
        WIDEN(bits << unused >> unused);
    }
}

static void narrow(void *row, const double *values, enum ir_type type, unsigned element)
{
    uint32_t *words = row, kept = element ? UINT16_MAX : 0;

    if (type == IR_F64)
        memcpy(row, values, WARP_LANES * sizeof *values);
    else if (type == IR_F16)
        all_lanes (lane)
            words[lane] = (words[lane] & kept) | f16_bits(narrow_to_odd(values[lane]))
                                                     << 16 * element;
    else
        all_lanes (lane)
            words[lane] = float_to_bits(canonicalize_nan((float)values[lane]));
}

typedef double columns __attribute__((vector_size(COLUMNS * sizeof(double)), aligned(8)));

static void multiply_add(double *sums, const double *a, const double *b, unsigned rows,
                         unsigned width, unsigned depth)
{
    enum { ROWS_AT_ONCE = 4 };

    for (unsigned row = 0; row < rows; row += ROWS_AT_ONCE) {
        for (unsigned column = 0; column < width; column += COLUMNS) {
            columns partial[ROWS_AT_ONCE];

            for (unsigned i = 0; i < ROWS_AT_ONCE; i++)
                partial[i] = *(columns *)&sums[(row + i) * width + column];
            for (unsigned k = 0; k < depth; k++)
                for (unsigned i = 0; i < ROWS_AT_ONCE; i++)
                    partial[i] +=
                        a[(row + i) * depth + k] * *(const columns *)&b[k * width + column];
            for (unsigned i = 0; i < ROWS_AT_ONCE; i++)
                *(columns *)&sums[(row + i) * width + column] = partial[i];
        }
    }
}

const struct matrix_steps PER_BUILD(matrix_steps) = {widen, narrow, multiply_add};
