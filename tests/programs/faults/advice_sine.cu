// There is no array in the source: the stack is for sinf's slow path, which large arguments take.
__global__ void wave(float *p, float start) { p[threadIdx.x] = sinf(start + threadIdx.x) + cosf(start * 3); }
int main()
{
    float *p;
    cudaMalloc(&p, 1024), wave<<<1, 256>>>(p, 1e6f);
    return cudaDeviceSynchronize();
}
