// Causal attention: query tile x reads key tiles 0 to x, so the work grows along blockIdx.x.
// Run as `causal TILES HEADS`. It reads 2 * TILES * HEADS * 16384 distinct bytes.
#include <cstdlib>
__global__ void attn(const float *Q, const float *K, float *O, int n) {
    __shared__ float q[64][65], k[64][65];
    int h = blockIdx.y, t = threadIdx.x; float s = 0;
    for (int i = t; i < 4096; i += 256) q[i / 64][i % 64] = Q[(h * n + blockIdx.x * 64) * 64 + i];
    for (int j = 0; j <= blockIdx.x; j++) {
        for (int i = t; i < 4096; i += 256) k[i / 64][i % 64] = K[(h * n + j * 64) * 64 + i];
        __syncthreads();
        for (int c = t % 4; c < 64; c += 4) for (int d = 0; d < 64; d++) s += q[t / 4][d] * k[c][d];
        __syncthreads();
    }
    for (int i = t; i < 4096; i += 256) O[(h * n + blockIdx.x * 64) * 64 + i] = s;
}
int main(int, char **v) {
    int tiles = atoi(v[1]), heads = atoi(v[2]); float *q, *k, *o; size_t bytes = 16384ul * tiles * heads;
    cudaMalloc(&q, bytes); cudaMalloc(&k, bytes); cudaMalloc(&o, bytes);
    attn<<<dim3(tiles, heads), 256>>>(q, k, o, tiles * 64);
    return cudaDeviceSynchronize();
}
