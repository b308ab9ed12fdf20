/* Executable graphs. */
#include "injection/device/driver/backlog.h"
#include "injection/device/driver/graph.h"

struct CUgraphExec_st {
    struct object object;
    CUgraph graph;
};

static void release_exec(void *object)
{
    object_destroy(((CUgraphExec)object)->graph);
}

static struct object_kind exec_kind = {release_exec};

/* `entry` is what the graph as a whole follows. */
static CUresult submit_node(CUgraphNode node, const struct driver_place *place, ticket entry)
{
    static const struct work nothing = {CU_GRAPH_NODE_TYPE_EMPTY};
    CUresult result = CUDA_SUCCESS;

    array_each (earlier, &node->after)
        result = result ?: backlog_join(&entry, (*earlier)->newest, place);
    return result
               ?: backlog_submit(node->disabled ? &nothing : &node->work, place, &entry, 1,
                                 &node->newest);
}

CUresult graph_submit(CUgraph graph, const struct driver_place *place, const ticket *after,
                      size_t count, ticket *done)
{
    struct driver_place inside = *place;
    CUresult result = CUDA_SUCCESS;
    ticket entry = 0;

    for (size_t i = 0; i < count; i++)
        result = result ?: backlog_join(&entry, after[i], place);
    *done = entry;
    inside.graph_id = place->graph_id ?: graph->object.id;
    for (size_t i = 0; i < graph->order.count && !result && !place->context->fault; i++) {
        CUgraphNode node = graph->order.items[i];

        inside.node_id = node->object.id;
        result = submit_node(node, &inside, entry) ?: backlog_join(done, node->newest, place);
    }
    return result;
}

static CUresult instantiate(CUgraphExec *handle, CUgraph graph)
{
    CUgraphExec exec = object_create(&exec_kind, sizeof *exec, NULL);

    if (!exec)
        return CUDA_ERROR_OUT_OF_MEMORY;

    CUresult result = graph_copy(&exec->graph, graph) ?: PUT(handle, exec);
    if (result != CUDA_SUCCESS)
        object_destroy(exec);
    return result;
}

static CUresult instantiate_reporting(CUgraphExec *handle, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *report)
{
    CUresult result = instantiate(handle, graph);

    report->hErrNode_out = NULL;
    report->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

static CUgraphExecUpdateResult compare_shapes(CUgraph old, CUgraph new)
{
    if (old->nodes.count != new->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < old->nodes.count; i++) {
        CUgraphNode a = old->nodes.items[i], b = new->nodes.items[i];

        if (a->work.type != b->work.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (a->after.count != b->after.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t edge = 0; edge < a->after.count; edge++)
            if (a->after.items[edge]->index != b->after.items[edge]->index)
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    }
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static CUresult update(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *report)
{
    if (!report || !object_find(&graph_kind, graph))
        return CUDA_ERROR_INVALID_VALUE;
    *report = (CUgraphExecUpdateResultInfo){compare_shapes(exec->graph, graph)};

    CUresult result = report->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
    for (size_t i = 0; i < graph->nodes.count && result == CUDA_SUCCESS; i++)
        result = node_set_work(exec->graph->nodes.items[i], &graph->nodes.items[i]->work);
    return result;
}

/* Replaces a node of the original graph by the executable's copy of it. */
static CUresult find_copy(CUgraphExec exec, CUgraphNode *node)
{
    if (!object_find(&node_kind, *node) || (*node)->index >= exec->graph->nodes.count)
        return CUDA_ERROR_INVALID_VALUE;

    CUgraphNode copy = exec->graph->nodes.items[(*node)->index];
    return REQUIRE(copy->original_id == (*node)->object.id) ?: PUT(node, copy);
}

static CUresult set_enabled(CUgraphNode node, bool enabled)
{
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

#define WITH_EXEC(body, ...) \
    WITH_CONTEXT(REQUIRE(object_find(&exec_kind, exec)) ?: (body), __VA_ARGS__)
#define LAUNCH                                                                                 \
    WITH_EXEC(                                                                                 \
        stream_submit(stream, &(struct work){CU_GRAPH_NODE_TYPE_GRAPH, .child = exec->graph}), \
        .stream = stream, .graph = exec)

/* clang-format off */
FORWARD(cuGraphInstantiateWithFlags,
        (CUgraphExec *exec, CUgraph graph, UNREAD unsigned long long flags),
        WITH_CONTEXT(instantiate(exec, graph), .arguments = {exec, graph}))
FORWARD(cuGraphInstantiateWithParams,
        (CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *report),
        WITH_CONTEXT(REQUIRE(report) ?: instantiate_reporting(exec, graph, report),
                     .arguments = {exec, graph, report}))
FORWARD(cuGraphExecDestroy, (CUgraphExec exec),
        WITH_DRIVER(object_destroy_handle(&exec_kind, exec), .arguments = {exec}))
FORWARD(cuGraphLaunch, (CUgraphExec exec, CUstream stream), LAUNCH)
FORWARD(cuGraphLaunch_ptsz, (CUgraphExec exec, CUstream stream), LAUNCH)
FORWARD(cuGraphUpload, (CUgraphExec exec, CUstream stream), WITH_EXEC(stream_resolve(&stream)))
FORWARD(cuGraphExecUpdate_v2, (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *report),
        WITH_EXEC(update(exec, graph, report), .arguments = {exec, graph, report}))
FORWARD(cuGraphExecKernelNodeSetParams_v2,
        (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel),
        WITH_EXEC(find_copy(exec, &node) ?: node_set_kernel(node, kernel),
                  .arguments = {exec, node, kernel}))
FORWARD(cuGraphExecNodeSetParams,
        (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *parameters),
        WITH_EXEC(find_copy(exec, &node) ?: node_set_any(node, parameters),
                  .arguments = {exec, node, parameters}))
FORWARD(cuGraphNodeSetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned enabled),
        WITH_EXEC(find_copy(exec, &node) ?: set_enabled(node, enabled)))
/* clang-format on */
