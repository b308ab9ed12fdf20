/* Launches each kernel that is named after the fatbin, with the arguments (float *, 2). */
#include <cuda.h>

int main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr data;
    int rounds = 2;

    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&data, 1 << 20) || cuModuleLoad(&module, argv[1]))
        return 1;
    for (int i = 2; i < argc; i++)
        if (cuModuleGetFunction(&kernel, module, argv[i]) ||
            cuLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, 0, (void *[]){&data, &rounds}, 0))
            return 2;
    return cuCtxSynchronize();
}
