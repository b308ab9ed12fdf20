/* The layout below is the one that ptxas edits for tensormap.replace. Every value is distinct. */
#include <inttypes.h>

#include "base/text.h"
#include "tests/gpu/experiments/experiments.h"

enum { RANK = 3 };

static const cuuint64_t sizes[RANK] = {200, 90, 11};
static const cuuint64_t stride_bytes[RANK - 1] = {1024, 98304};
static const cuuint32_t box[RANK] = {16, 12, 6};
static const cuuint32_t element_strides[RANK] = {1, 2, 3};

static void compare(const CUtensorMap *map, const char *name, unsigned byte, unsigned first_bit,
                    unsigned bits, uint64_t assumed)
{
    const uint8_t *bytes = (const uint8_t *)map + byte;
    uint64_t found = 0;

    for (unsigned i = 0; i < bits; i++)
        found |= (uint64_t)(bytes[(first_bit + i) / 8] >> (first_bit + i) % 8 & 1) << i;
    if (found == assumed)
        trial_say("field.%s=as assumed", name);
    else
        trial_say("field.%s=%#" PRIx64 " for %#" PRIx64, name, found, assumed);
}

static void compare_fields(const CUtensorMap *map, CUdeviceptr address)
{
    compare(map, "address", 0x00, 0, 64, address);
    compare(map, "rank", 0x08, 4, 3, RANK - 1);
    compare(map, "element type", 0x08, 7, 4, CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
    compare(map, "interleave", 0x08, 11, 2, CU_TENSOR_MAP_INTERLEAVE_NONE);
    compare(map, "swizzle", 0x08, 13, 2, CU_TENSOR_MAP_SWIZZLE_64B);
    compare(map, "fill", 0x08, 15, 1, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
    for (unsigned i = 0; i < RANK; i++) {
        if (i > 0)
            compare(map, "stride", 0x0c + 4 * (i - 1), 0, 32, stride_bytes[i - 1] / 16);
        compare(map, "size", 0x20 + 4 * i, 0, 32, sizes[i] - 1);
        compare(map, "element stride", 0x34, 3 * i, 3, element_strides[i] - 1);
        compare(map, "box size", 0x37 + i, 0, 8, box[i] - 1);
    }
}

static void print_bytes(const CUtensorMap *map)
{
    struct text hex = {0};

    for (size_t i = 0; i < sizeof *map; i++)
        text_printf(&hex, "%02x", ((const uint8_t *)map)[i]);
    trial_say("bytes=%s", text_string(&hex));
    text_free(&hex);
}

void experiment_tensor_map(void)
{
    CUtensorMap map = {0};
    CUdeviceptr address;

    if (!trial_load_kernel() || !CALL_DRIVER(cuMemAlloc, &address, sizes[2] * stride_bytes[1]))
        return;
    CUresult result = FUNCTION_OF(driver, cuTensorMapEncodeTiled)(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, RANK, (void *)address, sizes, stride_bytes, box,
        element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_64B,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);

    if (result == CUDA_ERROR_NOT_SUPPORTED) {
        trial_say("tensor_map=this GPU has none");
    } else if (attempt_check(&trial.attempt, "cuTensorMapEncodeTiled", result)) {
        trial_say("tensor_map=ok");
        print_bytes(&map);
        compare_fields(&map, address);
    }
}
