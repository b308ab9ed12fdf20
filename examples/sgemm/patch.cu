// Step 5 towards a fast c += a * b. Tiles are 128 x 128 x 8, and each thread keeps an
// 8 x 8 patch of sums in registers. Global memory is still accessed a word at a time.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    __shared__ float left[128 * 8], right[8 * 128];
    unsigned me = threadIdx.x, top = me / 16 * 8, side = me % 16 * 8;
    a += (blockIdx.y * 128 + me / 8) * N + me % 8;
    b += me / 128 * N + blockIdx.x * 128 + me % 128;
    c += (blockIdx.y * 128 + top) * N + blockIdx.x * 128 + side;
    float sums[64] = {};
    for (int base = 0; base < N; base += 8) {
#pragma unroll
        for (int part = 0; part < 4; part++) {
            left[part * 256 + me] = a[part * 32 * N + base];
            right[part * 256 + me] = b[(base + part * 2) * N];
        }
        __syncthreads();
        // CUDA 13.0 reads the first column twice here, as it does for the measured kernel.
        for (unsigned k = 0; k < 8; k++) {
            float column[8], row[8];
            for (unsigned i = 0; i < 8; i++)
                column[i] = left[(top + i) * 8 + k];
            for (unsigned i = 0; i < 8; i++)
                row[i] = right[k * 128 + side + i];
            for (unsigned e = 0; e < 64; e++)
                sums[e] += column[e / 8] * row[e % 8];
        }
        __syncthreads();
    }
#pragma unroll
    for (int e = 0; e < 64; e++)
        c[e / 8 * N + e % 8] += sums[e];
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 128, N / 128), 256>>>(a, b, c);
}
