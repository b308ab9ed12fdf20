/* The handlers that work a lane at a time. opcodes.def gives their operands. */
#pragma once

#include "simulator/machine/op.h"

/* special.c */
op_handler run_special_32, run_special_64, run_look_up, run_sleep, run_yield, run_break;
op_handler run_unsupported, run_trap;
op_handler run_tensor_memory;

/* collective.c */
op_handler run_vote, run_match, run_warp_reduce, run_election, run_broadcast;

/* atomic.c */
op_handler run_atomic, run_wide_atomic;
/* The value that an atomic, or a reduction across lanes, leaves. `c` is for compare-and-swap. */
uint64_t atomic_apply(enum ir_atomic operation, enum ir_type type, uint64_t old, uint64_t b,
                      uint64_t c);

/* async_copy.c. A small copy has these sites, in this order. */
enum { COPY_WRITE_SITE, COPY_READ_SITE, COPY_PARTIAL_READ_SITE };
op_handler run_async_copy;

/* bulk_copy.c and tensor_copy.c. One with a global side has a site for that. */
op_handler run_bulk_copy, run_tensor_copy;

/* mbarrier.c */
op_handler run_mbarrier_init, run_mbarrier_set;
op_handler run_mbarrier_update, run_mbarrier_test, run_mbarrier_pending;
/* Reports that a copy has delivered bytes that the mbarrier at this shared address expects. */
void mbarrier_complete(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                       uint32_t bytes);

/* matrix_move.c */
#define MATRIX_ROW_BYTES 16
op_handler run_matrix_load, run_matrix_store, run_matrix_transpose;

/* matrix_memory.c. Its sites are those of a generic access. */
op_handler run_fragment_transfer;
/* The bytes that a lane moves in one request. */
unsigned transfer_piece_bytes(const struct ir_transfer *transfer);

/* matrix_multiply.c. op->data is what product_plan returns, which is NULL when memory runs out. */
struct matrix_steps;
op_handler run_matrix_multiply;
const void *product_plan(const struct ir_product *product, const struct matrix_steps *steps,
                         struct arena *arena);

/* texture.c */
op_handler run_texture, run_surface;
