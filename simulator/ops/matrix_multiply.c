/*
 * Matrix products: D = A * B + C.
 *
 * PTX leaves the order and rounding of the sums open, except for f64. Here they are taken in double
 * precision and rounded once, so results may differ from a GPU's in the last places.
 */
#include "simulator/ops/float_operands.h"
#include "simulator/ops/handlers.h"
#include "simulator/ops/vector_build.h"

struct product {
    const struct matrix_steps *steps;
    const struct fragment *fragments;
    unsigned first_operand[PRODUCT_MATRICES];
    uint16_t distances[PRODUCT_MATRICES][WARP_LANES];
};

/* Matrices are stored by rows, and the lines of B are columns. */
static unsigned index_of(const struct fragment *fragment, struct cell cell)
{
    return fragment->tiles_go_along ? cell.position * fragment->lines + cell.line
                                    : cell.line * fragment->length + cell.position;
}

/* How far each lane's cells lie from lane 0's. */
static void find_distances(const struct fragment *fragment, uint16_t distances[WARP_LANES])
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        distances[lane] = index_of(fragment, fragment_cell(fragment, lane, 0));
}

static void read_matrix(const struct warp *warp, const struct op *op, unsigned operand,
                        double *matrix)
{
    const struct product *product = op->data;
    const struct fragment *fragment = &product->fragments[operand];
    const uint16_t *distances = product->distances[operand];
    double values[WARP_LANES];

    memset(matrix, 0, fragment->lines * fragment->length * sizeof *matrix);
    for (unsigned reg = 0, element = 0; reg < fragment->registers; reg++) {
        const void *row = op_row(warp, op, product->first_operand[operand] + reg);

        for (unsigned i = 0; i < fragment->per_register; i++, element++) {
            double *first = matrix + index_of(fragment, fragment_cell(fragment, 0, element));

            product->steps->widen(values, row, fragment->type, i);
#pragma GCC unroll 8
            for (unsigned lane = 0; lane < WARP_LANES; lane++)
                first[distances[lane]] = values[lane];
        }
    }
}

static void write_sums(struct warp *warp, const struct op *op, const double *sums)
{
    const struct product *product = op->data;
    const struct fragment *fragment = &product->fragments[PRODUCT_D];
    double values[WARP_LANES];

    for (unsigned reg = 0, element = 0; reg < fragment->registers; reg++) {
        for (unsigned i = 0; i < fragment->per_register; i++, element++) {
            const double *first = sums + index_of(fragment, fragment_cell(fragment, 0, element));

#pragma GCC unroll 8
            for (unsigned lane = 0; lane < WARP_LANES; lane++)
                values[lane] = first[product->distances[PRODUCT_D][lane]];
            if (fragment->type != IR_S32)
                product->steps->narrow(op_row(warp, op, reg), values, fragment->type, i);
            for (unsigned lane = 0; fragment->type == IR_S32 && lane < WARP_LANES; lane++)
                op_u32(warp, op, reg)[lane] = saturate(
                    (int64_t)values[lane], op_instruction(op)->flags & IR_SATURATE ? 32 : 64, true);
        }
    }
}

static void add_fused_products(const struct ir_instruction *instruction, double *sums,
                               const double *a, const double *b)
{
    const struct matrix_shape shape = instruction->product->shape;

    fesetround(host_rounding(instruction->rounding));
    for (unsigned row = 0; row < shape.m; row++)
        for (unsigned column = 0; column < shape.n; column++, sums++)
            for (unsigned k = 0; k < shape.k; k++)
                *sums = fma(a[row * shape.k + k], b[k * shape.n + column], *sums);
    fesetround(FE_TONEAREST);
}

/* For single bits, a ^ b is (a - 1/2) * (1 - 2 * b) + 1/2. */
static void turn_xor_into_product(struct matrix_shape shape, double *sums, double *a, double *b)
{
    for (unsigned i = 0; i < shape.m * shape.k; i++)
        a[i] -= 0.5;
    for (unsigned i = 0; i < shape.k * shape.n; i++)
        b[i] = 1 - 2 * b[i];
    for (unsigned i = 0; i < shape.m * shape.n; i++)
        sums[i] += 0.5 * shape.k;
}

void run_matrix_multiply(struct warp *warp, const struct op *op)
{
    const struct product *product = op->data;
    const struct matrix_shape shape = op_instruction(op)->product->shape;
    double a[shape.m * shape.k], b[shape.k * shape.n], sums[shape.m * shape.n];

    read_matrix(warp, op, PRODUCT_A, a);
    read_matrix(warp, op, PRODUCT_B, b);
    read_matrix(warp, op, PRODUCT_C, sums);
    if (op_instruction(op)->product->xors)
        turn_xor_into_product(shape, sums, a, b);
    if (product->fragments[PRODUCT_D].type == IR_F64)
        add_fused_products(op_instruction(op), sums, a, b);
    else
        product->steps->multiply_add(sums, a, b, shape.m, shape.n, shape.k);
    write_sums(warp, op, sums);
}

const void *product_plan(const struct ir_product *product, const struct matrix_steps *steps,
                         struct arena *arena)
{
    struct product *plan = arena_new(arena, struct product, 1);
    unsigned operands = 0;

    if (!plan)
        return NULL;
    plan->steps = steps;
    plan->fragments = product->fragments;
    for (unsigned i = 0; i < PRODUCT_MATRICES; i++) {
        find_distances(&product->fragments[i], plan->distances[i]);
        plan->first_operand[i] = operands;
        operands += product->fragments[i].registers;
    }
    return plan;
}
