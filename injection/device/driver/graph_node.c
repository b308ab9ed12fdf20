/* The calls that add a node to a graph, or read or change what it does. */
#include "injection/device/driver/graph.h"

static CUresult describe_kernel(struct work *work, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    if (!kernel)
        return CUDA_ERROR_INVALID_VALUE;

    CUlaunchConfig config = {kernel->gridDimX,      kernel->gridDimY,  kernel->gridDimZ,
                             kernel->blockDimX,     kernel->blockDimY, kernel->blockDimZ,
                             kernel->sharedMemBytes};
    work->type = CU_GRAPH_NODE_TYPE_KERNEL;
    return kernel_describe(&work->kernel, &config, kernel->func ?: (CUfunction)kernel->kern,
                           kernel->kernelParams, kernel->extra);
}

/* The later versions of each kind's parameters begin as the earlier ones do. */
static CUresult describe_any(struct work *work, const CUgraphNodeParams *any)
{
    if (!any)
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct work){any->type};
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return describe_kernel(work, (const CUDA_KERNEL_NODE_PARAMS *)&any->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        work->copy = any->memcpy.copyParams;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        memcpy(&work->fill, &any->memset, sizeof work->fill);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_HOST:
        work->host = (CUDA_HOST_NODE_PARAMS){any->host.fn, any->host.userData};
        return REQUIRE(work->host.fn);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return REQUIRE(work->child = any->graph.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return REQUIRE(work->event = any->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return REQUIRE(work->event = any->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    default:
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Graph nodes of type %d are not simulated.", (int)any->type);
    }
}

static CUresult check_type(CUgraphNode node, CUgraphNodeType type)
{
    return REQUIRE(object_find(&node_kind, node) && node->work.type == type);
}

CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters)
{
    struct work work;

    return check_type(node, CU_GRAPH_NODE_TYPE_KERNEL) ?: describe_kernel(&work, parameters)
               ?: node_set_work(node, &work);
}

CUresult node_set_any(CUgraphNode node, const CUgraphNodeParams *parameters)
{
    struct work work;

    return describe_any(&work, parameters) ?: check_type(node, work.type)
               ?: node_set_work(node, &work);
}

static CUresult get_kernel(const struct kernel_work *kernel, CUDA_KERNEL_NODE_PARAMS *parameters)
{
    CUDA_KERNEL_NODE_PARAMS got = {kernel->function, kernel->grid[0],      kernel->grid[1],
                                   kernel->grid[2],  kernel->block[0],     kernel->block[1],
                                   kernel->block[2], kernel->shared_bytes, kernel->parameters};

    return PUT(parameters, got);
}

/* Where a new node goes. */
#define NEW_NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count

static CUresult add_kernel(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    struct work work;

    return describe_kernel(&work, kernel) ?: graph_add(node, graph, after, count, &work);
}

static CUresult add_any(NEW_NODE, const CUgraphNodeParams *parameters)
{
    struct work work;

    return describe_any(&work, parameters) ?: graph_add(node, graph, after, count, &work);
}

#define ADD(valid, type, ...)                               \
    WITH_DRIVER(REQUIRE(valid)                              \
                    ?: graph_add(node, graph, after, count, \
                                 &(struct work){CU_GRAPH_NODE_TYPE_##type, __VA_ARGS__}))

/* clang-format off */
FORWARD(cuGraphAddNode, (NEW_NODE, CUgraphNodeParams *parameters),
        WITH_CONTEXT(add_any(node, graph, after, count, parameters),
                     .arguments = {node, graph, after, AS_POINTER(count), parameters}))
FORWARD(cuGraphAddNode_v2,
        (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
         size_t count, CUgraphNodeParams *parameters),
        WITH_CONTEXT(add_any(node, graph, after, count, parameters),
                     .arguments = {node, graph, after, edges, AS_POINTER(count), parameters}))
FORWARD(cuGraphAddKernelNode_v2, (NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *kernel),
        WITH_CONTEXT(add_kernel(node, graph, after, count, kernel),
                     .arguments = {node, graph, after, AS_POINTER(count), kernel}))
FORWARD(cuGraphAddMemcpyNode, (NEW_NODE, const CUDA_MEMCPY3D *copy, UNREAD CUcontext context),
        ADD(copy, MEMCPY, .copy = *copy))
FORWARD(cuGraphAddMemsetNode,
        (NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *fill, UNREAD CUcontext context),
        ADD(fill, MEMSET, .fill = *fill))
FORWARD(cuGraphAddHostNode, (NEW_NODE, const CUDA_HOST_NODE_PARAMS *host),
        ADD(host && host->fn, HOST, .host = *host))
FORWARD(cuGraphAddChildGraphNode, (NEW_NODE, CUgraph child),
        WITH_DRIVER(REQUIRE(child) ?: graph_add(node, graph, after, count,
                                                &(struct work){CU_GRAPH_NODE_TYPE_GRAPH, .child = child}),
                    .arguments = {node, graph, after, AS_POINTER(count), child}))
FORWARD(cuGraphAddEventRecordNode, (NEW_NODE, CUevent event),
        ADD(event, EVENT_RECORD, .event = event))
FORWARD(cuGraphAddEventWaitNode, (NEW_NODE, CUevent event), ADD(event, WAIT_EVENT, .event = event))
FORWARD(cuGraphAddEmptyNode, (NEW_NODE), ADD(true, EMPTY, .event = NULL))

FORWARD(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type),
        WITH_DRIVER(REQUIRE(object_find(&node_kind, node)) ?: PUT(type, node->work.type)))
FORWARD(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel),
        WITH_DRIVER(check_type(node, CU_GRAPH_NODE_TYPE_KERNEL)
                        ?: get_kernel(&node->work.kernel, kernel)))
FORWARD(cuGraphKernelNodeSetParams_v2, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel),
        WITH_CONTEXT(node_set_kernel(node, kernel), .arguments = {node, kernel}))
FORWARD(cuGraphNodeSetParams, (CUgraphNode node, CUgraphNodeParams *parameters),
        WITH_CONTEXT(node_set_any(node, parameters), .arguments = {node, parameters}))
/* clang-format on */
