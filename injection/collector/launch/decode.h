/* From a launch callback's parameters to a launch_call. */
#pragma once

#include "injection/collector/cupti/api.h"
#include "injection/gpu/launch_call.h"

/*
 * Leaves the name to targets_find. False for a graph, and for a call that is too malformed to
 * launch anything.
 */
bool decode_launch(CUpti_CallbackId id, const CUpti_CallbackData *data, struct launch_call *call);
/* The graph that a call launches, or NULL. */
CUgraphExec decode_graph(CUpti_CallbackId id, const CUpti_CallbackData *data);
/*
 * As decode_launch, for a call that gives a graph's node its parameters. False unless it is a
 * kernel's.
 */
bool decode_node(CUpti_CallbackId id, const CUpti_CallbackData *data, struct launch_call *call);
