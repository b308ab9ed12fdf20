/* Tensor maps, which describe a tensor to the copies of Hopper and later GPUs. */
#include "simulator/tensor_map.h"

#include "injection/device/driver/driver.h"

#define MAX_SIZE (1ULL << 32)
#define MAX_STRIDE_BYTES (1ULL << 40)
#define MAX_BOX_SIZE 256

static const struct element {
    enum sim_tensor_type type;
    uint8_t bytes;
    bool rounds_to_tf32;
} elements[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {SIM_TENSOR_U8, 1},
    [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {SIM_TENSOR_U16, 2},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {SIM_TENSOR_U32, 4},
    [CU_TENSOR_MAP_DATA_TYPE_INT32] = {SIM_TENSOR_S32, 4},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {SIM_TENSOR_U64, 8},
    [CU_TENSOR_MAP_DATA_TYPE_INT64] = {SIM_TENSOR_S64, 8},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {SIM_TENSOR_F16, 2},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {SIM_TENSOR_F32, 4},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {SIM_TENSOR_F64, 8},
    [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {SIM_TENSOR_BF16, 2},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {SIM_TENSOR_F32_FLUSHED, 4},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {SIM_TENSOR_F32, 4, true},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {SIM_TENSOR_F32_FLUSHED, 4, true},
};

struct tiling {
    CUtensorMapDataType type;
    unsigned rank;
    uintptr_t address;
    const cuuint64_t *sizes, *stride_bytes; /* the strides start at dimension 1 */
    const cuuint32_t *box, *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapFloatOOBfill fill;
};

static bool dimension_is_valid(const struct tiling *tiling, unsigned i)
{
    uint64_t stride = i ? tiling->stride_bytes[i - 1] : 0;

    return tiling->sizes[i] - 1 < MAX_SIZE && tiling->box[i] - 1 < MAX_BOX_SIZE &&
           tiling->steps[i] - 1 < 1U << SIM_ELEMENT_STEP_BITS && stride < MAX_STRIDE_BYTES &&
           stride % SIM_TENSOR_UNIT_BYTES == 0;
}

static bool is_valid(const struct tiling *tiling)
{
    const struct element *element = &elements[tiling->type];

    if (tiling->rank - 1 >= SIM_TENSOR_RANK || !tiling->sizes || !tiling->box || !tiling->steps ||
        (tiling->rank > 1 && !tiling->stride_bytes))
        return false;
    for (unsigned i = 0; i < tiling->rank; i++)
        if (!dimension_is_valid(tiling, i))
            return false;

    unsigned row_bytes = tiling->box[0] * element->bytes;

    return (tiling->address | row_bytes) % SIM_TENSOR_UNIT_BYTES == 0 &&
           (!tiling->swizzle || row_bytes <= (unsigned)SIM_TENSOR_UNIT_BYTES << tiling->swizzle) &&
           (!tiling->fill || element->type >= SIM_TENSOR_F16);
}

static struct sim_tensor_map encoded(const struct tiling *tiling)
{
    struct sim_tensor_map map;

    memset(&map, 0, sizeof map);
    map.address = tiling->address;
    map.last_dimension = tiling->rank - 1;
    map.type = elements[tiling->type].type;
    map.rounds_to_tf32 = elements[tiling->type].rounds_to_tf32;
    map.swizzle = tiling->swizzle;
    map.fills_with_nan = tiling->fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    for (unsigned i = 0; i < tiling->rank; i++) {
        map.last_index[i] = tiling->sizes[i] - 1;
        map.last_in_box[i] = tiling->box[i] - 1;
        map.skipped_elements |= (tiling->steps[i] - 1) << i * SIM_ELEMENT_STEP_BITS;
    }
    for (unsigned i = 0; i + 1 < tiling->rank; i++) {
        uint64_t units = tiling->stride_bytes[i] / SIM_TENSOR_UNIT_BYTES;

        map.low_strides[i] = units;
        map.high_strides |= units >> 32 << i * SIM_HIGH_STRIDE_BITS;
    }
    return map;
}

static CUresult encode(CUtensorMap *into, const struct tiling *tiling)
{
    if (!device_attribute(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED))
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Tensor maps need sm_90 or later; see --arch.");
    if ((unsigned)tiling->type >= COUNT_OF(elements) || tiling->interleave ||
        (unsigned)tiling->swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Packed and interleaved tensors, and Blackwell's swizzles, are not "
                              "simulated.");
    if (!into || !is_valid(tiling))
        return CUDA_ERROR_INVALID_VALUE;

    struct sim_tensor_map map = encoded(tiling);

    memcpy(memset(into, 0, sizeof *into), &map, sizeof map);
    return CUDA_SUCCESS;
}

static CUresult replace_address(CUtensorMap *map, uint64_t address)
{
    if (!map || address % SIM_TENSOR_UNIT_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy((char *)map + offsetof(struct sim_tensor_map, address), &address, sizeof address);
    return CUDA_SUCCESS;
}

/* clang-format off */
FORWARD(cuTensorMapEncodeTiled,
        (CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
         const cuuint64_t *sizes, const cuuint64_t *stride_bytes, const cuuint32_t *box,
         const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
         UNREAD CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill),
        WITH_DRIVER(encode(map, &(struct tiling){type, rank, (uintptr_t)address, sizes,
                                                 stride_bytes, box, steps, interleave, swizzle,
                                                 fill})))
FORWARD(cuTensorMapReplaceAddress, (CUtensorMap *map, void *address),
        WITH_DRIVER(replace_address(map, (uintptr_t)address)))
/* clang-format on */
