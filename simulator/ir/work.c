#include "simulator/ir/work.h"

/* Tensor cores are slower with doubles than their width explains: a sixteenth of FP16, at best. */
#define DOUBLE_COST_BITS 256

void ir_work_add(struct ir_work *work, const struct ir_work *more)
{
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        work->of[kind] += more->of[kind];
}

void ir_work_add_flops(struct ir_work *work, unsigned flops, bool is_guarded)
{
    work->of[SIM_FLOPS] += flops;
    if (is_guarded)
        work->of[SIM_GUARDED_FLOPS] += flops;
}

/* The rate doubles as the factors halve in width. */
void ir_work_add_product(struct ir_work *work, struct tensor_product product, bool is_guarded)
{
    struct matrix_shape shape = product.shape;
    unsigned fmas = shape.m * shape.n * shape.k / (product.is_sparse ? 2 : 1);
    unsigned cost_bits = product.factor_bits == 64 ? DOUBLE_COST_BITS : product.factor_bits;
    uint64_t fp16_fmas = (uint64_t)fmas * cost_bits / 16;

    work->of[SIM_TENSOR_FMAS] += fp16_fmas;
    if (product.sums_in_fp32)
        work->of[SIM_TENSOR_FP32_FMAS] += fp16_fmas;
    if (product.is_float)
        ir_work_add_flops(work, 2 * fmas / WARP_LANES, is_guarded);
}
