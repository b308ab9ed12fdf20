/* The GPU's memory as the simulator's read-only source. For jobs on the worker. */
#pragma once

#include "injection/bridge/module.h"
#include "injection/shadow/images.h"

struct device_memory {
    bool is_integrated; /* so that the host's memory is its DRAM */
    const struct sim_module *form;
    const struct sim_machine_code *description; /* NULL for PTX */
    uint64_t *addresses;                        /* of the form's variables; 0 for none */
    const char *assumed_variable; /* one that was read from the cubin, and may have changed since */
    uint64_t read_bytes;
    CUresult failure; /* of the latest copy */
};

/*
 * Tells the kernel's module where the current context keeps its variables, and gives a memory of at
 * most `limit_bytes` that reads through `source`, which starts zeroed but for its first field.
 * NULL when memory runs out.
 */
struct sim_memory *device_memory_open(struct device_memory *source,
                                      const struct loaded_image *loaded,
                                      const struct simulated_kernel *kernel, uint64_t limit_bytes);
void device_memory_close(struct device_memory *source, struct sim_memory *memory);
