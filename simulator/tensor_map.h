/*
 * The start of a tiled CUtensorMap. Kernels can edit a map, so this is the layout in which ptxas
 * does that. Dimension 0 is the contiguous one.
 */
#pragma once

#include <stdint.h>

#define SIM_TENSOR_RANK 5
#define SIM_TENSOR_UNIT_BYTES 16 /* of addresses, strides, rows and swizzled pieces */
#define SIM_ELEMENT_STEP_BITS 3
#define SIM_HIGH_STRIDE_BITS 4

/* These are not the driver API's numbers. */
enum sim_tensor_type {
    SIM_TENSOR_U8,
    SIM_TENSOR_U16,
    SIM_TENSOR_U32,
    SIM_TENSOR_S32,
    SIM_TENSOR_U64,
    SIM_TENSOR_S64,
    SIM_TENSOR_F16,
    SIM_TENSOR_F32,
    SIM_TENSOR_F32_FLUSHED,
    SIM_TENSOR_F64,
    SIM_TENSOR_BF16,
    SIM_TENSOR_TYPE_COUNT,
};

struct sim_tensor_map {
    uint64_t address;
    uint32_t : 4, last_dimension : 3, type : 4, interleave : 2;
    uint32_t swizzle : 2; /* rows of 16 << swizzle bytes */
    uint32_t fills_with_nan : 1, rounds_to_tf32 : 1, : 15;
    uint32_t low_strides[SIM_TENSOR_RANK - 1], high_strides; /* in units, from dimension 1 on */
    uint32_t last_index[SIM_TENSOR_RANK];
    uint16_t skipped_elements; /* after each that is taken; a field for each dimension */
    uint8_t unused;
    uint8_t last_in_box[SIM_TENSOR_RANK];
};

_Static_assert(sizeof(struct sim_tensor_map) == 64, "half of a CUtensorMap");
