// Kernels that each keep one resource busiest, with counts that can be worked out by hand.
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

constexpr int BLOCKS = 164, THREADS = 256, ROUNDS = 512;

__device__ int thread_number()
{
    return blockIdx.x * THREADS + threadIdx.x;
}

template <class T> __device__ T iterate(T x)
{
#pragma unroll 64
    for (int i = 0; i < ROUNDS; i++)
        x = x * x + 1;
    return x;
}

__global__ void floats(float *data)
{
    data[thread_number()] = iterate(data[thread_number()]);
}

__global__ void doubles(double *data)
{
    data[thread_number()] = iterate(data[thread_number()]);
}

// Only 8 lanes of each warp work.
__global__ void sparse_lanes(float *data)
{
    if (threadIdx.x % 32 < 8)
        data[thread_number()] = iterate(data[thread_number()]);
}

__global__ void sines(float *data)
{
    float x = data[thread_number()];

    for (int i = 0; i < ROUNDS; i++)
        x = __sinf(x);
    data[thread_number()] = x;
}

__global__ void products(float *data)
{
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;

    wmma::load_matrix_sync(a, (half *)data, 16);
    wmma::load_matrix_sync(b, (half *)data, 16);
    wmma::fill_fragment(sums, 0);
    for (int i = 0; i < 16; i++)
        wmma::mma_sync(sums, a, b, sums);
    wmma::store_matrix_sync(data + 256, sums, 16, wmma::mem_row_major);
}

__global__ void stream(float *data)
{
    data[thread_number()] = data[thread_number() + BLOCKS * THREADS];
}

// A warp's 32 loads lie in one bank. All warps and blocks read the same 128 sectors.
__global__ void columns(float *data)
{
    float sum = 0;

    for (int i = 0; i < 32; i++)
        sum += data[threadIdx.x % 32 * 1024 + i];
    data[32 * 1024 + thread_number()] = sum;
}

__global__ void one_address(float *data)
{
    atomicAdd(data, (float)threadIdx.x);
}

int main()
{
    float *data;

    cudaMalloc(&data, 1 << 20);
    cudaMemset(data, 0, 1 << 20);
    for (auto kernel : {floats, sparse_lanes, sines, products, stream, columns, one_address})
        kernel<<<BLOCKS, THREADS>>>(data);
    doubles<<<BLOCKS, THREADS>>>((double *)data);
    return cudaDeviceSynchronize();
}
