// Step 1 towards a fast c += a * b. One thread makes one element, and a warp runs down
// a column of c, so its lanes read 32 different rows of a.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    int row = blockIdx.x * 32 + threadIdx.x, column = blockIdx.y * 32 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[row * N + k] * b[k * N + column];
    c[row * N + column] += sum;
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 32, N / 32), dim3(32, 32)>>>(a, b, c);
}
