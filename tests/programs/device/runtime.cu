// What programs do with the runtime API, one scenario for each argument.
#include <cassert>
#include <cerrno>
#include <csignal>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 100;
__device__ int *total_pointer = &total;
__managed__ int tally = 5;

struct Mixed {
    char small;
    double wide;
    short list[3];
};

__global__ void add(int *values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void twice(int *values) { values[threadIdx.x] *= 2; }
__global__ void weigh() { *total_pointer += weights[0] + 10 * weights[3]; tally++; }
__global__ void unpack(char first, Mixed mixed, int *out) { *out = first + mixed.small + (int)mixed.wide + mixed.list[2]; }
__global__ void say(int number) { printf("kernel %d thread %d\n", number, threadIdx.x); }
__global__ void insist(int number) { assert(number == 1); }
__global__ void __launch_bounds__(64) bounded(int *values) { values[threadIdx.x] = 1; }
__global__ void forever(volatile int *flag) { while (!*flag) {} }
__global__ void sample_texture(float *out, cudaTextureObject_t texture) { *out = texCubemap<float>(texture, 0, 0, 1); }

__global__ void overrun(int *values, int at)
{
    values[threadIdx.x + at] = 1; // the faulting line
}

__global__ void last_shared(int *out, int words)
{
    extern __shared__ int room[];
    room[words - 1 - threadIdx.x] = threadIdx.x + 7;
    __syncthreads();
    *out = room[words - 1];
}

// Lane i loads word i * stride: gcd(stride, 32) wavefronts, or 1 for a stride of 0.
__global__ void strided(int *out, int stride)
{
    __shared__ int room[2048];
    room[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = room[threadIdx.x * stride];
}

__global__ void touch(const int *in, int *out, int rows)
{
    int sum = 0;
    for (int row = 0; row < rows; row++)
        sum += in[32 * row + threadIdx.x];
    out[threadIdx.x] = sum;
}

static int *zeros(size_t count)
{
    int *values;
    OK(cudaMalloc(&values, count * sizeof(int)));
    OK(cudaMemset(values, 0, count * sizeof(int)));
    return values;
}

static int fetch(const int *device)
{
    int value;
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void memory()
{
    static int lent[32];
    int *pinned, *managed, *pooled, *mapped;
    OK(cudaMallocHost(&pinned, 128));
    OK(cudaMallocManaged(&managed, 128));
    OK(cudaMallocAsync(&pooled, 128, 0));
    OK(cudaHostRegister(lent, sizeof lent, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&mapped, lent, 0));
    OK(cudaMemPrefetchAsync(managed, 128, {cudaMemLocationTypeDevice, 0}, 0));
    OK(cudaMemsetAsync(pooled, 0, 128));
    pinned[31] = 10, managed[31] = 20, lent[31] = 30;
    int *all[] = {pinned, managed, pooled, mapped};
    for (int *values : all)
        add<<<1, 32>>>(values, 1);
    OK(cudaDeviceSynchronize());
    EQUAL(pinned[31] + managed[31] + lent[31] + fetch(pooled + 31), 64);
    EQUAL(type_of(pinned), cudaMemoryTypeHost);
    EQUAL(type_of(managed + 3), cudaMemoryTypeManaged);
    EQUAL(type_of(pooled), cudaMemoryTypeDevice);
    EQUAL(type_of(&pinned), cudaMemoryTypeUnregistered);
    EQUAL((size_t)pooled % 256, 0);
    OK(cudaFreeHost(pinned) || cudaFree(managed) || cudaFreeAsync(pooled, 0) || cudaHostUnregister(lent));
    EQUAL(type_of(lent), cudaMemoryTypeUnregistered);
}

static void pitched()
{
    char in[2][3][5], out[2][3][5] = {};
    for (int i = 0; i < 30; i++)
        ((char *)in)[i] = i;
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(5, 3, 2);
    copy.srcPtr = make_cudaPitchedPtr(in, 5, 5, 3);
    copy.kind = cudaMemcpyDefault;
    OK(cudaMalloc3D(&copy.dstPtr, copy.extent));
    OK(cudaMemcpy3D(&copy));
    char *device = (char *)copy.dstPtr.ptr;
    size_t pitch = copy.dstPtr.pitch;
    EQUAL(pitch, 512);
    OK(cudaMemset2D(device + pitch + 1, pitch, 99, 2, 2));
    OK(cudaMemcpy2D(out, 5, device, pitch, 5, 6, cudaMemcpyDeviceToHost));
    in[0][1][1] = in[0][1][2] = in[0][2][1] = in[0][2][2] = 99;
    EQUAL(memcmp(in, out, sizeof in), 0);
    EQUAL(cudaMemcpy2D(out, 5, device, pitch, 5, 7, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    EQUAL(cudaMemcpy2D(out, 4, device, pitch, 5, 2, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
    cudaGetLastError();
}

static void symbols()
{
    int value = 7, *address;
    tally += 10;
    OK(cudaMemcpyToSymbol(weights, &value, sizeof value, 3 * sizeof(int)));
    weigh<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
    EQUAL(value, 171);
    EQUAL(tally, 16);
    OK(cudaGetSymbolAddress((void **)&address, total));
    EQUAL(fetch(address), 171);
    EQUAL(cudaMemcpyToSymbol(weights, &value, 4, 13), cudaErrorInvalidValue);
    EQUAL(cudaMemcpyToSymbol(value, &value, 4), cudaErrorInvalidSymbol);
    OK(cudaDeviceReset());
    OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
    EQUAL(value, 100);
    cudaGetLastError();
}

static void arguments()
{
    int *out = zeros(1);
    unpack<<<1, 1>>>(1, Mixed{20, 300.0, {0, 0, 4000}}, out);
    EQUAL(fetch(out), 4321);
    cudaLaunchConfig_t config = {1, 1};
    OK(cudaLaunchKernelEx(&config, add, out, 1));
    EQUAL(fetch(out), 4322);
}

static void streams()
{
    int *values = zeros(32), seen[2] = {};
    cudaStream_t first, second;
    cudaEvent_t start, done;
    float milliseconds = -1;
    OK(cudaStreamCreate(&first) || cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1));
    OK(cudaEventCreate(&start) || cudaEventCreate(&done) || cudaEventRecord(start, first));
    EQUAL(cudaEventElapsedTime(&milliseconds, start, done), cudaErrorInvalidResourceHandle);
    add<<<1, 32, 0, first>>>(values, 3);
    OK(cudaEventRecord(done, first) || cudaStreamWaitEvent(second, done));
    twice<<<1, 32, 0, second>>>(values);
    OK(cudaMemcpyAsync(seen, values, 4, cudaMemcpyDeviceToHost, second));
    OK(cudaLaunchHostFunc(second, [](void *data) { ((int *)data)[1] = ((int *)data)[0] + 1; }, seen));
    OK(cudaStreamSynchronize(second) || cudaEventElapsedTime(&milliseconds, start, done));
    EQUAL(seen[1], 7);
    EQUAL(milliseconds >= 0, true);
    OK(cudaStreamDestroy(first));
    EQUAL(cudaStreamSynchronize(first), cudaErrorInvalidResourceHandle);
    cudaGetLastError();
}

static cudaGraph_t capture_fork(int *values, int amount)
{
    cudaStream_t origin, side;
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    OK(cudaStreamCreate(&origin) || cudaStreamCreate(&side) || cudaEventCreate(&fork) || cudaEventCreate(&join));
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    add<<<1, 32, 0, origin>>>(values, amount);
    OK(cudaEventRecord(fork, origin) || cudaStreamWaitEvent(side, fork));
    twice<<<1, 32, 0, side>>>(values);
    OK(cudaEventRecord(join, side) || cudaStreamWaitEvent(origin, join));
    OK(cudaMemcpyAsync(values + 32, values, 4, cudaMemcpyDeviceToDevice, origin));
    OK(cudaStreamEndCapture(origin, &graph));
    return graph;
}

static void captured()
{
    int *values = zeros(33);
    cudaGraph_t graph = capture_fork(values, 1);
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo outcome;
    EQUAL(fetch(values), 0);
    OK(cudaGraphInstantiate(&exec, graph) || cudaGraphDestroy(graph));
    OK(cudaGraphLaunch(exec, 0) || cudaGraphLaunch(exec, 0));
    EQUAL(fetch(values + 32), 6);
    OK(cudaGraphExecUpdate(exec, capture_fork(values, 10), &outcome) || cudaGraphLaunch(exec, 0));
    EQUAL(fetch(values + 32), 32);

    cudaStream_t stream;
    OK(cudaStreamCreate(&stream) || cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EQUAL(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
    EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    cudaGetLastError();
}

// The nodes are made in the opposite order to the one in which they must run.
static void built()
{
    int *values = zeros(32), amount = 5;
    void *parameters[] = {&values, &amount};
    cudaKernelNodeParams doubling = {(void *)twice, 1, 32, 0, parameters}, adding = doubling;
    adding.func = (void *)add;
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaGraphExec_t exec;
    OK(cudaGraphCreate(&graph, 0) || cudaGraphAddKernelNode(&second, graph, nullptr, 0, &doubling));
    OK(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &adding));
    amount = 100;
    OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
    OK(cudaGraphInstantiate(&exec, graph) || cudaGraphLaunch(exec, 0));
    EQUAL(fetch(values), 10);
    OK(cudaGraphExecKernelNodeSetParams(exec, first, &adding) || cudaGraphLaunch(exec, 0));
    EQUAL(fetch(values), 220);
    OK(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
    EQUAL(cudaGraphInstantiate(&exec, graph), cudaErrorInvalidValue);
    cudaGetLastError();
}

// Fills, adds and copies back, all through the calls that take any kind of node.
static void built_generically()
{
    int *values = zeros(32), amount = 5, copied = 0;
    void *parameters[] = {&values, &amount};
    cudaGraphNodeParams fill = {cudaGraphNodeTypeMemset}, adding = {cudaGraphNodeTypeKernel};
    cudaGraphNodeParams copy = {cudaGraphNodeTypeMemcpy}, freeing = {cudaGraphNodeTypeMemFree};
    fill.memset = {values, 0, 7, sizeof(int), 32, 1};
    adding.kernel = {(void *)add, 1, 32, 0, parameters};
    copy.memcpy.copyParams.srcPtr.ptr = values, copy.memcpy.copyParams.dstPtr.ptr = &copied;
    copy.memcpy.copyParams.extent = {sizeof(int), 1, 1};
    copy.memcpy.copyParams.kind = cudaMemcpyDeviceToHost;
    cudaGraph_t graph;
    cudaGraphNode_t nodes[4];
    cudaGraphExec_t exec;
    OK(cudaGraphCreate(&graph, 0) ||
       cudaGraphAddNode(&nodes[0], graph, nullptr, nullptr, 0, &fill));
    OK(cudaGraphAddNode(&nodes[1], graph, &nodes[0], nullptr, 1, &adding));
    OK(cudaGraphAddNode(&nodes[2], graph, &nodes[1], nullptr, 1, &copy));
    amount = 20;
    OK(cudaGraphNodeSetParams(nodes[1], &adding));
    OK(cudaGraphInstantiate(&exec, graph) || cudaGraphLaunch(exec, 0) || cudaDeviceSynchronize());
    EQUAL(copied, 27);
    fill.memset.value = 100;
    OK(cudaGraphExecNodeSetParams(exec, nodes[0], &fill));
    OK(cudaGraphLaunch(exec, 0) || cudaDeviceSynchronize());
    EQUAL(copied, 120);
    EQUAL(cudaGraphNodeSetParams(nodes[1], &fill), cudaErrorInvalidValue);
    EQUAL(cudaGraphAddNode(&nodes[3], graph, nullptr, nullptr, 0, &freeing), cudaErrorNotSupported);
    cudaGetLastError();
}

static void limits()
{
    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    int blocks, grid, block, *out = zeros(128);
    OK(cudaGetDeviceProperties(&properties, 0));
    EQUAL(properties.major * 10 + properties.minor, 86);
    EQUAL(properties.sharedMemPerBlockOptin, 99 * 1024);
    EQUAL(properties.maxThreadsDim[2], 64);
    OK(cudaFuncGetAttributes(&attributes, strided));
    EQUAL(attributes.sharedSizeBytes, 8192);
    EQUAL(attributes.ptxVersion, 86);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, strided, 32, 0));
    EQUAL(blocks, 100 / (8 + 1));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    EQUAL(block, 768);
    EQUAL(grid, 2 * properties.multiProcessorCount);

    last_shared<<<1, 32, 65536>>>(out, 16384);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(last_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    last_shared<<<1, 32, 65536>>>(out, 16384);
    EQUAL(fetch(out), 7);
    bounded<<<1, 128>>>(out);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
}

static void errors()
{
    int host[4], *device = zeros(2);
    void *huge;
    errno = EDOM;
    add<<<1, 1025>>>(device, 1);
    EQUAL(cudaPeekAtLastError(), cudaErrorInvalidConfiguration);
    EQUAL(cudaGetLastError(), cudaErrorInvalidConfiguration);
    OK(cudaGetLastError());
    add<<<0, 1>>>(device, 1);
    EQUAL(cudaGetLastError(), cudaErrorInvalidConfiguration);
    EQUAL(cudaLaunchKernel((void *)errors, 1, 1, nullptr, 0, 0), cudaErrorInvalidDeviceFunction);
    EQUAL(cudaSetDevice(1), cudaErrorInvalidDevice);
    EQUAL(cudaMalloc(&huge, (size_t)1 << 60), cudaErrorMemoryAllocation);
    EQUAL(cudaMemcpy(host, device, 9, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    EQUAL(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    EQUAL(cudaMemset(host, 0, 4), cudaErrorInvalidValue);
    EQUAL(cudaFree(device + 1), cudaErrorInvalidValue);
    OK(cudaFree(device) || cudaFree(nullptr));
    EQUAL(cudaFree(device), cudaErrorInvalidValue);
    EQUAL(errno, EDOM);
    cudaGetLastError();
}

static void threads()
{
    pthread_t workers[4];
    for (pthread_t &worker : workers)
        OK(pthread_create(&worker, nullptr, [](void *) -> void * {
            int *values = zeros(32);
            for (int i = 0; i < 25; i++)
                add<<<1, 32, 0, cudaStreamPerThread>>>(values, 2);
            EQUAL(fetch(values + 31), 50);
            return nullptr;
        }, nullptr));
    for (pthread_t worker : workers)
        pthread_join(worker, nullptr);
}

static void forked()
{
    int status, *values = zeros(1);
    if (fork() == 0)
        _exit(cudaMemset(values, 1, 4));
    wait(&status);
    EQUAL(WEXITSTATUS(status), cudaErrorInitializationError);
}

static void output()
{
    say<<<1, 2>>>(1);
    puts("launched");
    OK(cudaDeviceSynchronize());
    puts("done");
}

static void expect_fault(cudaError_t error)
{
    void *more;
    OK(cudaGetLastError());
    EQUAL(cudaDeviceSynchronize(), error);
    EQUAL(cudaMalloc(&more, 1), error);
    OK(cudaDeviceReset());
    cudaGetLastError();
    EQUAL(fetch(zeros(1)), 0);
}

static void out_of_bounds() { overrun<<<1, 32>>>(zeros(32), 1); expect_fault(cudaErrorIllegalAddress); }
static void misaligned() { overrun<<<1, 1>>>((int *)((char *)zeros(2) + 2), 0); expect_fault(cudaErrorMisalignedAddress); }
static void assertion() { insist<<<1, 1>>>(2); expect_fault(cudaErrorAssert); }

static void host_pointer()
{
    int host[32] = {};
    overrun<<<1, 32>>>(host, 0);
    expect_fault(cudaErrorIllegalAddress);
    EQUAL(host[0], 0);
}

static void unsupported()
{
    cudaMipmappedArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    for (int i = 0; i < 3; i++)
        EQUAL(cudaMallocMipmappedArray(&array, &format, {4}, 2), cudaErrorNotSupported);
    cudaGetLastError();
    sample_texture<<<1, 1>>>((float *)zeros(1), 0);
    EQUAL(cudaGetLastError(), cudaErrorNotSupported);
    EQUAL(cudaDeviceSynchronize(), cudaErrorNotSupported);
    arguments();
}

static void window()
{
    int *values = zeros(32);
    add<<<1, 32>>>(values, 1);
    OK(cudaProfilerStart());
    twice<<<1, 32>>>(values);
    OK(cudaProfilerStop());
    add<<<1, 32>>>(values, 1);
    EQUAL(fetch(values), 3);
}

static void ranges()
{
    nvtxRangePushA("outer");
    int *values = zeros(32);
    nvtxRangePushA("inner");
    add<<<1, 32>>>(values, 1);
    nvtxRangePop();
    twice<<<1, 32>>>(values);
}

static void conflicts()
{
    int *out = zeros(32), strides[] = {32, 1, 1, 2};
    for (int stride : strides)
        strided<<<1, 32>>>(out, stride);
}

static void varied()
{
    int *in = zeros(32 * 201), *out = zeros(32);
    for (int rows = 1; rows <= 201; rows++)
        touch<<<1, 32>>>(in, out, rows);
}

static void many()
{
    int *values = zeros(32);
    for (int i = 0; i < 100000; i++)
        add<<<1, 32>>>(values, 1);
    EQUAL(fetch(values), 100000);
}

static void wide() { add<<<1000, 64>>>(zeros(64000), 1); }

static void endless()
{
    int *values = zeros(64);
    add<<<1, 32>>>(values + 32, 1);
    forever<<<1, 1>>>(values);
    EQUAL(cudaDeviceSynchronize(), cudaErrorLaunchTimeout);
}

static void catch_interrupts() { signal(SIGINT, [](int) { (void)!write(1, "caught\n", 7); }); }

#define SCENARIO(name) {#name, name}

int main(int, char **argv)
{
    static const scenario scenarios[] = {
        SCENARIO(memory), SCENARIO(pitched), SCENARIO(symbols), SCENARIO(arguments),
        SCENARIO(streams), SCENARIO(captured), SCENARIO(built), SCENARIO(built_generically),
        SCENARIO(limits), SCENARIO(errors),
        SCENARIO(threads), SCENARIO(forked), SCENARIO(output), SCENARIO(out_of_bounds),
        SCENARIO(misaligned), SCENARIO(assertion), SCENARIO(host_pointer), SCENARIO(unsupported),
        SCENARIO(window), SCENARIO(conflicts), SCENARIO(varied), SCENARIO(many), SCENARIO(wide),
        SCENARIO(ranges), SCENARIO(endless), SCENARIO(catch_interrupts), {},
    };
    return run_scenarios(scenarios, argv);
}
