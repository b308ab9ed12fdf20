// `uneven SEED` launches five kinds of uneven kernel, three of each, with sizes drawn from the seed.
// `run --simulate` gives the right answers.
#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int THREADS = 32, WORDS = 1 << 20;

__device__ void work(const float *in, float *out, int turns, int stride)
{
    __shared__ volatile float tile[THREADS * 32];
    float sum = 0;

#pragma unroll 1
    for (int i = 0; i < turns; i++) {
        tile[threadIdx.x] = in[(i * THREADS + threadIdx.x) % WORDS];
        sum += tile[threadIdx.x * stride];
    }
    out[threadIdx.x] = sum;
}

__global__ void triangular(const float *in, float *out, int shift, bool by_both, int stride)
{
    work(in, out, 1 + (by_both ? min(blockIdx.x, blockIdx.y) : blockIdx.x) / (1 << shift), stride);
}

__global__ void sparse(const float *in, float *out, const int *lengths, int stride)
{
    work(in, out, lengths[blockIdx.x], stride);
}

__global__ void early_exit(const float *in, float *out, int active, int turns, int stride)
{
    if (blockIdx.x < active)
        work(in, out, turns, stride);
}

__global__ void windows(const float *in, float *out, int period, int width, int turns, int stride)
{
    bool inside = (blockIdx.x + 7) % period < width;

    work(in, out, inside ? turns : 1, inside ? stride : 1);
}

__global__ void changing(const float *in, float *out, int turns, int stride)
{
    work(in, out, turns, stride);
}

int main(int, char **words)
{
    std::mt19937 random(atoi(words[1]));
    auto draw = [&](int least, int most) { return least + (int)(random() % (most - least + 1)); };
    float *in, *out;
    int *lengths;

    cudaMalloc(&in, WORDS * sizeof *in), cudaMalloc(&out, THREADS * sizeof *out);
    cudaMalloc(&lengths, WORDS * sizeof *lengths);
    for (int round = 0; round < 3; round++) {
        int blocks = 3 * draw(3000, 10000) + round, stride = 1 << draw(1, 5);
        int side = 3 * draw(30, 60) + round, shift = draw(2, 4), by_both = draw(0, 1);
        int active = draw(1, blocks), turns = draw(2, 20), period = draw(2, 300);
        int width = draw(1, 1 + period / 4), rarity = draw(10, 1000), longest = draw(20, 2000);
        int launches = draw(20, 300), cycle = draw(2, 100), conflicting = draw(0, cycle - 1);
        std::vector<int> rows(blocks);

        for (int &row : rows)
            row = draw(1, rarity) == 1 ? draw(1, longest) : draw(0, 3);
        cudaMemcpy(lengths, rows.data(), blocks * sizeof(int), cudaMemcpyHostToDevice);
        triangular<<<dim3(side, side), THREADS>>>(in, out, shift, by_both, stride);
        sparse<<<blocks, THREADS>>>(in, out, lengths, stride);
        early_exit<<<blocks, THREADS>>>(in, out, active, turns, stride);
        windows<<<blocks, THREADS>>>(in, out, period, width, turns, stride);
        for (int i = 0; i < launches; i++)
            changing<<<2 + round, THREADS>>>(in, out, 1 + i % cycle, i % cycle == conflicting ? stride : 1);
    }
    return cudaDeviceSynchronize();
}
