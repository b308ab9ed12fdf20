/*
 * How often each class of launches runs in graphs. A record does not say which node it is of, so
 * this follows the program's graphs from their building to their launches. It may miss some of
 * that, so a reader must check its counts against the records'. Guarded by the gate's lock.
 */
#pragma once

#include "injection/collector/sampling/targets.h"

struct graph_node {
    struct target *target;
    struct launch_class *class;
    CUgraphNode handle; /* NULL where it is not known, as in a capture */
};

/* A `graph` is a CUgraph or a CUgraphExec. Any may be unknown, and `graph` may be NULL. */

void graphs_begin_capture(CUstream stream);
void graphs_capture_node(struct graph_node node);
void graphs_end_capture(CUstream stream, const void *graph);

void graphs_add_node(const void *graph, struct graph_node node);
/* `executable` is NULL where the node is changed in its own graph. */
void graphs_change_node(const void *executable, struct graph_node node);
void graphs_add_child(const void *graph, const void *child);
/* For a change to which the graph's nodes are handed, and which is not followed. */
void graphs_lose_track(const void *graph);

/*
 * Gives `graph` the nodes of `from` in place of its own. Only an instance answers to their handles.
 */
void graphs_copy(const void *graph, const void *from, bool is_instance);
void graphs_forget(const void *graph);

void graphs_count_launch(const void *executable);
/* Brings the `replays` of all targets and classes up to date. */
void graphs_settle(void);
