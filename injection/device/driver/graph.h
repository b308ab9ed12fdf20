/* Graphs of work. An executable graph is a private copy of one. */
#pragma once

#include "injection/device/driver/work.h"

struct CUgraphNode_st {
    struct object object;
    CUgraph graph;
    size_t index;         /* in the graph's list */
    unsigned original_id; /* of the node that it is a copy of */
    struct work work;     /* owns a kernel's arguments and a child graph */
    node_list after;
    bool disabled;
    ticket newest; /* of its launches */
};

struct CUgraph_st {
    struct object object;
    node_list nodes;
    node_list order; /* in a copy made to be run: each node after those that it follows */
    /* While it is being captured. */
    CUstream origin;
    bool is_invalidated;
};

extern struct object_kind graph_kind, node_kind;

/* Adds those that the list lacks. */
CUresult node_list_add(node_list *list, const CUgraphNode *nodes, size_t count);

CUresult graph_create(CUgraph *graph);
/* With `order` filled in. Fails on a cycle. */
CUresult graph_copy(CUgraph *handle, CUgraph graph);
/* Copies the work. */
CUresult graph_add(CUgraphNode *handle, CUgraph graph, const CUgraphNode *after, size_t count,
                   const struct work *work);
CUresult node_set_work(CUgraphNode node, const struct work *work);
CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters);
CUresult node_set_any(CUgraphNode node, const CUgraphNodeParams *parameters);
