// Reads 4 MiB of pinned host memory, and nothing from the GPU's DRAM.
__global__ void negate(const int *from, int *to) { int i = blockIdx.x * 256 + threadIdx.x; to[i] = -from[i]; }
int main()
{
    int *host, *device;
    cudaMallocHost(&host, 4 << 20), cudaMalloc(&device, 4 << 20);
    negate<<<4096, 256>>>(host, device);
    return cudaDeviceSynchronize();
}
