/*
 * Orders a function's code so that "run the lanes that are furthest behind" reconverges a warp.
 *
 * The order is topological, with each loop kept together and ahead of what follows it. A backward
 * edge ranks after the whole of its loop, so lanes begin each iteration together.
 */
#include "simulator/passes/passes.h"

#define NONE UINT32_MAX

struct node {
    uint32_t position; /* in reverse postorder; NONE if unreachable */
    uint32_t edges_seen;
    uint32_t first_link; /* to its predecessors */
    uint32_t loop;       /* the header of the innermost loop around it, or NONE */
    uint32_t outermost;  /* a shortcut up the chain of loops found so far */
    uint32_t size;       /* ranks that it takes, with all of the loop that it heads */
    uint32_t rank, next_rank;
};

struct link {
    uint32_t from, next;
};

struct graph {
    struct ir_function *function;
    struct node *nodes;
    uint32_t *order; /* reachable nodes fill its end */
    uint32_t first_reachable;
    ARRAY(struct link) links;
    ARRAY(uint32_t) stack;
};

/* The edge that runs on comes last, which keeps the order close to the text's. */
static bool search_depth_first(struct graph *graph)
{
    bool fits = array_push(&graph->stack, 0);

    graph->nodes[0].position = 0;
    while (fits && graph->stack.count) {
        uint32_t from = graph->stack.items[graph->stack.count - 1];
        struct ir_edge *edge =
            ir_block_edge(&graph->function->blocks.items[from], graph->nodes[from].edges_seen++);

        if (!edge) {
            graph->nodes[from].position = --graph->first_reachable;
            graph->order[graph->first_reachable] = from;
            graph->stack.count--;
            continue;
        }
        struct node *to = &graph->nodes[edge->to];

        fits = array_push(&graph->links, (struct link){from, to->first_link});
        to->first_link = graph->links.count - 1;
        if (fits && to->position == NONE) {
            to->position = 0;
            fits = array_push(&graph->stack, edge->to);
        }
    }
    return fits;
}

static uint32_t find_outermost(struct node *nodes, uint32_t index)
{
    while (nodes[index].outermost != index)
        index = nodes[index].outermost = nodes[nodes[index].outermost].outermost;
    return index;
}

static bool push_predecessors(struct graph *graph, uint32_t index, uint32_t header)
{
    for (uint32_t at = graph->nodes[index].first_link; at < graph->links.count;
         at = graph->links.items[at].next) {
        uint32_t from = graph->links.items[at].from;

        if (graph->nodes[from].position > graph->nodes[header].position &&
            !array_push(&graph->stack, from))
            return false;
    }
    return true;
}

/* Walks back from the edges that return to `header`. Inner loops are already gathered. */
static bool gather_loop(struct graph *graph, uint32_t header)
{
    struct node *nodes = graph->nodes;
    bool fits = push_predecessors(graph, header, header);

    while (fits && graph->stack.count) {
        uint32_t member = find_outermost(nodes, graph->stack.items[--graph->stack.count]);

        if (member == header)
            continue;
        nodes[member].loop = nodes[member].outermost = header;
        nodes[header].size += nodes[member].size;
        fits = push_predecessors(graph, member, header);
    }
    return fits;
}

static void assign_ranks(struct graph *graph)
{
    struct ir_function *function = graph->function;
    uint32_t next_rank = 0;
    struct ir_edge *edge;

    for (uint32_t i = graph->first_reachable; i < function->blocks.count; i++) {
        struct node *node = &graph->nodes[graph->order[i]];
        uint32_t *cursor = node->loop == NONE ? &next_rank : &graph->nodes[node->loop].next_rank;

        node->rank = *cursor;
        node->next_rank = node->rank + 1;
        *cursor += node->size;
    }
    for (uint32_t from = 0; from < function->blocks.count; from++)
        for (uint32_t i = 0; (edge = ir_block_edge(&function->blocks.items[from], i)); i++) {
            const struct node *to = &graph->nodes[edge->to];

            edge->is_backward = to->position <= graph->nodes[from].position;
            edge->rank = edge->is_backward ? to->rank + to->size - 1 : to->rank;
        }
}

bool order_blocks(struct ir_function *function)
{
    uint32_t count = function->blocks.count;
    struct graph graph = {
        .function = function,
        .nodes = calloc(count, sizeof *graph.nodes),
        .order = calloc(count, sizeof *graph.order),
        .first_reachable = count,
    };
    bool fits = graph.nodes && graph.order;

    /* Each node has a rank of its own, and one for the edges that come back to it. */
    for (uint32_t i = 0; fits && i < count; i++)
        graph.nodes[i] = (struct node){
            .position = NONE, .first_link = NONE, .loop = NONE, .outermost = i, .size = 2};
    fits = fits && search_depth_first(&graph);
    for (uint32_t i = count; fits && i-- > graph.first_reachable;)
        fits = gather_loop(&graph, graph.order[i]);
    if (fits)
        assign_ranks(&graph);
    free(graph.nodes);
    free(graph.order);
    array_free(&graph.links);
    array_free(&graph.stack);
    return fits;
}
