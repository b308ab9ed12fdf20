/*
 * Machine code finds its module's variables through constant bank 4, which only the driver fills.
 */
#include "tests/gpu/experiments/experiments.h"

/* Named as nvcc names them. All but the first become local symbols of the cubin. */
static const struct {
    const char *kind, *symbol;
} variables[] = {
    {"visible", "exported"},
    {"file_local", "hidden"},
    {"string", "$str"},
    {"unnamed", "__unnamed_1"},
};

#define STORE_ADDRESS(symbol, offset) \
    "cvta.global.u64 %address, " symbol ";\nst.u64 [%results + " #offset "], %address;\n"

static const char ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .global .u32 exported = 1;\n"
    ".global .u32 hidden = 2;\n"
    ".global .b8 $str[2] = {65, 0};\n"
    ".global .b8 __unnamed_1[2] = {66, 0};\n"
    ".visible .entry addresses(.param .u64 results)\n{\n"
    ".reg .u64 %results, %address;\n"
    "ld.param.u64 %results, [results];\n" STORE_ADDRESS("exported", 0) STORE_ADDRESS("hidden", 8)
        STORE_ADDRESS("$str", 16) STORE_ADDRESS("__unnamed_1", 24) "ret;\n}\n";

static bool ask_kernel(CUmodule module, CUdeviceptr *addresses, size_t bytes)
{
    CUfunction kernel;
    CUdeviceptr results;

    return CALL_DRIVER(cuModuleGetFunction, &kernel, module, "addresses") &&
           CALL_DRIVER(cuMemAlloc, &results, bytes) &&
           CALL_DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&results},
                       NULL) &&
           CALL_DRIVER(cuMemcpyDtoH, addresses, results, bytes);
}

void experiment_variables(void)
{
    CUdeviceptr seen[COUNT_OF(variables)];
    CUmodule module;

    if (!trial_load_kernel() || !CALL_DRIVER(cuModuleLoadData, &module, ptx) ||
        !ask_kernel(module, seen, sizeof seen))
        return;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        CUdeviceptr address;
        size_t bytes;
        CUresult result = driver.cuModuleGetGlobal(&address, &bytes, module, variables[i].symbol);

        if (result == CUDA_SUCCESS)
            trial_say("variable.%s=%s", variables[i].kind,
                      address == seen[i] ? "same" : "different");
        else
            trial_say("variable.%s=%s", variables[i].kind, driver_result_name(result));
    }
}
