#include "tests/unit/injection/device/fixture.h"

TEST(a_library_loads_once_into_each_context_that_uses_it)
{
    CUlibrary library;
    CUcontext other;
    CUdeviceptr first, second;

    assert_ok(cuLibraryLoadData(&library, fixture_ptx, NULL, NULL, 0, NULL, NULL, 0));
    assert_ok(cuLibraryGetKernel((CUkernel *)&fixture.append, library, "append"));
    assert_string_equal(fixture_events(), "");
    assert_ok(fixture_append(2, NULL));
    assert_ok(fixture_append(3, NULL));
    assert_ok(cuLibraryGetManaged(&first, NULL, library, "everywhere"));
    ++*(int *)first;

    assert_ok(cuCtxCreate_v2(&other, 0, 1));
    assert_ok(fixture_append(4, NULL));
    assert_ok(cuLibraryGetManaged(&second, NULL, library, "everywhere"));
    assert_ok(cuCtxDestroy(other));
    assert_string_equal(fixture_events(), "module0 append append context1 module1 append ending1 ");
    assert_int_equal(fixture_value(), 1234);
    assert_int_equal(second, first);
    assert_int_equal(*(int *)second, 4);
    assert_ok(cuLibraryUnload(library));
    assert_int_equal(fixture_append(5, NULL), CUDA_ERROR_INVALID_HANDLE);
}

TEST(a_function_runs_only_in_its_own_context)
{
    CUcontext other;

    assert_ok(cuCtxCreate_v2(&other, 0, 0));
    assert_int_equal(fixture_append(2, NULL), CUDA_ERROR_INVALID_HANDLE);
    assert_ok(cuCtxDestroy(other));
    assert_int_equal(cuCtxPushCurrent(other), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(a_fault_ruins_one_context)
{
    CUcontext other;

    fixture.value += 4;
    assert_ok(fixture_append(2, NULL));
    assert_string_equal(fixture_events(), "failed-append kernel-fault ");
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(fixture_append(2, NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_ok(cuCtxCreate_v2(&other, 0, 0));
    assert_ok(cuCtxSynchronize());
    assert_ok(cuCtxDestroy(other));
}

TEST(a_primary_context_ends_with_its_last_reference)
{
    CUcontext primary;
    unsigned flags;
    int active;

    assert_ok(cuDevicePrimaryCtxRetain(&primary, 1));
    assert_ok(cuDevicePrimaryCtxRetain(&primary, 1));
    assert_ok(cuCtxEnablePeerAccess(primary, 0));
    assert_int_equal(cuCtxEnablePeerAccess(primary, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    assert_ok(cuDevicePrimaryCtxRelease(1));
    assert_string_equal(fixture_events(), "context1 ");
    assert_ok(cuDevicePrimaryCtxRelease(1));
    assert_ok(cuDevicePrimaryCtxGetState(1, &flags, &active));
    assert_false(active);
    assert_int_equal(cuDevicePrimaryCtxRelease(1), CUDA_ERROR_INVALID_CONTEXT);
    assert_int_equal(cuDevicePrimaryCtxRetain(&primary, 2), CUDA_ERROR_INVALID_DEVICE);
}

TEST(wide_fills_keep_to_their_rectangle)
{
    const uint16_t expected[] = {0, 7, 7, 7, 0, 0, 7, 7, 7, 0};
    CUdeviceptr rows;

    assert_ok(cuMemAlloc(&rows, sizeof expected));
    assert_ok(cuMemsetD2D16(rows + 2, 10, 7, 3, 2));
    assert_memory_equal((void *)rows, expected, sizeof expected);
    assert_int_equal(cuMemsetD2D16(rows + 6, 10, 7, 3, 2), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemsetD16(rows + 1, 7, 1), CUDA_ERROR_INVALID_VALUE);
}

TEST(sizes_that_overflow_are_refused)
{
    CUdeviceptr address;
    size_t pitch;
    int host;

    assert_int_equal(cuMemAlloc(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(cuMemAllocPitch(&address, &pitch, 512, SIZE_MAX / 256, 4),
                     CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(cuMemsetD32(fixture.value, 0, SIZE_MAX / 4 + 2), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemsetD2D8(fixture.value, SIZE_MAX / 2 + 1, 0, 1, 3),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemcpyDtoH(&host, fixture.value, SIZE_MAX), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemHostRegister(&host, SIZE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST(a_pool_counts_what_is_in_use)
{
    CUmemoryPool pool;
    CUdeviceptr first, second;
    cuuint64_t now, most;

    assert_ok(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED}));
    assert_ok(cuMemAllocFromPoolAsync(&first, 100, pool, NULL));
    assert_ok(cuMemAllocFromPoolAsync(&second, 20, pool, NULL));
    assert_ok(cuMemFreeAsync(first, NULL));
    assert_ok(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &now));
    assert_ok(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &most));
    assert_int_equal(now, 20);
    assert_int_equal(most, 120);
    assert_ok(cuMemPoolDestroy(pool));
    assert_ok(cuMemFreeAsync(second, NULL));
}

TEST(a_large_fill_with_zeros_touches_its_own_bytes_alone)
{
    enum { BYTES = 1 << 20, EDGE = 5 };
    CUdeviceptr memory;

    assert_ok(cuMemAlloc(&memory, BYTES));
    assert_ok(cuMemsetD8(memory, 1, BYTES));
    assert_ok(cuMemsetD8(memory + EDGE, 0, BYTES - 2 * EDGE));
    for (size_t i = 0; i < BYTES; i++)
        assert_int_equal(((const uint8_t *)memory)[i], i < EDGE || i >= BYTES - EDGE);
}

TEST(launches_that_no_gpu_takes_are_refused)
{
    int digit = 0, multiprocessors, resident;
    void *parameters[] = {&fixture.value, &digit};
    CUlaunchAttribute cluster = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {2, 1, 1}};
    CUlaunchConfig clustered = {2, 1, 1, 1, 1, 1, 0, NULL, &cluster, 1};

    assert_ok(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    assert_ok(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, fixture.append, 512, 0));
    assert_int_equal(resident, 1536 / 512);
    assert_int_equal(cuLaunchCooperativeKernel(fixture.append, multiprocessors * resident + 1, 1, 1,
                                               512, 1, 1, 0, NULL, parameters),
                     CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    assert_int_equal(
        cuLaunchKernel(fixture.append, 1, 65536, 1, 1, 1, 1, 0, NULL, parameters, NULL),
        CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuLaunchKernel(fixture.append, 1, 1, 1, 32, 33, 1, 0, NULL, parameters, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuLaunchKernelEx(&clustered, fixture.append, parameters, NULL),
                     CUDA_ERROR_INVALID_CLUSTER_SIZE);
    assert_string_equal(fixture_events(),
                        "launch-rejected launch-rejected launch-rejected launch-rejected ");
}

TEST(dynamic_shared_memory_is_what_the_blocks_leave)
{
    size_t bytes;

    assert_ok(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, fixture.append, 4, 128));
    assert_int_equal(bytes, (100 / 4 - 1) * 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_library_loads_once_into_each_context_that_uses_it),
        DEVICE_TEST(a_function_runs_only_in_its_own_context),
        DEVICE_TEST(a_fault_ruins_one_context),
        DEVICE_TEST(a_primary_context_ends_with_its_last_reference),
        DEVICE_TEST(wide_fills_keep_to_their_rectangle),
        DEVICE_TEST(sizes_that_overflow_are_refused),
        DEVICE_TEST(a_pool_counts_what_is_in_use),
        DEVICE_TEST(a_large_fill_with_zeros_touches_its_own_bytes_alone),
        DEVICE_TEST(launches_that_no_gpu_takes_are_refused),
        DEVICE_TEST(dynamic_shared_memory_is_what_the_blocks_leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
