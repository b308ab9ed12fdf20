/* Graphs: their lives, their edges and their order. */
#include "injection/device/driver/graph.h"

static void release_work(struct work *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(work->kernel.parameters);
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        object_destroy(work->child);
}

static void release_node(void *object)
{
    CUgraphNode node = object;

    release_work(&node->work);
    array_free(&node->after);
}

static void release_graph(void *object)
{
    CUgraph graph = object;

    array_each (node, &graph->nodes)
        object_destroy(*node);
    array_free(&graph->nodes);
    array_free(&graph->order);
}

struct object_kind graph_kind = {release_graph}, node_kind = {release_node};

CUresult node_list_add(node_list *list, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool present = false;

        array_each (node, list)
            present |= *node == nodes[i];
        if (!present && !array_push(list, nodes[i]))
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    return CUDA_SUCCESS;
}

CUresult graph_create(CUgraph *graph)
{
    *graph = object_create(&graph_kind, sizeof **graph, NULL);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult node_set_work(CUgraphNode node, const struct work *work)
{
    struct work kept = *work;
    CUresult result = CUDA_SUCCESS;

    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        result = kernel_keep_arguments(&kept.kernel);
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        result = graph_copy(&kept.child, work->child);
    if (result == CUDA_SUCCESS) {
        release_work(&node->work);
        node->work = kept;
    }
    return result;
}

static CUresult check_members(CUgraph graph, const CUgraphNode *nodes, size_t count)
{
    if (!object_find(&graph_kind, graph) || (count && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (!object_find(&node_kind, nodes[i]) || nodes[i]->graph != graph)
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult graph_add(CUgraphNode *handle, CUgraph graph, const CUgraphNode *after, size_t count,
                   const struct work *work)
{
    if (!handle || check_members(graph, after, count) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_VALUE;

    CUgraphNode node =
        array_reserve(&graph->nodes, 1) ? object_create(&node_kind, sizeof *node, NULL) : NULL;
    if (!node)
        return CUDA_ERROR_OUT_OF_MEMORY;
    node->graph = graph;
    node->index = graph->nodes.count;

    CUresult result = node_set_work(node, work) ?: node_list_add(&node->after, after, count);
    if (result != CUDA_SUCCESS) {
        object_destroy(node);
        return result;
    }
    *handle = graph->nodes.items[graph->nodes.count++] = node;
    return CUDA_SUCCESS;
}

/* One pass is enough for nodes that were made in the order in which they run. */
static CUresult put_in_order(CUgraph graph)
{
    bool *placed = calloc(graph->nodes.count + 1, sizeof *placed);

    if (!placed || !array_reserve(&graph->order, graph->nodes.count)) {
        free(placed);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (size_t before = SIZE_MAX; graph->order.count != before;) {
        before = graph->order.count;
        array_each (node, &graph->nodes) {
            bool ready = !placed[(*node)->index];

            array_each (earlier, &(*node)->after)
                ready &= placed[(*earlier)->index];
            if (ready) {
                placed[(*node)->index] = true;
                graph->order.items[graph->order.count++] = *node;
            }
        }
    }
    free(placed);
    return REQUIRE(graph->order.count == graph->nodes.count);
}

static CUresult copy_nodes(CUgraph copy, CUgraph graph)
{
    array_each (original, &graph->nodes) {
        CUgraphNode node;
        CUresult result = graph_add(&node, copy, NULL, 0, &(*original)->work);

        if (result != CUDA_SUCCESS)
            return result;
        node->original_id = (*original)->object.id;
        node->disabled = (*original)->disabled;
    }
    array_each (original, &graph->nodes)
        array_each (earlier, &(*original)->after)
            if (!array_push(&copy->nodes.items[(*original)->index]->after,
                            copy->nodes.items[(*earlier)->index]))
                return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}

CUresult graph_copy(CUgraph *handle, CUgraph graph)
{
    CUgraph copy = NULL;
    CUresult result = REQUIRE(handle) ?: check_members(graph, NULL, 0) ?: graph_create(&copy)
        ?: copy_nodes(copy, graph) ?: put_in_order(copy) ?: PUT(handle, copy);

    if (result != CUDA_SUCCESS)
        object_destroy(copy);
    return result;
}

static CUresult destroy(CUgraph graph)
{
    if (!object_find(&graph_kind, graph) || graph->origin)
        return CUDA_ERROR_INVALID_VALUE;
    object_destroy(graph);
    return CUDA_SUCCESS;
}

static CUresult add_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                          size_t count)
{
    CUresult result = check_members(graph, from, count) ?: check_members(graph, to, count);

    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = node_list_add(&to[i]->after, &from[i], 1);
    return result;
}

/* Without a list to fill, these count; with one, `*count` is its room and becomes its use. */
static CUresult get_nodes(CUgraph graph, CUgraphNode *nodes, size_t *count, bool roots_only)
{
    size_t found = 0;

    array_each (node, &graph->nodes) {
        if ((roots_only && (*node)->after.count) || (nodes && found == *count))
            continue;
        if (nodes)
            nodes[found] = *node;
        found++;
    }
    return PUT(count, found);
}

static CUresult get_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                          size_t *count)
{
    size_t found = 0;

    array_each (node, &graph->nodes) {
        array_each (earlier, &(*node)->after) {
            if (from && found == *count)
                break;
            if (from) {
                from[found] = *earlier;
                to[found] = *node;
            }
            if (from && data)
                data[found] = (CUgraphEdgeData){0};
            found++;
        }
    }
    return PUT(count, found);
}

#define WITH_GRAPH(valid, body) \
    WITH_DRIVER(REQUIRE(valid) ?: check_members(graph, NULL, 0) ?: (body))

/* clang-format off */
FORWARD(cuGraphCreate, (CUgraph *graph, unsigned flags),
        WITH_DRIVER(REQUIRE(graph && flags == 0) ?: graph_create(graph)))
FORWARD(cuGraphClone, (CUgraph *copy, CUgraph graph), WITH_DRIVER(graph_copy(copy, graph), .arguments = {copy, graph}))
FORWARD(cuGraphDestroy, (CUgraph graph), WITH_DRIVER(destroy(graph), .arguments = {graph}))

FORWARD(cuGraphAddDependencies,
        (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
        WITH_DRIVER(add_edges(graph, from, to, count)))
FORWARD(cuGraphAddDependencies_v2,
        (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
         UNREAD const CUgraphEdgeData *data, size_t count),
        WITH_DRIVER(add_edges(graph, from, to, count)))

FORWARD(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count),
        WITH_GRAPH(count, get_nodes(graph, nodes, count, false)))
FORWARD(cuGraphGetRootNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count),
        WITH_GRAPH(count, get_nodes(graph, nodes, count, true)))
FORWARD(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
        WITH_GRAPH(count && !from == !to, get_edges(graph, from, to, NULL, count)))
FORWARD(cuGraphGetEdges_v2,
        (CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data, size_t *count),
        WITH_GRAPH(count && !from == !to, get_edges(graph, from, to, data, count)))
/* clang-format on */
