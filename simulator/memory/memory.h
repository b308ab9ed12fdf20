/* Global memory, as the executor sees it. All of these are thread-safe. */
#pragma once

#include "simulator/simulator.h"

struct allocation {
    uint64_t base, bytes;
    uint8_t *host; /* NULL in on-demand memory */
    bool is_pinned;
};

bool memory_locate(struct sim_memory *memory, uint64_t address, struct allocation *found);

/* NULL unless the memory is fetched on demand. */
const struct sim_memory_source *memory_source(const struct sim_memory *memory);

/* A kernel's malloc, which gives 0 when it fails, and free, which is false for a bad pointer. */
uint64_t memory_heap_take(struct sim_memory *memory, uint64_t bytes);
bool memory_heap_give_back(struct sim_memory *memory, uint64_t address);
