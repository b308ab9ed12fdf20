// Step 3 towards a fast c += a * b. Both operands pass through 32 x 32 shared tiles.
// Each thread still keeps one sum.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    __shared__ float left[32][32], right[32][32];
    unsigned x = threadIdx.x % 32, y = threadIdx.x / 32;
    unsigned row = blockIdx.x * 32 + y, column = blockIdx.y * 32 + x;
    float sum = 0;
    for (int base = 0; base < N; base += 32) {
        left[y][x] = a[row * N + base + x];
        right[y][x] = b[(base + y) * N + column];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * N + column] += sum;
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 32, N / 32), 1024>>>(a, b, c);
}
