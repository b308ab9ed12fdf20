/* Loads one module of N tiny kernels and launches each once. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static char *write_module(long count)
{
    char *ptx = NULL;
    size_t size;
    FILE *out = open_memstream(&ptx, &size);

    fputs(".version 8.0\n.target sm_90\n.address_size 64\n", out);
    for (long i = 0; i < count; i++)
        fprintf(out,
                ".visible .entry k%ld(.param .u64 p) { .reg .b64 %%a; .reg .b32 %%r;"
                "ld.param.u64 %%a, [p]; ld.global.u32 %%r, [%%a]; add.u32 %%r, %%r, %ld;"
                "st.global.u32 [%%a], %%r; ret; }\n",
                i, i);
    fclose(out);
    return ptx;
}

int main(int argc, char **argv)
{
    long count = strtol(argv[argc - 1], NULL, 10);
    char *ptx = write_module(count);
    CUcontext context;
    CUmodule module;
    CUdeviceptr data;

    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&data, 256) || cuModuleLoadData(&module, ptx))
        exit(1);
    for (long i = 0; i < count; i++) {
        char name[32];
        CUfunction kernel;

        snprintf(name, sizeof name, "k%ld", i);
        if (cuModuleGetFunction(&kernel, module, name) ||
            cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&data}, NULL))
            exit(2);
    }
    if (cuCtxSynchronize())
        exit(3);
    free(ptx);
    return 0;
}
