/* NVIDIA's own calculator is the oracle. */
#include <cuda_occupancy.h>

#include "analysis/binary/occupancy.h"
#include "base/macros.h"
#include "tests/unit/unit.h"

#define CASES_PER_ARCH 20000

static const unsigned archs[] = {70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

static const unsigned limiting_factors[] = {
    [LIMITED_BY_WARPS] = OCC_LIMIT_WARPS,
    [LIMITED_BY_BLOCKS] = OCC_LIMIT_BLOCKS,
    [LIMITED_BY_REGISTERS] = OCC_LIMIT_REGISTERS,
    [LIMITED_BY_SHARED_MEMORY] = OCC_LIMIT_SHARED_MEMORY,
    [LIMITED_BY_BARRIERS] = OCC_LIMIT_BARRIERS,
};

static cudaOccDeviceProp properties_of(const struct arch_limits *limits)
{
    return (cudaOccDeviceProp){
        .computeMajor = limits->number / 10,
        .computeMinor = limits->number % 10,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = (int)limits->threads_per_sm,
        .regsPerBlock = 65536,
        .regsPerMultiprocessor = 65536,
        .warpSize = 32,
        .sharedMemPerBlock = 48 * KIB,
        .sharedMemPerMultiprocessor = limits->shared_bytes_per_sm,
        .numSms = 1,
        .sharedMemPerBlockOptin = limits->shared_bytes_per_sm - limits->reserved_shared_bytes,
        .reservedSharedMemPerBlock = limits->reserved_shared_bytes,
    };
}

static void check(const struct arch_limits *limits, struct occupancy_request request)
{
    const cudaOccDeviceProp device = properties_of(limits);
    const cudaOccFuncAttributes kernel = {
        .maxThreadsPerBlock = (int)request.block_threads,
        .numRegs = (int)request.registers,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin,
        .numBlockBarriers = (int)request.barriers,
    };
    const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    struct occupancy found = occupancy_at(limits, request);
    cudaOccResult expected = {0};
    int grid = 0, best_block = 0;

    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &kernel, &state,
                                                             (int)request.block_threads,
                                                             request.shared_bytes),
                     CUDA_OCC_SUCCESS);
    assert_int_equal(found.blocks_per_sm, expected.activeBlocksPerMultiprocessor);
    assert_true(expected.limitingFactors & limiting_factors[found.limiter]);
    assert_int_equal(cudaOccMaxPotentialOccupancyBlockSize(&grid, &best_block, &device, &kernel,
                                                           &state, NULL, request.shared_bytes),
                     CUDA_OCC_SUCCESS);
    found = occupancy_best(limits, request);
    assert_int_equal(found.blocks_per_sm ? found.block_threads : 0, best_block);
}

TEST(occupancy_agrees_with_the_calculator)
{
    uint64_t seed = 1;

    for (size_t arch = 0; arch < COUNT_OF(archs); arch++) {
        for (int i = 0; i < CASES_PER_ARCH; i++) {
            struct occupancy_request request = {.block_threads = 1 + unit_random(&seed) % 1024};

            request.registers = 1 + unit_random(&seed) % (i % 2 ? 255 : 40);
            request.shared_bytes = i % 3 ? unit_random(&seed) % (240 * KIB >> i % 7) : 0;
            request.barriers = unit_random(&seed) % (i % 5 ? 2 : 17);
            check(arch_limits(archs[arch]), request);
        }
    }
}

TEST(a_shape_has_an_occupancy_or_a_cause)
{
    struct figures kernel = {0};
    struct shape_record shape = {.block = {32, 8, 1}, .dynamic_shared_bytes = 40 * KIB};

    kernel.of[METRIC_REGISTERS] = figure_missing(CAUSE_PTX_ONLY);
    occupancy_of_shape(&kernel, 86, &shape);
    assert_int_equal(shape.occupancy.cause, CAUSE_PTX_ONLY);
    kernel.of[METRIC_REGISTERS] = figure_exact(32, SOURCE_COMPILED);
    occupancy_of_shape(&kernel, 61, &shape);
    assert_int_equal(shape.occupancy.cause, CAUSE_UNKNOWN_ARCHITECTURE);
    occupancy_of_shape(&kernel, 86, &shape);
    assert_true(shape.occupancy.value == 16.0 / 48);
    assert_string_equal(shape.occupancy_limiter, "shared memory");
    kernel.of[METRIC_MAX_BLOCK_THREADS] = figure_exact(128, SOURCE_COMPILED);
    occupancy_of_shape(&kernel, 86, &shape);
    assert_true(shape.occupancy.value == 0);
    assert_string_equal(shape.occupancy_limiter, "launch bounds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(occupancy_agrees_with_the_calculator),
        cmocka_unit_test(a_shape_has_an_occupancy_or_a_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
