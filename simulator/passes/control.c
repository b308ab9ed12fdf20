/* Post-dominators by the iteration of Cooper, Harvey and Kennedy, on the reversed graph. */
#include "simulator/passes/control.h"

#define DEPENDENCES_PER_BLOCK 64

struct node {
    uint32_t first_link;  /* to its predecessors. Links count from 1. */
    uint32_t unseen_link; /* during the search */
    uint32_t position;    /* in postorder, from 1 */
    uint32_t join;
    bool is_seen, ends, has_component;
};

struct link {
    uint32_t from, next;
};

struct graph {
    const struct ir_function *function;
    enum call_view view;
    uint32_t end; /* one more node, to which all ways out lead */
    struct node *nodes;
    uint32_t *postorder, *stack, finished;
    ARRAY(struct link) links;
};

/* IR_NONE after the last. */
static uint32_t successor(const struct graph *graph, uint32_t from, uint32_t index)
{
    struct ir_block *block = &graph->function->blocks.items[from];

    if (graph->view == CALLS_STEPPED_OVER && block_calls_subroutine(block))
        return index == 0 ? block->next.to : IR_NONE;
    if (graph->view == CALLS_STEPPED_OVER && block_ends_subroutine(graph->function, block))
        return IR_NONE;

    const struct ir_edge *edge = ir_block_edge(block, index);

    return edge ? edge->to : IR_NONE;
}

static bool leaves_function(const struct graph *graph, uint32_t index)
{
    const struct ir_block *block = &graph->function->blocks.items[index];

    if (successor(graph, index, 0) == IR_NONE)
        return true;

    enum ir_opcode last = ir_block_terminator(graph->function, block)->opcode;

    return last == IR_EXIT || last == IR_RETURN;
}

static bool link_predecessors(struct graph *graph)
{
    bool fits = array_push(&graph->links, (struct link){0});

    for (uint32_t from = 0; from < graph->end; from++) {
        for (uint32_t i = 0, to; fits && (to = successor(graph, from, i)) != IR_NONE; i++) {
            struct node *node = &graph->nodes[to];

            fits = array_push(&graph->links, (struct link){from, node->first_link});
            node->first_link = node->unseen_link = graph->links.count - 1;
        }
    }
    return fits;
}

static void search_back_from(struct graph *graph, uint32_t way_out)
{
    uint32_t depth = 0;

    graph->nodes[way_out].ends = true;
    if (!graph->nodes[way_out].is_seen)
        graph->stack[depth++] = way_out;
    graph->nodes[way_out].is_seen = true;
    while (depth) {
        struct node *node = &graph->nodes[graph->stack[depth - 1]];
        struct link link = graph->links.items[node->unseen_link];

        if (!node->unseen_link) {
            graph->postorder[graph->finished] = graph->stack[--depth];
            node->position = ++graph->finished;
            continue;
        }
        node->unseen_link = link.next;
        if (!graph->nodes[link.from].is_seen)
            graph->stack[depth++] = link.from;
        graph->nodes[link.from].is_seen = true;
    }
}

/* An endless loop counts as a way out too. */
static void order_nodes(struct graph *graph)
{
    for (uint32_t i = graph->end; i--;)
        if (leaves_function(graph, i))
            search_back_from(graph, i);
    for (uint32_t i = graph->end; i--;)
        if (!graph->nodes[i].is_seen)
            search_back_from(graph, i);
    for (uint32_t i = 0; i < graph->end; i++)
        graph->nodes[i].join = IR_NONE;
    graph->nodes[graph->end] = (struct node){.position = graph->end + 1, .join = graph->end};
}

static uint32_t meet(const struct node *nodes, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (nodes[a].position < nodes[b].position)
            a = nodes[a].join;
        else
            b = nodes[b].join;
    }
    return a;
}

static bool improve_joins(struct graph *graph)
{
    bool has_changed = false;

    for (uint32_t position = graph->end; position--;) {
        uint32_t from = graph->postorder[position];
        uint32_t join = graph->nodes[from].ends ? graph->end : IR_NONE;

        for (uint32_t i = 0, to; (to = successor(graph, from, i)) != IR_NONE; i++)
            if (graph->nodes[to].join != IR_NONE)
                join = join == IR_NONE ? to : meet(graph->nodes, join, to);
        has_changed |= graph->nodes[from].join != join;
        graph->nodes[from].join = join;
    }
    return has_changed;
}

/* Kosaraju's second search: in this order, each one stays within a strongly connected component. */
static void find_loops(struct graph *graph, bool *is_in_loop)
{
    for (uint32_t position = graph->end; position--;) {
        uint32_t root = graph->postorder[position], depth = 0;

        if (graph->nodes[root].has_component)
            continue;
        graph->nodes[root].has_component = true;
        graph->stack[depth++] = root;
        while (depth) {
            uint32_t from = graph->stack[--depth];

            for (uint32_t i = 0, to; (to = successor(graph, from, i)) != IR_NONE; i++) {
                is_in_loop[root] |= to == root;
                if (!graph->nodes[to].has_component) {
                    graph->nodes[to].has_component = is_in_loop[to] = true;
                    graph->stack[depth++] = to;
                }
            }
        }
    }
}

static bool list_dependences(const struct graph *graph, struct control_flow *flow)
{
    const struct node *nodes = graph->nodes;

    for (uint32_t branch = 0; branch < graph->end && !flow->is_tangled; branch++) {
        for (uint32_t edge = 0, to; (to = successor(graph, branch, edge)) != IR_NONE; edge++)
            for (; to != nodes[branch].join; to = nodes[to].join)
                if (!array_push(&flow->dependences, (struct control_dependence){to, branch, edge}))
                    return false;
        flow->is_tangled = flow->dependences.count > (size_t)DEPENDENCES_PER_BLOCK * graph->end;
    }
    return true;
}

bool control_flow_find(struct control_flow *flow, const struct ir_function *function,
                       enum call_view view)
{
    uint32_t count = function->blocks.count;
    struct graph graph = {
        .function = function,
        .view = view,
        .end = count,
        .nodes = calloc(count + 1, sizeof *graph.nodes),
        .postorder = calloc(count + 1, sizeof *graph.postorder),
        .stack = calloc(count + 1, sizeof *graph.stack),
    };

    *flow = (struct control_flow){calloc(count + 1, sizeof *flow->joins),
                                  calloc(count + 1, sizeof *flow->is_in_loop)};

    bool fits = graph.nodes && graph.postorder && graph.stack && flow->joins && flow->is_in_loop &&
                link_predecessors(&graph);

    if (fits) {
        order_nodes(&graph);
        while (improve_joins(&graph))
            continue;
        for (uint32_t i = 0; i < count; i++)
            flow->joins[i] = graph.nodes[i].join == graph.end ? IR_NONE : graph.nodes[i].join;
        find_loops(&graph, flow->is_in_loop);
        fits = list_dependences(&graph, flow);
    }
    free(graph.nodes);
    free(graph.postorder);
    free(graph.stack);
    array_free(&graph.links);
    return fits;
}

void control_flow_free(struct control_flow *flow)
{
    free(flow->joins);
    free(flow->is_in_loop);
    array_free(&flow->dependences);
}
