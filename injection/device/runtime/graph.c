/* Graphs. */
#include <string.h>

#include "injection/device/runtime/runtime.h"
#include "injection/device/runtime/version.h"

/* Where a new node goes, as parameters and as arguments. */
#define NEW_NODE \
    cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define THAT_NODE node, graph, after, count

static int describe_kernel(const struct cudaKernelNodeParams *kernel,
                           CUDA_KERNEL_NODE_PARAMS *described)
{
    if (!kernel)
        return cudaErrorInvalidValue;
    *described = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = kernel->gridDim.x,
        .gridDimY = kernel->gridDim.y,
        .gridDimZ = kernel->gridDim.z,
        .blockDimX = kernel->blockDim.x,
        .blockDimY = kernel->blockDim.y,
        .blockDimZ = kernel->blockDim.z,
        .sharedMemBytes = kernel->sharedMemBytes,
        .kernelParams = kernel->kernelParams,
        .extra = kernel->extra,
    };
    return registry_function(kernel->func, &described->func);
}

/* The result of an expression about `described`, the driver's form of the kernel node. */
#define WITH_KERNEL(kernel, call)                                         \
    __extension__({                                                       \
        CUDA_KERNEL_NODE_PARAMS described;                                \
        WITH_CONTEXT(describe_kernel(kernel, &described) ?: (int)(call)); \
    })

/* Only a kernel's and a copy's parameters differ from the driver's. */
static int describe_any(const struct cudaGraphNodeParams *any, CUgraphNodeParams *described)
{
    if (!any)
        return cudaErrorInvalidValue;
    *described = (CUgraphNodeParams){(CUgraphNodeType)any->type};
    if (any->type == cudaGraphNodeTypeKernel)
        return describe_kernel((const struct cudaKernelNodeParams *)&any->kernel,
                               (CUDA_KERNEL_NODE_PARAMS *)&described->kernel);
    if (any->type == cudaGraphNodeTypeMemcpy)
        return copy_describe(&any->memcpy.copyParams, &described->memcpy.copyParams);
    memcpy(described, any, sizeof *described);
    return cudaSuccess;
}

#define WITH_ANY(any, call)                                         \
    __extension__({                                                 \
        CUgraphNodeParams described;                                \
        WITH_CONTEXT(describe_any(any, &described) ?: (int)(call)); \
    })

static cudaError_t add_any(NEW_NODE, const struct cudaGraphNodeParams *any)
{
    return WITH_ANY(any, cuGraphAddNode_v2(node, graph, after, NULL, count, &described));
}

/* `func` comes back as the driver's handle, which every call takes in place of a stub. */
static int get_kernel(cudaGraphNode_t node, struct cudaKernelNodeParams *kernel)
{
    CUDA_KERNEL_NODE_PARAMS got;
    CUresult result = kernel ? cuGraphKernelNodeGetParams(node, &got) : CUDA_ERROR_INVALID_VALUE;

    if (result == CUDA_SUCCESS)
        *kernel = (struct cudaKernelNodeParams){
            .func = got.func,
            .gridDim = {got.gridDimX, got.gridDimY, got.gridDimZ},
            .blockDim = {got.blockDimX, got.blockDimY, got.blockDimZ},
            .sharedMemBytes = got.sharedMemBytes,
            .kernelParams = got.kernelParams,
        };
    return result;
}

static CUcontext current_context(void)
{
    CUcontext context = NULL;

    cuCtxGetCurrent(&context);
    return context;
}

static int add_copy(NEW_NODE, const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D described;

    return copy_describe(copy, &described)
               ?: (int)cuGraphAddMemcpyNode(THAT_NODE, &described, current_context());
}

static int add_copy_1d(NEW_NODE, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms copy = {
        .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {bytes, 1, 1}, .kind = kind};

    return add_copy(THAT_NODE, &copy);
}

/* CUDA 12's forms have no edge data, so each later argument comes a place earlier. */
#define AFTER_EDGES(earlier, own) (runtime_version < 13000 ? (__typeof__(own))(earlier) : (own))

_Static_assert(sizeof(struct cudaMemsetParams) == sizeof(CUDA_MEMSET_NODE_PARAMS), "one layout");
_Static_assert(sizeof(struct cudaGraphNodeParams) == sizeof(CUgraphNodeParams), "one layout");

/* clang-format off */
FORWARD(cudaGraphCreate, (cudaGraph_t *graph, unsigned flags),
        WITH_CONTEXT(cuGraphCreate(graph, flags)))
FORWARD(cudaGraphClone, (cudaGraph_t *clone, cudaGraph_t graph),
        WITH_CONTEXT(cuGraphClone(clone, graph)))
FORWARD(cudaGraphDestroy, (cudaGraph_t graph), WITH_CONTEXT(cuGraphDestroy(graph)))

FORWARD(cudaGraphAddNode,
        (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
         const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *any),
        add_any(node, graph, after, AFTER_EDGES(edges, count), AFTER_EDGES(count, any)))
FORWARD(cudaGraphAddKernelNode, (NEW_NODE, const struct cudaKernelNodeParams *kernel),
        WITH_KERNEL(kernel, cuGraphAddKernelNode(THAT_NODE, &described)))
FORWARD(cudaGraphAddMemcpyNode, (NEW_NODE, const struct cudaMemcpy3DParms *copy),
        WITH_CONTEXT(add_copy(THAT_NODE, copy)))
FORWARD(cudaGraphAddMemcpyNode1D,
        (NEW_NODE, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind),
        WITH_CONTEXT(add_copy_1d(THAT_NODE, to, from, bytes, kind)))
FORWARD(cudaGraphAddMemsetNode, (NEW_NODE, const struct cudaMemsetParams *fill),
        WITH_CONTEXT(cuGraphAddMemsetNode(THAT_NODE, (const CUDA_MEMSET_NODE_PARAMS *)fill,
                                          current_context())))
FORWARD(cudaGraphAddHostNode, (NEW_NODE, const struct cudaHostNodeParams *call),
        WITH_CONTEXT(cuGraphAddHostNode(THAT_NODE, (const CUDA_HOST_NODE_PARAMS *)call)))
FORWARD(cudaGraphAddChildGraphNode, (NEW_NODE, cudaGraph_t child),
        WITH_CONTEXT(cuGraphAddChildGraphNode(THAT_NODE, child)))
FORWARD(cudaGraphAddEmptyNode, (NEW_NODE), WITH_CONTEXT(cuGraphAddEmptyNode(THAT_NODE)))
FORWARD(cudaGraphAddEventRecordNode, (NEW_NODE, cudaEvent_t event),
        WITH_CONTEXT(cuGraphAddEventRecordNode(THAT_NODE, event)))
FORWARD(cudaGraphAddEventWaitNode, (NEW_NODE, cudaEvent_t event),
        WITH_CONTEXT(cuGraphAddEventWaitNode(THAT_NODE, event)))
FORWARD(cudaGraphAddDependencies,
        (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
         const cudaGraphEdgeData *edges, size_t count),
        WITH_CONTEXT(cuGraphAddDependencies_v2(graph, from, to, NULL, AFTER_EDGES(edges, count))))

FORWARD(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
        WITH_CONTEXT(cuGraphGetNodes(graph, nodes, count)))
FORWARD(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
        WITH_CONTEXT(cuGraphGetRootNodes(graph, nodes, count)))
FORWARD(cudaGraphGetEdges,
        (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
         size_t *count),
        WITH_CONTEXT(cuGraphGetEdges_v2(graph, from, to,
                                        runtime_version < 13000 ? NULL : (CUgraphEdgeData *)edges,
                                        AFTER_EDGES(edges, count))))
FORWARD(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
        WITH_CONTEXT(cuGraphNodeGetType(node, (CUgraphNodeType *)type)))
FORWARD(cudaGraphKernelNodeGetParams, (cudaGraphNode_t node, struct cudaKernelNodeParams *kernel),
        WITH_CONTEXT(get_kernel(node, kernel)))
FORWARD(cudaGraphKernelNodeSetParams,
        (cudaGraphNode_t node, const struct cudaKernelNodeParams *kernel),
        WITH_KERNEL(kernel, cuGraphKernelNodeSetParams(node, &described)))
FORWARD(cudaGraphNodeSetParams, (cudaGraphNode_t node, struct cudaGraphNodeParams *any),
        WITH_ANY(any, cuGraphNodeSetParams(node, &described)))

FORWARD(cudaGraphInstantiate, (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
        WITH_CONTEXT(cuGraphInstantiateWithFlags(exec, graph, flags)))
FORWARD(cudaGraphInstantiateWithFlags,
        (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
        WITH_CONTEXT(cuGraphInstantiateWithFlags(exec, graph, flags)))
FORWARD(cudaGraphInstantiateWithParams,
        (cudaGraphExec_t *exec, cudaGraph_t graph, cudaGraphInstantiateParams *parameters),
        WITH_CONTEXT(cuGraphInstantiateWithParams(exec, graph,
                                                  (CUDA_GRAPH_INSTANTIATE_PARAMS *)parameters)))
FORWARD(cudaGraphExecUpdate,
        (cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *outcome),
        WITH_CONTEXT(cuGraphExecUpdate(exec, graph, (CUgraphExecUpdateResultInfo *)outcome)))
FORWARD(cudaGraphExecKernelNodeSetParams,
        (cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaKernelNodeParams *kernel),
        WITH_KERNEL(kernel, cuGraphExecKernelNodeSetParams(exec, node, &described)))
FORWARD(cudaGraphExecNodeSetParams,
        (cudaGraphExec_t exec, cudaGraphNode_t node, struct cudaGraphNodeParams *any),
        WITH_ANY(any, cuGraphExecNodeSetParams(exec, node, &described)))
FORWARD(cudaGraphNodeSetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned enabled),
        WITH_CONTEXT(cuGraphNodeSetEnabled(exec, node, enabled)))
FORWARD(cudaGraphUpload, (cudaGraphExec_t exec, cudaStream_t stream),
        WITH_CONTEXT(cuGraphUpload(exec, stream)))
FORWARD(cudaGraphLaunch, (cudaGraphExec_t exec, cudaStream_t stream),
        WITH_CONTEXT(cuGraphLaunch(exec, stream)))
FORWARD(cudaGraphExecDestroy, (cudaGraphExec_t exec), WITH_CONTEXT(cuGraphExecDestroy(exec)))
/* clang-format on */
