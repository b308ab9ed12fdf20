/* The GPU's memory as the simulator's read-only source. For jobs on the worker. */
#pragma once

#include "base/array.h"
#include "injection/shadow/images.h"
#include "simulator/simulator.h"

struct variable_place {
    uint64_t address, bytes;
};

struct device_memory {
    ARRAY(struct variable_place) variables;
    uint64_t read_bytes;
    CUresult failure; /* of the latest copy */
};

/*
 * Tells the module where the current context keeps its variables, and gives a memory of at most
 * `limit_bytes` that reads through `source`, which starts zeroed. NULL when memory runs out.
 */
struct sim_memory *device_memory_open(struct device_memory *source,
                                      const struct loaded_image *loaded, struct sim_module *module,
                                      uint64_t limit_bytes);
void device_memory_close(struct device_memory *source, struct sim_memory *memory);
