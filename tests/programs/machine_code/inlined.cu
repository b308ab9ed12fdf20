// The load on line 2 is inlined into line 3, and that into line 4.
__device__ __forceinline__ float inner(const float *p) { return p[threadIdx.x * 32]; }
__device__ __forceinline__ float outer(const float *p) { return inner(p) * 3; }
__global__ void caller(float *p) { p[threadIdx.x] = outer(p + 32) + 1; }

int main()
{
    float *p;

    cudaMalloc(&p, 8192);
    caller<<<1, 32>>>(p);
    return cudaDeviceSynchronize();
}
