/* Driver calls that the test double lacks, as CUPTI would show them. */
#include "injection/collector/code/memory_calls.h"
#include "injection/collector/launch/decode.h"
#include "injection/shadow/allocations.h"
#include "tests/unit/unit.h"

#define CALL(function, ...) \
    report(CUPTI_DRIVER_TRACE_CBID_##function, &(function##_params){__VA_ARGS__})

static void report(CUpti_CallbackId id, const void *parameters)
{
    CUresult result = CUDA_SUCCESS;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER, .functionParams = parameters};

    memory_calls_on_call(id, &data);
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    memory_calls_on_call(id, &data);
}

/* As PyTorch's expandable segments do. */
TEST(a_reserved_range_is_one_allocation)
{
    CUdeviceptr base = 1024 * GIB;
    struct seen_allocation found;

    CALL(cuMemAddressReserve, &base, 90 * GIB);
    assert_true(allocations_find(base + 89 * GIB, &found));
    assert_int_equal(found.base, base);
    assert_int_equal(found.bytes, 90 * GIB);
    assert_false(allocations_find(base + 90 * GIB, &found));
    CALL(cuMemAddressFree, base, 90 * GIB);
    assert_false(allocations_find(base, &found));
}

/* These parameters end before `kern` and `ctx`, as the sanitized build can tell. */
TEST(the_first_version_of_a_kernel_node_is_not_read_past_its_end)
{
    static char function, context;
    void *arguments[] = {NULL};
    CUDA_KERNEL_NODE_PARAMS_v1 node = {(CUfunction)&function, 2, 3, 4, 32, 1, 1, 512, arguments};
    cuGraphAddKernelNode_params parameters = {.nodeParams = &node};
    CUpti_CallbackData data = {.functionParams = &parameters, .context = (CUcontext)&context};
    struct launch_shape shape = {{2, 3, 4}, {32, 1, 1}, 512};
    struct launch_call call;

    assert_true(decode_node(CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode, &data, &call));
    assert_ptr_equal(call.function, &function);
    assert_ptr_equal(call.parameters, arguments);
    assert_memory_equal(&call.shape, &shape, sizeof shape);
    node.func = NULL;
    assert_false(decode_node(CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode, &data, &call));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reserved_range_is_one_allocation),
        cmocka_unit_test(the_first_version_of_a_kernel_node_is_not_read_past_its_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
