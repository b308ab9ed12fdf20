#include "injection/collector/sampling/graphs.h"

#include <pthread.h>

#include "base/array.h"
#include "base/map.h"

struct graph {
    ARRAY(struct graph_node) nodes;
    uint64_t unsettled_launches;
    struct graph *next_unsettled;
};

struct capture {
    CUstream stream;
    pthread_t thread;
    struct graph graph;
};

static struct {
    struct map by_handle;
    struct map node_owners, node_indices; /* by a node's handle */
    ARRAY(struct capture) captures;
    struct graph *unsettled;
} graphs;

static struct graph *find(const void *handle)
{
    const struct map_entry *entry = map_find(&graphs.by_handle, &handle, sizeof handle);

    return entry ? entry->pointer : NULL;
}

static struct graph *find_or_add(const void *handle)
{
    struct map_entry *entry = handle ? map_insert(&graphs.by_handle, &handle, sizeof handle) : NULL;

    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct graph));
    return entry ? entry->pointer : NULL;
}

/* Where memory runs out, nodes are left out, and the records show it. */
static void append(struct graph *graph, const struct graph *from, bool keeps_handles)
{
    if (!graph || !from || graph == from || !array_reserve(&graph->nodes, from->nodes.count))
        return;
    array_each (node, &from->nodes)
        graph->nodes.items[graph->nodes.count++] =
            (struct graph_node){node->target, node->class, keeps_handles ? node->handle : NULL};
}

/* ---- Launches ---- */

void graphs_count_launch(const void *executable)
{
    struct graph *graph = find(executable);

    if (graph && graph->unsettled_launches++ == 0) {
        graph->next_unsettled = graphs.unsettled;
        graphs.unsettled = graph;
    }
}

void graphs_settle(void)
{
    for (; graphs.unsettled; graphs.unsettled = graphs.unsettled->next_unsettled) {
        array_each (node, &graphs.unsettled->nodes) {
            node->target->replays += graphs.unsettled->unsettled_launches;
            node->class->replays += graphs.unsettled->unsettled_launches;
        }
        graphs.unsettled->unsettled_launches = 0;
    }
}

/* ---- Captures ---- */

void graphs_begin_capture(CUstream stream)
{
    (void)array_push(&graphs.captures, (struct capture){stream, pthread_self()});
}

/* Other streams and threads may join a capture unseen, so the stream tells little. */
void graphs_capture_node(struct graph_node node)
{
    struct capture *own = NULL;
    size_t own_count = 0;

    array_each (capture, &graphs.captures) {
        if (graphs.captures.count == 1 || pthread_equal(capture->thread, pthread_self())) {
            own = capture;
            own_count++;
        }
    }
    if (own_count == 1)
        (void)array_push(&own->graph.nodes, node);
}

void graphs_end_capture(CUstream stream, const void *graph)
{
    struct capture *ended = NULL;

    /* Each thread's default stream has the same handle. */
    array_each (capture, &graphs.captures)
        if (capture->stream == stream && (!ended || pthread_equal(capture->thread, pthread_self())))
            ended = capture;
    if (!ended)
        return;
    append(find_or_add(graph), &ended->graph, false);
    array_free(&ended->graph.nodes);
    *ended = graphs.captures.items[--graphs.captures.count];
}

/* ---- Building and changing ---- */

void graphs_add_node(const void *graph, struct graph_node node)
{
    struct graph *owner = find_or_add(graph);

    if (!owner || !array_push(&owner->nodes, node))
        return;

    struct map_entry *by_owner = map_insert(&graphs.node_owners, &node.handle, sizeof(CUgraphNode));
    struct map_entry *by_index =
        map_insert(&graphs.node_indices, &node.handle, sizeof(CUgraphNode));

    if (by_owner)
        by_owner->pointer = owner;
    if (by_index)
        by_index->number = owner->nodes.count - 1;
}

void graphs_change_node(const void *executable, struct graph_node node)
{
    const struct map_entry *owner =
        map_find(&graphs.node_owners, &node.handle, sizeof(CUgraphNode));
    const struct map_entry *index =
        map_find(&graphs.node_indices, &node.handle, sizeof(CUgraphNode));
    struct graph *graph = executable ? find(executable) : owner ? owner->pointer : NULL;

    graphs_settle();
    if (graph && index && index->number < graph->nodes.count &&
        graph->nodes.items[index->number].handle == node.handle)
        graph->nodes.items[index->number] = node;
    else
        node.target->has_lost_nodes = true;
}

void graphs_add_child(const void *graph, const void *child)
{
    append(find_or_add(graph), find(child), false);
}

void graphs_lose_track(const void *graph)
{
    const struct graph *lost = find(graph);

    if (lost)
        array_each (node, &lost->nodes)
            node->target->has_lost_nodes = true;
}

void graphs_copy(const void *graph, const void *from, bool is_instance)
{
    graphs_forget(graph);
    append(find_or_add(graph), find(from), is_instance);
}

/* Entries are emptied and not removed: a map keeps old keys, and the driver reuses its handles. */
void graphs_forget(const void *graph)
{
    struct map_entry *entry = map_find(&graphs.by_handle, &graph, sizeof graph);
    struct graph *gone = entry ? entry->pointer : NULL;

    if (!gone)
        return;
    graphs_settle();
    array_each (node, &gone->nodes) {
        struct map_entry *owner = map_find(&graphs.node_owners, &node->handle, sizeof(CUgraphNode));

        if (owner && owner->pointer == gone)
            owner->pointer = NULL;
    }
    array_free(&gone->nodes);
    free(gone);
    entry->pointer = NULL;
}
