// Step 6 towards a fast c += a * b. The tiles and patches of step 5, with every global
// access 16 bytes wide and the left tile kept on its side.
#include "main.cuh"

__global__ void sgemm(const float *a, const float *b, float *c)
{
    __shared__ __align__(16) float left[8][128], right[8][128];
    unsigned me = threadIdx.x, top = me / 16 * 8, side = me % 16 * 8, depth = me % 2 * 4;
    a += (blockIdx.y * 128 + me / 2) * N + depth;
    b += me / 32 * N + blockIdx.x * 128 + me % 32 * 4;
    c += (blockIdx.y * 128 + top) * N + blockIdx.x * 128 + side;
    float sums[64] = {};
    for (int base = 0; base < N; base += 8) {
        float4 quad = *reinterpret_cast<const float4 *>(a + base);
        float words[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            left[depth + i][me / 2] = words[i];
        reinterpret_cast<float4 *>(right)[me] = *reinterpret_cast<const float4 *>(b + base * N);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++)
#pragma unroll
            for (int e = 0; e < 64; e++)
                sums[e] += left[k][top + e / 8] * right[k][side + e % 8];
        __syncthreads();
    }
#pragma unroll
    for (int e = 0; e < 64; e += 4) {
        float4 *place = reinterpret_cast<float4 *>(c + e / 8 * N + e % 8), old = *place;
        *place = make_float4(old.x + sums[e], old.y + sums[e + 1], old.z + sums[e + 2], old.w + sums[e + 3]);
    }
}

void launch(const float *a, const float *b, float *c)
{
    sgemm<<<dim3(N / 128, N / 128), 256>>>(a, b, c);
}
