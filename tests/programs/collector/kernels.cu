// Kernels for blocks of 32 threads. Each block adds one to *runs, so a replay would show.
// Built with different STRIDEs, two modules hold different kernels of the same names.
#ifndef STRIDE
#define STRIDE 32
#endif

static __device__ void count_run(unsigned *runs)
{
    if (threadIdx.x == 0)
        atomicAdd(runs, 1);
}

// One store and one load a block, each of STRIDE wavefronts.
extern "C" __global__ void strided(unsigned *runs)
{
    volatile __shared__ unsigned words[32 * STRIDE];

    words[threadIdx.x * STRIDE] = threadIdx.x;
    __syncthreads();
    if (words[(31 - threadIdx.x) * STRIDE] == 31 - threadIdx.x)
        count_run(runs);
}

extern "C" __global__ void plain(unsigned *runs)
{
    count_run(runs);
}

// Its branch depends on device memory, so a simulation must hold it back.
extern "C" __global__ void first_only(unsigned *runs)
{
    if (*runs == 0)
        count_run(runs);
}

__global__ void ncclDevKernel_AllReduce(unsigned *runs)
{
    count_run(runs);
}
