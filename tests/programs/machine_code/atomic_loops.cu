// Atomics that the compiler makes loops of compare-and-swap, in shared and in global memory.
// 64 threads each add 2, or offer their number. Exits 0 if every result is right.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Totals {
    double wide;
    unsigned long long count, most;
    float single;
    __half2 pair;
    __half half;
    __nv_bfloat16 brain;
};

__device__ void add(Totals *totals)
{
    atomicAdd(&totals->wide, 2.0);
    atomicAdd(&totals->count, 2ULL);
    atomicMax(&totals->most, (1ULL << 40) + threadIdx.x);
    atomicAdd(&totals->single, 2.0f);
    atomicAdd(&totals->pair, __floats2half2_rn(2, 2));
    atomicAdd(&totals->half, __float2half(2));
    atomicAdd(&totals->brain, __float2bfloat16(2));
}

__device__ bool is_right(const Totals &totals)
{
    return totals.wide == 128 && totals.count == 128 && totals.most == (1ULL << 40) + 63 &&
           totals.single == 128 && __high2float(totals.pair) == 128 &&
           __half2float(totals.half) == 128 && __bfloat162float(totals.brain) == 128;
}

__global__ void add_up(Totals *global)
{
    __shared__ Totals shared;

    shared = *global;
    __syncthreads();
    add(&shared);
    add(global);
    __syncthreads();
    if (!is_right(shared) || !is_right(*global))
        __trap();
}

int main()
{
    Totals *global;

    cudaMalloc(&global, sizeof *global);
    cudaMemset(global, 0, sizeof *global);
    add_up<<<1, 64>>>(global);
    return cudaDeviceSynchronize();
}
