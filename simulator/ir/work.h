/* What source instructions ask of a GPU's pipes. Front ends count it before any pass runs. */
#pragma once

#include "simulator/ir/fragments.h"
#include "simulator/simulator.h"

/* Of one warp, except that flops are of one lane. */
struct ir_work {
    uint64_t of[SIM_WORK_COUNT];
};

void ir_work_add(struct ir_work *work, const struct ir_work *more);
void ir_work_add_flops(struct ir_work *work, unsigned flops, bool is_guarded);

/* A warp's share of a matrix product, as the tensor cores see it. */
struct tensor_product {
    struct matrix_shape shape;
    unsigned factor_bits;
    bool is_float, sums_in_fp32;
    bool is_sparse; /* half of A is left out */
};

void ir_work_add_product(struct ir_work *work, struct tensor_product product, bool is_guarded);
