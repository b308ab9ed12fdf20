#include "injection/collector/launch/decode.h"

#include <stddef.h>
#include <string.h>

/* Three unrelated structures hold a launch's shape as we do, under the same field names. */
#define READ_SHAPE(call, from)                                                                 \
    do {                                                                                       \
        _Static_assert(offsetof(__typeof__(*(from)), sharedMemBytes) -                         \
                               offsetof(__typeof__(*(from)), gridDimX) ==                      \
                           offsetof(struct launch_shape, dynamic_shared_bytes),                \
                       "one layout");                                                          \
        memcpy(&(call)->shape, (const char *)(from) + offsetof(__typeof__(*(from)), gridDimX), \
               sizeof(struct launch_shape));                                                   \
        (call)->stream = (from)->hStream;                                                      \
    } while (0)

/* The parameters of each _ptsz function have the layout of its namesake's. */
bool decode_launch(CUpti_CallbackId id, const CUpti_CallbackData *data, struct launch_call *call)
{
    const cuLaunchKernel_params *plain = data->functionParams;
    const cuLaunchKernelEx_params *extended = data->functionParams;
    const cuLaunchCooperativeKernel_params *cooperative = data->functionParams;

    call->config = NULL;
    call->cooperative = false;
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
        READ_SHAPE(call, plain);
        call->function = plain->f;
        call->parameters = plain->kernelParams;
        call->extra = plain->extra;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
        if (!extended->config)
            return false;
        READ_SHAPE(call, extended->config);
        call->function = extended->f;
        call->parameters = extended->kernelParams;
        call->extra = extended->extra;
        call->config = extended->config;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        READ_SHAPE(call, cooperative);
        call->function = cooperative->f;
        call->parameters = cooperative->kernelParams;
        call->extra = NULL;
        call->cooperative = true;
        break;
    default:
        return false;
    }
    call->context = data->context;
    call->context_id = data->contextUid;
    call->name = NULL;
    call->per_thread_stream = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                              id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz ||
                              id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz;
    return call->function && call->context;
}

CUgraphExec decode_graph(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    bool is_graph = id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
                    id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;

    /* The first member has another name in each of the two. */
    return is_graph ? *(const CUgraphExec *)data->functionParams : NULL;
}

/* A node's parameters have three versions, each of which begins as the one before. */
static bool read_node(const void *parameters, bool may_name_kernel, struct launch_call *call)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *node = parameters;

    call->shape = (struct launch_shape){{node->gridDimX, node->gridDimY, node->gridDimZ},
                                        {node->blockDimX, node->blockDimY, node->blockDimZ},
                                        node->sharedMemBytes};
    call->function = node->func || !may_name_kernel ? node->func : (CUfunction)node->kern;
    call->parameters = node->kernelParams;
    call->extra = node->extra;
    if (!node->func && may_name_kernel && node->ctx && node->ctx != call->context) {
        call->context = node->ctx;
        cupti.cuptiGetContextId(node->ctx, &call->context_id);
    }
    return call->function && call->context;
}

static bool read_any_node(const CUgraphNodeParams *node, struct launch_call *call)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && read_node(&node->kernel, true, call);
}

bool decode_node(CUpti_CallbackId id, const CUpti_CallbackData *data, struct launch_call *call)
{
    *call = (struct launch_call){.context = data->context, .context_id = data->contextUid};
    switch (id) {
#define CASE(function, read, ...)            \
    case CUPTI_DRIVER_TRACE_CBID_##function: \
        return read(((const function##_params *)data->functionParams)->nodeParams, __VA_ARGS__)
        CASE(cuGraphAddKernelNode, read_node, false, call);
        CASE(cuGraphKernelNodeSetParams, read_node, false, call);
        CASE(cuGraphExecKernelNodeSetParams, read_node, false, call);
        CASE(cuGraphAddKernelNode_v2, read_node, true, call);
        CASE(cuGraphKernelNodeSetParams_v2, read_node, true, call);
        CASE(cuGraphExecKernelNodeSetParams_v2, read_node, true, call);
        CASE(cuGraphAddNode, read_any_node, call);
        CASE(cuGraphAddNode_v2, read_any_node, call);
        CASE(cuGraphNodeSetParams, read_any_node, call);
        CASE(cuGraphExecNodeSetParams, read_any_node, call);
#undef CASE
    default:
        return false;
    }
}
