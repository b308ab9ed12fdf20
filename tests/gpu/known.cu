// known SCENARIO SIZE: launches whose counters and counts are known in advance.
// It exits 1 if a kernel ran too often or too seldom, and 2 after a CUDA error.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr unsigned BLOCKS = 1024, LOCAL_WORDS = 16, SPILLED_WORDS = 96, THREADS = 4;

static unsigned *runs;
static size_t size;

// Each block makes one shared store and one load, of STRIDE wavefronts where that divides 32.
template <int STRIDE> static __device__ void exchange(unsigned *count)
{
    volatile __shared__ unsigned words[32 * STRIDE];

    words[threadIdx.x * STRIDE] = threadIdx.x;
    __syncthreads();
    if (words[(31 - threadIdx.x) * STRIDE] == 31)
        atomicAdd(count, 1);
}

extern "C" __global__ void conflicting(unsigned *count)
{
    exchange<32>(count);
}

extern "C" __global__ void padded(unsigned *count)
{
    exchange<33>(count);
}

// Each warp stores LOCAL_WORDS times to local memory, and loads once.
extern "C" __global__ void local_array(unsigned *count, unsigned length)
{
    unsigned words[4 * LOCAL_WORDS];

#pragma unroll 1
    for (unsigned i = 0; i < length; i++)
        words[i] = i;
    if (words[threadIdx.x % length] + threadIdx.x == 0)
        atomicAdd(count, 1);
}

extern "C" __global__ void stream_copy(const float4 *from, float4 *to)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;

    to[i] = from[i];
}

// Stores nothing, since the data is never 1, but the compiler cannot know that.
extern "C" __global__ void reread(float *data)
{
    if (data[blockIdx.x * blockDim.x + threadIdx.x] == 1)
        *data = 0;
}

// A block of 1,024 threads leaves each 64 registers, which cannot hold 96 values.
extern "C" __global__ void __launch_bounds__(1024, 1) spilling(float *data, unsigned rounds)
{
    float values[SPILLED_WORDS];

#pragma unroll
    for (unsigned i = 0; i < SPILLED_WORDS; i++)
        values[i] = data[threadIdx.x + i * 1024];
    for (unsigned round = 0; round < rounds; round++)
#pragma unroll
        for (unsigned i = 0; i < SPILLED_WORDS; i++)
            values[i] = values[i] * values[(i + 37) % SPILLED_WORDS] + 1;
#pragma unroll
    for (unsigned i = 0; i < SPILLED_WORDS; i++)
        data[threadIdx.x + i * 1024] = values[i];
}

extern "C" __global__ void empty()
{
}

static void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "known: %s\n", cudaGetErrorString(result));
        exit(2);
    }
}

static int blocks_ran(unsigned expected)
{
    unsigned count;

    check(cudaDeviceSynchronize());
    check(cudaMemcpy(&count, runs, sizeof count, cudaMemcpyDeviceToHost));
    return count != expected;
}

// Six launches of each kernel; SIZE is the mebibytes to copy.
static int answers()
{
    size_t bytes = size << 20;
    float4 *from, *to;

    check(cudaMalloc(&from, bytes));
    check(cudaMalloc(&to, bytes));
    check(cudaMemset(from, 1, bytes));
    for (int i = 0; i < 6; i++) {
        conflicting<<<BLOCKS, 32>>>(runs);
        padded<<<BLOCKS, 32>>>(runs);
        local_array<<<BLOCKS, 32>>>(runs, LOCAL_WORDS);
        stream_copy<<<bytes / sizeof *to / 256, 256>>>(from, to);
    }
    return blocks_ran(6 * 3 * BLOCKS);
}

static float *zeros(size_t bytes)
{
    float *data;

    check(cudaMalloc(&data, bytes));
    check(cudaMemset(data, 0, bytes));
    return data;
}

// Six launches that read the same SIZE kibibytes.
static int reread_often()
{
    float *data = zeros(size << 10);

    for (int i = 0; i < 6; i++)
        reread<<<size, 1024 / sizeof *data>>>(data);
    return blocks_ran(0);
}

// SIZE is the rounds of its loop.
static int spills()
{
    spilling<<<1, 1024>>>(zeros(SPILLED_WORDS * 1024 * sizeof(float)), size);
    return blocks_ran(0);
}

static double now_ns()
{
    timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void launch_empty(size_t count)
{
    for (size_t i = 0; i < count; i++)
        empty<<<1, 32>>>();
}

// Prints the nanoseconds that each of SIZE launches took, once sampling is over.
static int overhead()
{
    launch_empty(100);
    check(cudaDeviceSynchronize());
    double began_ns = now_ns();

    launch_empty(size);
    check(cudaDeviceSynchronize());
    printf("%.0f\n", (now_ns() - began_ns) / size);
    return 0;
}

// SIZE launches, slowly enough that periodic work falls between them.
static int paced()
{
    for (size_t i = 0; i < size; i++) {
        padded<<<1, 32>>>(runs);
        usleep(20000);
    }
    return blocks_ran(size);
}

// From the CUPTI that warpstat has loaded, as another profiler in the program would get it.
template <typename Function> static Function *cupti_function(const char *name)
{
    void *library = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);

    if (!library)
        exit(2);
    return (Function *)dlsym(library, name);
}

static void ignore_callback()
{
}

static int subscribe()
{
    void *subscriber;

    launch_empty(size);
    cupti_function<int(void **, void (*)(), void *)>("cuptiSubscribe")(&subscriber, ignore_callback, nullptr);
    return paced();
}

static int finalize()
{
    launch_empty(size);
    check(cudaDeviceSynchronize());
    cupti_function<int(unsigned)>("cuptiActivityFlushAll")(1);
    cupti_function<int()>("cuptiFinalize")();
    return paced();
}

static int graph()
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t executable;

    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    padded<<<1, 32, 0, stream>>>(runs);
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiate(&executable, captured, 0));
    nvtxRangePushA("work");
    for (size_t i = 0; i < size; i++)
        check(cudaGraphLaunch(executable, stream));
    nvtxRangePop();
    return blocks_ran(size);
}

static void *launch_from_thread(void *)
{
    nvtxRangePushA("work");
    for (size_t i = 0; i < size / THREADS; i++)
        padded<<<1, 32, 0, cudaStreamPerThread>>>(runs);
    nvtxRangePop();
    check(cudaStreamSynchronize(cudaStreamPerThread));
    return nullptr;
}

static int threads()
{
    pthread_t all[THREADS];

    for (pthread_t &thread : all)
        pthread_create(&thread, nullptr, launch_from_thread, nullptr);
    for (pthread_t thread : all)
        pthread_join(thread, nullptr);
    return blocks_ran(size / THREADS * THREADS);
}

static void launch_last()
{
    padded<<<1, 32>>>(runs);
    check(cudaDeviceSynchronize());
}

// The last of SIZE launches comes from a handler that runs after those of the counter libraries.
static int handler()
{
    atexit(launch_last);
    launch_empty(size - 1);
    return 0;
}

// SIZE launches, and then one of the ways for a program to end.
static int end(const char *how)
{
    launch_empty(size);
    if (strcmp(how, "unsynchronized") != 0)
        check(cudaDeviceSynchronize());
    if (strcmp(how, "reset") == 0)
        check(cudaDeviceReset());
    if (strcmp(how, "_exit") == 0)
        _exit(0);
    return 0;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        int (*run)();
    } scenarios[] = {
        {"answers", answers},   {"reread", reread_often}, {"spills", spills},     {"overhead", overhead},
        {"paced", paced},       {"subscribe", subscribe}, {"finalize", finalize}, {"graph", graph},
        {"threads", threads},   {"handler", handler},
    };

    if (count != 3)
        return 2;
    size = strtoul(words[2], nullptr, 10);
    check(cudaMalloc(&runs, sizeof *runs));
    check(cudaMemset(runs, 0, sizeof *runs));
    for (const auto &scenario : scenarios)
        if (strcmp(scenario.name, words[1]) == 0)
            return scenario.run();
    return end(words[1]);
}
