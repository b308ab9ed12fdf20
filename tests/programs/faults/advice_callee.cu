// With -rdc=true -maxrregcount=64, the option caps the callee, whatever bounds the kernel has.
// Without it, ptxas -v prints 0 spills.
#include "pressure.h"
__device__ __noinline__ void costly(float *p, int n) { churn<90>(p, n); }
__global__ void plain(float *p, int n) { costly(p, n); }
__global__ void __launch_bounds__(128) bounded(float *p, int n) { costly(p, n); }
int main()
{
    float *p;
    cudaMalloc(&p, 1 << 20), plain<<<1, 128>>>(p, 1), bounded<<<1, 128>>>(p, 1);
    return cudaDeviceSynchronize();
}
