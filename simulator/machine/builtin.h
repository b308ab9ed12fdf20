/* Functions that a kernel calls but does not define. Each runs once for each lane. */
#pragma once

#include "simulator/machine/machine.h"

struct caller {
    struct warp_state *state;
    const struct op *op;
    unsigned lane;
};

struct builtin {
    const char *name; /* NULL ends a list */
    uint64_t (*call)(struct caller *caller);
};

extern const struct builtin device_runtime_builtins[];

/* As up to 64 bits; 0 where there is no such argument. */
static inline uint64_t builtin_argument(const struct caller *caller, unsigned index)
{
    uint64_t value = 0;

    call_read_argument(caller->state, caller->op, index, caller->lane, &value, sizeof value);
    return value;
}

/* Runs a function that CUDA supplies, for the running path. Any other is a fault. */
void builtin_call(struct warp_state *state, const struct op *op, const char *name);
bool builtin_exists(const char *name);

/* The memory that holds the device heap. Faults where that is a GPU's. */
struct sim_memory *builtin_heap(const struct caller *caller);
/* Faults unless the address is 0 or one that the heap gave. */
void builtin_free(const struct caller *caller, uint64_t address);
