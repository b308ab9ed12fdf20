#include "injection/collector/launch/nodes.h"

#include <pthread.h>

#include "injection/collector/launch/decode.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/sampler.h"

/* X(call, what it does to the graphs), in which `p` points to the call's parameters. */
#define ADDS graphs_add_node(p->hGraph, NODE(*p->phGraphNode))
#define CHANGES(executable) graphs_change_node(executable, NODE(p->hNode))
#define INSTANTIATES graphs_copy(*p->phGraphExec, p->hGraph, true)

#define NODE_CALLS(X)                                            \
    X(cuGraphAddKernelNode, ADDS)                                \
    X(cuGraphAddKernelNode_v2, ADDS)                             \
    X(cuGraphAddNode, ADDS)                                      \
    X(cuGraphAddNode_v2, ADDS)                                   \
    X(cuGraphKernelNodeSetParams, CHANGES(NULL))                 \
    X(cuGraphKernelNodeSetParams_v2, CHANGES(NULL))              \
    X(cuGraphNodeSetParams, CHANGES(NULL))                       \
    X(cuGraphExecKernelNodeSetParams, CHANGES(p->hGraphExec))    \
    X(cuGraphExecKernelNodeSetParams_v2, CHANGES(p->hGraphExec)) \
    X(cuGraphExecNodeSetParams, CHANGES(p->hGraphExec))

#define GRAPH_CALLS(X)                                                      \
    X(cuGraphInstantiate, INSTANTIATES)                                     \
    X(cuGraphInstantiate_v2, INSTANTIATES)                                  \
    X(cuGraphInstantiateWithFlags, INSTANTIATES)                            \
    X(cuGraphInstantiateWithParams, INSTANTIATES)                           \
    X(cuGraphInstantiateWithParams_ptsz, INSTANTIATES)                      \
    X(cuGraphExecUpdate, graphs_copy(p->hGraphExec, p->hGraph, false))      \
    X(cuGraphExecUpdate_v2, graphs_copy(p->hGraphExec, p->hGraph, false))   \
    X(cuGraphClone, graphs_copy(*p->phGraphClone, p->originalGraph, false)) \
    X(cuGraphAddChildGraphNode, graphs_add_child(p->hGraph, p->childGraph)) \
    X(cuGraphExecChildGraphNodeSetParams, graphs_lose_track(p->childGraph))

/* These count at entry: by the exit, another thread may have the handle. */
#define DESTROYING_CALLS(X)                     \
    X(cuGraphDestroy, graphs_forget(p->hGraph)) \
    X(cuGraphExecDestroy, graphs_forget(p->hGraphExec))

#define IS(call, effect) || id == CUPTI_DRIVER_TRACE_CBID_##call
#define ON(call, effect)                               \
    if (id == CUPTI_DRIVER_TRACE_CBID_##call) {        \
        const call##_params *p = data->functionParams; \
        gate_lock();                                   \
        effect;                                        \
        gate_unlock();                                 \
    }

bool nodes_wants(CUpti_CallbackId id)
{
    return false NODE_CALLS(IS) GRAPH_CALLS(IS) DESTROYING_CALLS(IS);
}

static void on_kernel_node(CUpti_CallbackId id, const CUpti_CallbackData *data,
                           struct launch_call *call)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct target *target = targets_find(call, NULL);
    struct graph_node node = target ? sampler_note_node(target, call) : (struct graph_node){0};

#define NODE(handle) ((struct graph_node){node.target, node.class, handle})
    if (node.class) {
        NODE_CALLS(ON)
    }
#undef NODE
    pthread_setcancelstate(cancel_state, NULL);
}

void nodes_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct launch_call call;

    if (policy_refusal())
        return;
    if (data->callbackSite == CUPTI_API_ENTER) {
        DESTROYING_CALLS(ON)
    } else if (*(const CUresult *)data->functionReturnValue == CUDA_SUCCESS) {
        GRAPH_CALLS(ON)
        if (decode_node(id, data, &call))
            on_kernel_node(id, data, &call);
    }
}
