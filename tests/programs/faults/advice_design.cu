// For sm_80. Each kernel has one thing most worth changing, or nothing.
#include "pressure.h"
constexpr int N = 512;

__device__ void product(float *p, int row, int column)
{
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += p[row * N + k] * p[(N + k) * N + column];
    p[(2 * N + row) * N + column] = sum;
}

// Neighbouring lanes take rows, so coalescing comes before anything else.
__global__ void by_columns(float *p)
{
    product(p, blockIdx.x * 32 + threadIdx.x, blockIdx.y * 8 + threadIdx.y);
}

// Coalesced, but with two loads for each multiply-add.
__global__ void by_rows(float *p)
{
    product(p, blockIdx.y * 8 + threadIdx.y, blockIdx.x * 32 + threadIdx.x);
}

__device__ float iterate(float x, int rounds)
{
    for (int i = 0; i < rounds; i++)
        x = x * x + 0.25f;
    return x;
}

__global__ void few_blocks(float *p) { p[threadIdx.x] = iterate(p[threadIdx.x], 8000); }

// Its atomics queue at one slice of L2, however many blocks share them.
__global__ void one_counter(float *p)
{
    for (int i = 0; i < 1000; i++)
        atomicAdd(p, 1.0f);
}

// One 32-way conflict, beside thousands of multiply-adds.
__global__ void hidden(float *p)
{
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = iterate(tile[threadIdx.x][threadIdx.y], 2000);
}

// Four blocks just fit in a multiprocessor's shared memory, and with a pad only three.
__global__ void crowded(float *p)
{
    __shared__ float tile[320][32];
    for (int row = threadIdx.y; row < 320; row += 8)
        tile[row][threadIdx.x] = row;
    __syncthreads();
    float sum = 0;
    for (int row = threadIdx.x; row < 320; row += 32)
        sum += tile[row][threadIdx.y];
    p[threadIdx.x] = sum;
}

// Both tiles are read by columns, and each needs a fix of its own.
__global__ void twice(float *p)
{
    __shared__ float first[32][32], second[32][64];
    first[threadIdx.y][threadIdx.x] = p[0];
    second[threadIdx.y][threadIdx.x] = p[1];
    __syncthreads();
    p[threadIdx.x] = first[threadIdx.x][threadIdx.y];
    p[threadIdx.x + 32] = second[threadIdx.x][threadIdx.y];
}

// No attribute can give these threads more than 64 registers.
__global__ void __launch_bounds__(1024) full(float *p, int rounds) { churn<70>(p, rounds); }

int main()
{
    float *p;
    cudaMalloc(&p, 3 * N * N * sizeof *p);
    by_columns<<<dim3(N / 32, N / 8), dim3(32, 8)>>>(p);
    by_rows<<<dim3(N / 32, N / 8), dim3(32, 8)>>>(p);
    few_blocks<<<4, 256>>>(p);
    one_counter<<<54, 128>>>(p);
    hidden<<<1080, dim3(32, 32)>>>(p);
    crowded<<<1080, dim3(32, 8)>>>(p);
    twice<<<1, dim3(32, 32)>>>(p);
    full<<<1, 1024>>>(p, 1);
    return cudaDeviceSynchronize();
}
