// For sm_90a. The warps that spill are capped at 232 by setmaxnreg. split<24, 240> has the same
// bounds and no spills. 384 threads cannot have more than 168 registers each.
#include "pressure.h"
template <int Few, int Many> __global__ void __launch_bounds__(384, 1) split(float *p, int n)
{
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Few));
        churn<4>(p, n);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Many));
        churn<230>(p, n);
    }
}
int main()
{
    float *p;
    cudaMalloc(&p, 1 << 20), split<40, 232><<<1, 384>>>(p, 1), split<24, 240><<<1, 384>>>(p, 1);
    return cudaDeviceSynchronize();
}
