// sweep reads an 8 MiB table once for each of 4 rows of blocks. pick reads one of its rows for each
// block, at a place that no stride explains.
__global__ void sweep(const float4 *table, float *out)
{
    float4 quad = table[blockIdx.x * 256 + threadIdx.x];
    if (quad.x + quad.y + quad.z + quad.w != 0)
        *out = 1;
}

__global__ void pick(const float4 *table, float *out)
{
    unsigned row = blockIdx.x * blockIdx.x * 2654435761u >> 21;
    float4 quad = table[row * 256 + threadIdx.x];
    if (quad.x + quad.y + quad.z + quad.w != 0)
        *out = 1;
}

int main()
{
    float4 *table;
    float *out;
    cudaMalloc(&table, 8 << 20);
    cudaMalloc(&out, sizeof *out);
    cudaMemset(table, 0, 8 << 20);
    sweep<<<dim3(2048, 4), 256>>>(table, out);
    pick<<<2048, 256>>>(table, out);
    return cudaDeviceSynchronize();
}
