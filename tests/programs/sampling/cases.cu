// `cases NAME` launches one of the kernels below. A strided warp has STRIDE - 1 conflicts, for a
// power of two up to 32.
#include <cstring>
#include <initializer_list>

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

__global__ void frontier(float *out, const int *count)
{
    if (blockIdx.x * 32 + threadIdx.x < *count)
        out[(blockIdx.x * 32 + threadIdx.x) * 8] = 1;
}

// Each row of blocks reads its tiles in an order of its own.
__global__ void diagonal(float *out, const float *in)
{
    int tile = (blockIdx.x + blockIdx.y) % gridDim.x, width = gridDim.x * 32;

    for (int row = threadIdx.y; row < 32; row += 16)
        out[threadIdx.x] = in[(blockIdx.x * 32 + row) * width + tile * 32 + threadIdx.x];
}

__global__ void mostly_idle(float *out, int count)
{
    if (blockIdx.x * 32 + threadIdx.x < count)
        out[blockIdx.x * 32 + threadIdx.x] = 1;
}

// The compiler unrolls its loops in several ways, of which no block takes the longer ones.
__global__ void padded(float *out, const float *in, int size)
{
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;

    for (int row = threadIdx.y; row < 32; row += 8)
        if (left + threadIdx.x < size && top + row < size)
            tile[row][threadIdx.x] = in[(top + row) * size + left + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8)
        if (top + threadIdx.x < size && left + row < size)
            out[(left + row) * size + top + threadIdx.x] = tile[threadIdx.x][row];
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
    for (int count : {1, 2, 4, 16, 90, 400, 1000, 700, 200, 30, 5, 1}) {
        if (is("frontier")) {
            cudaMemcpy(word, &count, sizeof count, cudaMemcpyHostToDevice);
            frontier<<<32, 32>>>(out, word);
        }
    }
    if (is("odd-footprints")) {
        diagonal<<<dim3(32, 32), dim3(32, 16)>>>(out, (float *)doubles);
        mostly_idle<<<blocks, 32>>>(out, 1000);
    }
    if (is("padded"))
        padded<<<dim3(25, 25), dim3(32, 8)>>>(out, (float *)doubles, 790);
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
