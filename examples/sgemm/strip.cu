// Step 4 towards a fast c += a * b. Tiles are 64 x 64 x 8, and each thread keeps a
// vertical strip of 8 sums in registers, so one word of the right tile serves 8 products.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    __shared__ float left[64][8], right[8][64];
    unsigned me = threadIdx.x, x = me % 64, band = me / 64;
    a += (blockIdx.y * 64 + me / 8) * N + me % 8;
    b += band * N + blockIdx.x * 64 + x;
    c += (blockIdx.y * 64 + band * 8) * N + blockIdx.x * 64 + x;
    float sums[8] = {};
    for (int base = 0; base < N; base += 8) {
        left[me / 8][me % 8] = a[base];
        right[band][x] = b[base * N];
        __syncthreads();
#pragma unroll
        for (int e = 0; e < 64; e++)
            sums[e % 8] += left[band * 8 + e % 8][e / 8] * right[e / 8][x];
        __syncthreads();
    }
#pragma unroll
    for (int y = 0; y < 8; y++)
        c[y * N] += sums[y];
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 64, N / 64), 512>>>(a, b, c);
}
