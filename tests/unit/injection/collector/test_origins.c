/* Handles that a program lists, and never asks for by name, as DeepGEMM does. */
#include "injection/collector/code/loads.h"
#include "injection/gpu/origins.h"
#include "tests/unit/unit.h"

#define CALL(function, ...) \
    report(CUPTI_DRIVER_TRACE_CBID_##function, &(function##_params){__VA_ARGS__})

static void report(CUpti_CallbackId id, const void *parameters)
{
    CUresult result = CUDA_SUCCESS;
    uint64_t scratch;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = parameters,
                               .functionReturnValue = &result,
                               .correlationData = &scratch};

    loads_on_call(id, &data, false);
    data.callbackSite = CUPTI_API_EXIT;
    loads_on_call(id, &data, false);
}

static void *new_handle(void)
{
    static char objects[16];
    static size_t count;

    return &objects[count++];
}

TEST(listed_kernels_and_their_functions_belong_to_their_library)
{
    CUlibrary library = new_handle();
    CUkernel kernels[] = {new_handle(), new_handle(), new_handle()};
    CUfunction function = new_handle();

    CALL(cuLibraryLoadData, &library);
    CALL(cuLibraryEnumerateKernels, kernels, 2, library);
    CALL(cuKernelGetFunction, &function, kernels[1]);
    assert_int_not_equal(origins_of_handle(library), ORIGIN_UNKNOWN);
    assert_int_equal(origins_of_handle(kernels[0]), origins_of_handle(library));
    assert_int_equal(origins_of_handle(function), origins_of_handle(library));
    assert_int_equal(origins_of_handle(kernels[2]), ORIGIN_UNKNOWN);
}

TEST(listed_functions_belong_to_their_module)
{
    CUmodule module = new_handle();
    CUfunction functions[] = {new_handle(), new_handle()};

    CALL(cuModuleLoadData, &module);
    CALL(cuModuleEnumerateFunctions, functions, 2, module);
    assert_int_not_equal(origins_of_handle(module), ORIGIN_UNKNOWN);
    assert_int_equal(origins_of_handle(functions[1]), origins_of_handle(module));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listed_kernels_and_their_functions_belong_to_their_library),
        cmocka_unit_test(listed_functions_belong_to_their_module),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
