// Each further trip adds exactly the traffic of the spills inside the loop.
#include <cstdlib>
__global__ void __launch_bounds__(1024, 2) spiller(float *p, int trips) {
    float v[48];
#pragma unroll
    for (int i = 0; i < 48; i++) v[i] = p[i * 32 + threadIdx.x];
#pragma unroll 1
    for (int t = 0; t < trips; t++)
#pragma unroll
        for (int i = 0; i < 48; i++) v[i] = v[i] * v[(i + 7) % 48] + t;
#pragma unroll
    for (int i = 0; i < 48; i++) p[i * 32 + threadIdx.x] = v[i];
}
int main(int, char **v) { float *p; cudaMalloc(&p, 1 << 20); spiller<<<1, 32>>>(p, atoi(v[1])); return cudaDeviceSynchronize(); }
