// The load of the tile's column conflicts. Built without PTX, only the cubin has its line.
__global__ void column(float *p)
{
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
int main()
{
    float *p;
    cudaMalloc(&p, 4096), column<<<1, dim3(32, 32)>>>(p);
    return cudaDeviceSynchronize();
}
