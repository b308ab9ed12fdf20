// Each lane reads 8 consecutive floats from one row of a tile, as in a register-tiled product. All
// lanes are in the same row, so neither a pad nor XOR with the row changes the conflict. The fix is
// a stride of 16 B between lanes, as in `split`.
#include <cstdio>
template <int PAD, int MODE> __device__ void body(const float *in, float *out)
{
    __shared__ __align__(16) float t[8][128 + PAD];
    for (int i = threadIdx.x; i < 1024; i += 256)
        t[i / 128][i % 128] = in[i];
    __syncthreads();
    int c = threadIdx.x % 16;
    float s = 0;
    for (int k = 0; k < 8; k++)
        for (int h = 0; h < 2; h++) {
            int v = MODE == 2 ? h * 16 + c : MODE == 1 ? (c * 2 + h) ^ k : c * 2 + h;
            float4 q = ((float4 *)t[k])[v];
            s += q.x * q.y + q.z * q.w;
        }
    out[threadIdx.x] = s;
}
__global__ void plain(const float *i, float *o)
{
    body<0, 0>(i, o);
}
__global__ void padded(const float *i, float *o)
{
    body<4, 0>(i, o);
}
__global__ void xored(const float *i, float *o)
{
    body<0, 1>(i, o);
}
__global__ void split(const float *i, float *o)
{
    body<0, 2>(i, o);
}
int main()
{
    float *a, *b;
    cudaMalloc(&a, 4096);
    cudaMalloc(&b, 4096);
    plain<<<1, 256>>>(a, b);
    padded<<<1, 256>>>(a, b);
    xored<<<1, 256>>>(a, b);
    split<<<1, 256>>>(a, b);
    return cudaDeviceSynchronize();
}
