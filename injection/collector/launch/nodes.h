/* Kernel nodes that a program adds to a graph, or changes in one, without capturing them. */
#pragma once

#include "injection/collector/cupti/api.h"

/* The callback for those calls, at both entry and exit. */
void nodes_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data);
