// Step 2 towards a fast c += a * b. A warp now runs along a row of c, so it reads one
// word of a and one cache line of b at a time.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    int row = blockIdx.x * 32 + threadIdx.x / 32, column = blockIdx.y * 32 + threadIdx.x % 32;
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[row * N + k] * b[k * N + column];
    c[row * N + column] += sum;
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 32, N / 32), 1024>>>(a, b, c);
}
