/*
 * What programs do with the Driver API. The environment's IMAGE is a file with kernels.ptx in it.
 */
#include <cuda.h>

#include "check.h"

static CUcontext new_context(void)
{
    CUcontext context;

    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, 0));
    return context;
}

static int fetch(CUdeviceptr address)
{
    int value;

    OK(cuMemcpyDtoH(&value, address, sizeof value));
    return value;
}

/* Passes the arguments in both ways. */
static void add_twice(CUfunction add)
{
    struct {
        CUdeviceptr values;
        int amount;
    } packed = {0, 3};
    size_t bytes = sizeof packed;
    void *parameters[] = {&packed.values, &packed.amount};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};

    OK(cuMemAlloc(&packed.values, 5 * sizeof(int)));
    OK(cuMemsetD32(packed.values, 1000, 5));
    OK(cuLaunchKernel(add, 1, 1, 1, 5, 1, 1, 0, NULL, parameters, NULL));
    OK(cuLaunchKernel(add, 1, 1, 1, 5, 1, 1, 0, NULL, NULL, extra));
    EQUAL(fetch(packed.values + 4 * sizeof(int)), 1006);
    bytes = 11;
    EQUAL(cuLaunchKernel(add, 1, 1, 1, 5, 1, 1, 0, NULL, NULL, extra), CUDA_ERROR_INVALID_VALUE);
    EQUAL(cuLaunchKernel(add, 1, 1, 1, 5, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void modules(void)
{
    CUmodule module;
    CUfunction add;
    CUdeviceptr calls;
    size_t offset, bytes;

    EQUAL(cuMemAlloc(&calls, 4), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuInit(0));
    EQUAL(cuMemAlloc(&calls, 4), CUDA_ERROR_INVALID_CONTEXT);
    new_context();
    EQUAL(cuModuleLoad(&module, "absent"), CUDA_ERROR_FILE_NOT_FOUND);
    OK(cuModuleLoad(&module, getenv("IMAGE")));
    EQUAL(cuModuleGetFunction(&add, module, "absent"), CUDA_ERROR_NOT_FOUND);
    OK(cuModuleGetFunction(&add, module, "add"));
    OK(cuFuncGetParamInfo(add, 1, &offset, &bytes));
    EQUAL(offset * 10 + bytes, 84);
    add_twice(add);
    OK(cuModuleGetGlobal(&calls, NULL, module, "calls"));
    EQUAL(fetch(calls), 50);
    OK(cuModuleUnload(module));
    EQUAL(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_HANDLE);
    EQUAL(cuMemsetD8(calls, 0, 1), CUDA_ERROR_INVALID_VALUE);
}

/* Each context has its own copy of a library's variables, and takes its memory with it. */
static void libraries(void)
{
    CUcontext first = new_context(), second = new_context();
    CUlibrary library;
    CUkernel add;
    CUdeviceptr calls, owned;

    OK(cuLibraryLoadFromFile(&library, getenv("IMAGE"), NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&add, library, "add"));
    add_twice((CUfunction)add);
    OK(cuMemAlloc(&owned, 4));
    OK(cuLibraryGetGlobal(&calls, NULL, library, "calls"));
    EQUAL(fetch(calls), 50);
    OK(cuCtxDestroy(second));
    OK(cuCtxGetCurrent(&second));
    EQUAL(second, first);
    EQUAL(cuMemFree(owned), CUDA_ERROR_INVALID_VALUE);
    OK(cuLibraryGetGlobal(&calls, NULL, library, "calls"));
    EQUAL(fetch(calls), 40);
    OK(cuLibraryUnload(library));
    OK(cuCtxDestroy(first));
}

static void linking(void)
{
    static char more[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                         ".visible .global .u32 extra = 6;\n";
    CUlinkState state;
    CUmodule module;
    CUfunction add;
    CUdeviceptr extra;
    void *image;

    new_context();
    OK(cuLinkCreate(0, NULL, NULL, &state));
    OK(cuLinkAddFile(state, CU_JIT_INPUT_PTX, getenv("IMAGE"), 0, NULL, NULL));
    OK(cuLinkAddData(state, CU_JIT_INPUT_PTX, more, strlen(more), NULL, 0, NULL, NULL));
    OK(cuLinkComplete(state, &image, NULL));
    OK(cuModuleLoadData(&module, image));
    OK(cuLinkDestroy(state));
    OK(cuModuleGetGlobal(&extra, NULL, module, "extra"));
    EQUAL(fetch(extra), 6);
    OK(cuModuleGetFunction(&add, module, "add"));
    add_twice(add);
}

static void *address_of(const char *name, int release)
{
    void *address;

    OK(cuGetProcAddress(name, &address, release, 0, NULL));
    return address;
}

static void addresses(void)
{
    CUipcMemHandle handle;

    EQUAL(address_of("cuMemAlloc", 12000), cuMemAlloc);
    EQUAL(address_of("cuCtxCreate", 13000), cuCtxCreate);
    EQUAL(address_of("cuCtxCreate", 12000) == (void *)cuCtxCreate, 0);
    EQUAL(address_of("cuCtxSynchronize", 2000), cuCtxSynchronize);
    EQUAL(address_of("cuAbsent", 13000), NULL);
    EQUAL(((__typeof__(cuIpcGetMemHandle) *)address_of("cuIpcGetMemHandle", 13000))(&handle, 0),
          CUDA_ERROR_NOT_SUPPORTED);
}

static void bad_ptx(void)
{
    CUmodule module;

    new_context();
    EQUAL(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.entry ("),
          CUDA_ERROR_INVALID_PTX);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"modules", modules},     {"libraries", libraries}, {"linking", linking},
        {"addresses", addresses}, {"bad_ptx", bad_ptx},     {NULL},
    };

    return argc > 1 ? run_scenarios(scenarios, argv) : 2;
}
