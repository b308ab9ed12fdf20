// Kernels whose addresses depend on arguments and on device memory. Usage: kernels CASE [NUMBER]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 64, BLOCKS = 256, COUNT = THREADS * BLOCKS, WIDEST = 32 };

__global__ void gather(const int *index, const int *from, int *to)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    to[i] = from[index[i]];
}

// One set of bins for each thread, so that no two lanes share a counter.
__global__ void histogram(const int *bin, int *to)
{
    __shared__ volatile int bins[THREADS * WIDEST];
    int i = blockIdx.x * THREADS + threadIdx.x;
    int slot = threadIdx.x * WIDEST + bin[i];
    bins[slot] = i;
    __syncthreads();
    to[i] = bins[slot];
}

struct View {
    char tag;
    const int *const *rows;
    short stride;
};

__global__ void through_struct(char, View view, int *to)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    to[i] = view.rows[1][i * view.stride];
}

__constant__ int constant_factor = 1;
__device__ int device_factor = 1;

__global__ void through_variables(const int *from, int *to)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    to[i] = from[i * constant_factor * device_factor];
}

// Its addresses come from its own writes, and a second execution would show in its results.
__global__ void take_tickets(int *next, int *to)
{
    __shared__ int ticket;
    if (threadIdx.x == 0)
        ticket = atomicAdd(next, 1);
    __syncthreads();
    to[ticket * THREADS + threadIdx.x] += 1;
}

// No simulator follows a texture; its value is only stored, or else it is an index.
template <bool AS_INDEX> __global__ void textured(cudaTextureObject_t texture, int *to)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    int value = tex1Dfetch<int>(texture, i);
    to[AS_INDEX ? value : i] = value;
}

__global__ void endless(const int *step, int *to)
{
    unsigned i = 0;
    for (int by = *step; i != 1; i += by)
        to[i % COUNT] = i;
}

__global__ void wait_for_block(volatile int *flags)
{
    if (threadIdx.x == 0 && blockIdx.x > 0)
        while (!flags[blockIdx.x - 1])
            continue;
    __syncthreads();
    flags[blockIdx.x] = 1;
}

static int host[COUNT * WIDEST];

template <class F> static int *upload(int count, F value)
{
    int *device;
    for (int i = 0; i < count; i++)
        host[i] = value(i);
    cudaMalloc(&device, count * sizeof(int));
    cudaMemcpy(device, host, count * sizeof(int), cudaMemcpyHostToDevice);
    return device;
}

int main(int argc, char **argv)
{
    auto is = [=](const char *name) { return strcmp(argv[1], name) == 0; };
    int number = argc > 2 ? atoi(argv[2]) : 1;
    int *from = upload(COUNT * WIDEST, [](int i) { return i; });
    int *to = upload(COUNT, [](int) { return 0; });
    int *zeros = upload(BLOCKS, [](int) { return 0; });
    int *index = upload(COUNT, [=](int i) { return i * number; });

    if (is("gather"))
        gather<<<BLOCKS, THREADS>>>(index, from, to);
    if (is("histogram"))
        histogram<<<BLOCKS, THREADS>>>(upload(COUNT, [=](int i) { return i % number; }), to);
    if (is("struct")) {
        const int *rows[] = {nullptr, from};
        const int **device_rows;
        cudaMalloc(&device_rows, sizeof rows);
        cudaMemcpy(device_rows, rows, sizeof rows, cudaMemcpyHostToDevice);
        through_struct<<<BLOCKS, THREADS>>>('x', View{'y', device_rows, (short)number}, to);
    }
    if (is("variables")) {
        cudaMemcpyToSymbol(constant_factor, &number, sizeof number);
        cudaMemcpyToSymbol(device_factor, &number, sizeof number);
        through_variables<<<BLOCKS, THREADS>>>(from, to);
    }
    if (is("tickets"))
        take_tickets<<<BLOCKS, THREADS>>>(zeros, to);
    if (is("texture")) {
        textured<false><<<BLOCKS, THREADS>>>(0, to);
        textured<true><<<BLOCKS, THREADS>>>(0, to);
    }
    if (is("chain"))
        wait_for_block<<<BLOCKS, THREADS>>>(zeros);
    // Each of these two is launched in two shapes or `number`, and a healthy kernel follows.
    for (int blocks = 1; blocks <= (number > 2 ? number : 2); blocks++) {
        if (is("bad-pointer"))
            gather<<<blocks, THREADS>>>((const int *)0x1000, from, to);
        if (is("endless"))
            endless<<<blocks, THREADS>>>(from + 2, to);
    }
    if (is("bad-pointer") || is("endless"))
        through_variables<<<BLOCKS, THREADS>>>(from, to);

    long long sum = 0;
    cudaError_t status = cudaMemcpy(host, to, COUNT * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; i < COUNT; i++)
        sum += host[i];
    printf("%d %lld\n", status, sum);
}
