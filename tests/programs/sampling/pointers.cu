// Launches that differ only in their pointers. `run --simulate` gives the right answers.
__global__ void fill_range(float *begin, float *end)
{
    for (float *at = begin + threadIdx.x; at < end; at += 32)
        *at = 1;
}

__global__ void add(float *sum, const float *a, const float *b)
{
    sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

__global__ void copy(float *to, const float *from)
{
    to[threadIdx.x] = from[threadIdx.x];
}

// Where its buffers lie changes nothing.
__global__ void scale(float *to, const float *from, const float *factors)
{
    to[threadIdx.x] = from[threadIdx.x] * (factors ? factors[threadIdx.x] : 1);
}

int main()
{
    constexpr int LAUNCHES = 10, STEP = 1024;
    float *a, *b, *pinned;

    cudaMalloc(&a, LAUNCHES * STEP * sizeof *a), cudaMalloc(&b, 100 * STEP * sizeof *b);
    cudaMallocHost(&pinned, STEP * sizeof *pinned);
    for (int i = 0; i < LAUNCHES; i++) {
        fill_range<<<1, 32>>>(a, a + STEP * (LAUNCHES - i));
        add<<<1, 32>>>(a, b, i ? b + STEP : b);
        copy<<<1, 32>>>(a, i ? pinned : b);
    }
    for (int i = 1; i < 100; i++)
        scale<<<1, 32>>>(a, b, b + STEP * i);
    return cudaDeviceSynchronize();
}
