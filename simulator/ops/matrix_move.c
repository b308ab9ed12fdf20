/* ldmatrix, stmatrix and movmatrix, on 8x8 matrices of 16-bit elements. */
#include "simulator/ops/handlers.h"

#define ROWS 8

#define MAX_MATRICES 4

/* Stored by rows, a matrix is exactly one register: lane i holds word i. */
union matrix {
    uint16_t cells[ROWS][ROWS];
    uint32_t words[WARP_LANES];
};

static bool transposes(const struct op *op)
{
    return op_instruction(op)->flags & IR_TRANSPOSE;
}

static void copy_matrix(void *to, const void *from, bool is_transposed)
{
    union matrix source, transposed;

    memcpy(&source, from, sizeof source);
    if (is_transposed)
#pragma GCC unroll 64
        for (unsigned cell = 0; cell < ROWS * ROWS; cell++)
            transposed.cells[cell / ROWS][cell % ROWS] = source.cells[cell % ROWS][cell / ROWS];
    memcpy(to, is_transposed ? &transposed : &source, sizeof source);
}

/* Lane 8m + r gives the address of row r of matrix m. Returns the lanes that gave one, checked. */
static uint32_t count_rows(struct warp *warp, const struct op *op, uint64_t addresses[WARP_LANES])
{
    const struct ir_access *move = &op_instruction(op)->access;
    uint32_t mask = warp->mask & ((1ULL << ROWS * move->elements) - 1);

    memcpy(addresses, op_u64(warp, op, op_source(op, 0)), WARP_LANES * sizeof *addresses);
    each_lane (lane, move->space == IR_GENERIC ? mask : 0)
        addresses[lane] = shared_address(warp, op, lane, move->space, addresses[lane]);
    warp_count(warp, op, op->site, addresses, mask);
    return op_counts_only(op) ? 0 : mask;
}

void run_matrix_load(struct warp *warp, const struct op *op)
{
    union matrix matrices[MAX_MATRICES] = {0};
    uint64_t addresses[WARP_LANES];

    each_lane (lane, count_rows(warp, op, addresses))
        memcpy(matrices[lane / ROWS].cells[lane % ROWS], warp->shared + (uint32_t)addresses[lane],
               MATRIX_ROW_BYTES);
    for (unsigned i = 0; i < op->result_count; i++)
        copy_matrix(op_u32(warp, op, i), &matrices[i], transposes(op));
}

void run_matrix_store(struct warp *warp, const struct op *op)
{
    const struct ir_access *move = &op_instruction(op)->access;
    union matrix matrices[MAX_MATRICES];
    uint64_t addresses[WARP_LANES];

    for (unsigned i = 0; i < move->elements && !op_counts_only(op); i++)
        copy_matrix(&matrices[i], op_u32(warp, op, 1 + i), transposes(op));
    each_lane (lane, count_rows(warp, op, addresses))
        memcpy(warp->shared + (uint32_t)addresses[lane], matrices[lane / ROWS].cells[lane % ROWS],
               MATRIX_ROW_BYTES);
}

void run_matrix_transpose(struct warp *warp, const struct op *op)
{
    copy_matrix(op_u32(warp, op, 0), op_u32(warp, op, 1), true);
}
