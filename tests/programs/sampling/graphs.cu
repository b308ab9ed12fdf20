// `graphs NAME` replays graphs of one kernel, whose launches have `stride` - 1 conflicts.
#include <cstring>
#include <vector>

__global__ void strided(float *out, int stride)
{
    __shared__ float tile[1024];

    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x * stride];
}

// The conflict is plain from the code, and the sine's slow path depends on data.
__global__ void rotated(float *x)
{
    __shared__ float tile[1024];

    tile[threadIdx.x * 32] = sinf(x[threadIdx.x]);
    __syncthreads();
    x[threadIdx.x] = tile[threadIdx.x];
}

// Only data could show how often the lanes retry.
__global__ void summed(float *x)
{
    __shared__ float sum;

    atomicAdd(&sum, x[threadIdx.x]);
    __syncthreads();
    x[threadIdx.x] = sum;
}

static float *out;
static cudaStream_t stream;

template <class Launches> static cudaGraph_t capture(Launches launches)
{
    cudaGraph_t graph;

    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launches();
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

static cudaGraph_t captured(int stride)
{
    return capture([=] { strided<<<1, 32, 0, stream>>>(out, stride); });
}

static cudaKernelNodeParams *node_with(int wanted)
{
    static int stride;
    static void *arguments[] = {&out, &stride};
    static cudaKernelNodeParams kernel = {(void *)strided, 1, 32, 0, arguments};

    stride = wanted;
    return &kernel;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;

    cudaGraphInstantiate(&exec, graph, 0);
    return exec;
}

static void replay(cudaGraphExec_t exec, int times)
{
    while (times--)
        cudaGraphLaunch(exec, stream);
}

int main(int, char **words)
{
    auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo outcome;
    size_t one = 1;

    cudaMalloc(&out, 32 * sizeof *out), cudaStreamCreate(&stream), cudaGraphCreate(&graph, 0);
    if (is("buckets")) {
        std::vector<cudaGraphExec_t> buckets;

        for (int stride = 1; stride <= 32; stride *= 2)
            buckets.push_back(instantiate(captured(stride)));
        replay(buckets[0], 1), replay(buckets[5], 9);
    }
    if (is("changed")) {
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, node_with(8));
        cudaGraphKernelNodeSetParams(node, node_with(1));
        replay(exec = instantiate(graph), 1);
        cudaGraphExecKernelNodeSetParams(exec, node, node_with(32));
        replay(exec, 9);
    }
    if (is("updated")) {
        replay(exec = instantiate(captured(1)), 1);
        cudaGraphExecUpdate(exec, graph = captured(32), &outcome), cudaGraphDestroy(graph);
        replay(exec, 9), cudaGraphExecDestroy(exec);
    }
    if (is("nested")) {
        cudaGraph_t child = captured(32), clone;

        for (int i = 0; i < 9; i++)
            cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child);
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, node_with(1));
        cudaGraphClone(&clone, graph);
        replay(instantiate(clone), 1);
    }
    // A capture does not show which handle a launch's node has.
    if (is("unfollowed")) {
        cudaGraphGetNodes(graph = captured(1), &node, &one);
        cudaGraphKernelNodeSetParams(node, node_with(32));
        replay(instantiate(graph), 10);
    }
    if (is("data"))
        replay(instantiate(capture([] {
                   rotated<<<1, 32, 0, stream>>>(out);
                   summed<<<1, 32, 0, stream>>>(out);
               })),
               1);
    return cudaDeviceSynchronize();
}
