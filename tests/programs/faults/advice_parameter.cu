// `copied` copies a by-value parameter to the stack. `in_place` differs only in __grid_constant__,
// and has no stack.
struct Weights { float w[64]; };
__device__ __noinline__ float pick(const Weights &all, int i) { return all.w[i]; }
__global__ void copied(Weights all, float *p) { p[threadIdx.x] = pick(all, blockIdx.x); }
__global__ void in_place(const __grid_constant__ Weights all, float *p) { p[threadIdx.x] = pick(all, blockIdx.x); }
int main()
{
    float *p;
    cudaMalloc(&p, 4096), copied<<<8, 256>>>({}, p), in_place<<<8, 256>>>({}, p);
    return cudaDeviceSynchronize();
}
