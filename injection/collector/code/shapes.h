/* The rows for the ways in which kernels were launched. Thread-safe. */
#pragma once

#include "injection/collector/code/kernels.h"
#include "injection/gpu/launch_call.h"
#include "schemas/tables/metric.h"

/* The row's id, adding it if need be. 0 for a NULL kernel, and when memory runs out. */
uint32_t shapes_find(const struct kernel *kernel, const struct device *device,
                     const struct launch_shape *shape);

/* Records why the shape has no counters, unless it has some, or a cause already. */
void shapes_explain(uint32_t shape_id, enum cause cause);

/* Records the counters of one launch, and returns the sample's id. */
uint32_t shapes_add_counters(uint32_t shape_id, uint64_t ordinal, const struct figures *figures);
