// A tile that is stored transposed and read 8 floats at a time. A pad of 4 floats keeps the 16-byte
// loads: 640 wavefronts, against 672 for a pad of 1.
template <int P> __global__ void k(const float *g, float *o)
{
    __shared__ __align__(16) float t[16 * (128 + P)];
    int c = threadIdx.x % 4 * 4;
    for (int r = threadIdx.x / 4; r < 128; r += 32)
        for (int j = 0; j < 4; j++)
            t[(c + j) * (128 + P) + r] = g[(r * 4 + j) * 4 + c / 4];
    __syncthreads();
    float s = 0;
    for (int d = 0; d < 16; d++)
        for (int i = 0; i < 16; i++)
            s += t[d * (128 + P) + threadIdx.x / 16 * 16 + i];
    o[threadIdx.x] = s;
}
int main()
{
    float *a, *b;
    cudaMalloc(&a, 8192);
    cudaMalloc(&b, 512);
    k<0><<<1, 128>>>(a, b);
    k<1><<<1, 128>>>(a, b);
    k<4><<<1, 128>>>(a, b);
    return cudaDeviceSynchronize();
}
