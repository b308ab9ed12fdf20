// `cases NAME` launches one of the kernels below. A strided warp has STRIDE - 1 conflicts, for a
// power of two up to 32.
#include <cstring>

__device__ float read_tile(int stride)
{
    __shared__ float tile[1024];

    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    return tile[threadIdx.x * stride];
}

__global__ void strided(float *out, int stride)
{
    out[blockIdx.x * 32 + threadIdx.x] = read_tile(stride);
}

__global__ void strided_by_data(float *out, const int *stride)
{
    out[blockIdx.x * 32 + threadIdx.x] = read_tile(*stride);
}

// The slow paths of these functions branch on data, and reach no memory.
__global__ void arithmetic(float *x, double *y, int count)
{
    int i = blockIdx.x * 32 + threadIdx.x;
    float scale = read_tile(1);

    if (i < count) {
        x[i] = sqrtf(x[i]) / scale + 1 / x[i + 1] + powf(x[i], scale);
        y[i] = sqrt(y[i]) / y[i + 1] + exp(y[i]);
    }
}

// Only its data say how long it goes on.
__global__ void iteration(float *x)
{
    float value = x[threadIdx.x];

    while (value < 1000)
        value = value * 1.001f + 1;
    x[threadIdx.x] = value;
}

// One block does nearly all of the work.
__global__ void rare(float *x, int count, int chosen)
{
    for (int i = threadIdx.x; blockIdx.x == chosen && i < count; i += 32)
        x[i] *= 3;
}

// It has `length` requests, each with one conflict.
__global__ void growing(float *out, int length)
{
    __shared__ volatile float tile[64];

    for (int i = 0; i < length; i++)
        tile[threadIdx.x * 2] = i;
}

__global__ void consumer(volatile int *flag)
{
    while (!*flag)
        continue;
}

__global__ void producer(volatile int *flag)
{
    *flag = 1;
}

static void launch_nodes(float *out, cudaStream_t stream)
{
    int stride = 2;
    void *arguments[] = {&out, &stride};
    cudaKernelNodeParams kernel = {(void *)strided, 1, 32, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;

    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, stream);
    stride = 8, kernel.gridDim = 2;
    cudaGraphExecKernelNodeSetParams(exec, node, &kernel);
    for (int i = 0; i < 3; i++)
        cudaGraphLaunch(exec, stream);
    kernel.gridDim = 3; // never launched
    cudaGraphExecKernelNodeSetParams(exec, node, &kernel);
}

static void launch_generic_nodes(float *out, cudaStream_t stream)
{
    int stride = 2;
    void *arguments[] = {&out, &stride};
    cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaGraphExec_t exec;

    any.kernel = {(void *)strided, 1, 32, 0, arguments};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddNode(&first, graph, nullptr, nullptr, 0, &any);
    cudaGraphAddNode(&second, graph, &first, nullptr, 1, &any);
    stride = 4, any.kernel.gridDim = 2;
    cudaGraphNodeSetParams(second, &any);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, stream);
    stride = 8, any.kernel.gridDim = 3;
    cudaGraphExecNodeSetParams(exec, second, &any);
    cudaGraphLaunch(exec, stream);
}

int main(int, char **words)
{
    auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
    const int one = 1, blocks = 20000;
    float *out;
    double *doubles;
    int *word;
    cudaStream_t stream, other;

    cudaMalloc(&out, blocks * 32 * sizeof *out),
        cudaMalloc(&doubles, blocks * 32 * sizeof *doubles);
    cudaMalloc(&word, sizeof *word), cudaMemcpy(word, &one, sizeof one, cudaMemcpyHostToDevice);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    if (is("nodes"))
        launch_nodes(out, stream);
    if (is("generic-nodes"))
        launch_generic_nodes(out, stream);
    if (is("arithmetic"))
        arithmetic<<<blocks, 32>>>(out, doubles, blocks * 32 - 7);
    if (is("iteration"))
        iteration<<<1, 32>>>(out);
    if (is("regular"))
        strided<<<blocks, 32>>>(out, 2);
    if (is("rare"))
        rare<<<blocks, 32>>>(out, blocks * 32, 777);
    for (int i = 0; is("data") && i < 20; i++)
        strided_by_data<<<4, 32>>>(out, word);
    for (int i = 1; is("growing") && i <= 1000; i++)
        growing<<<1, 32>>>(out, i);
    if (is("captured-data")) {
        cudaGraph_t graph;
        cudaGraphExec_t exec;

        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        strided_by_data<<<4, 32, 0, stream>>>(out, word);
        cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&exec, graph, 0);
        cudaGraphLaunch(exec, stream);
    }
    if (is("waiting")) {
        cudaMemset(word, 0, sizeof *word), cudaDeviceSynchronize();
        consumer<<<1, 1, 0, stream>>>(word);
        producer<<<1, 1, 0, other>>>(word);
    }
    return cudaDeviceSynchronize();
}
