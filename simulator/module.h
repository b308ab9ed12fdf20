/* Modules and kernels, whichever front end they came from. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "simulator/machine/executable.h"

struct sim_kernel {
    struct sim_module *module;
    size_t number; /* the front end's */
    struct sim_kernel_info info;
    uint32_t cluster[3]; /* zeros unless the kernel fixes its cluster's shape */
    bool is_described;
    /* Then by whether only addresses matter, and whether clusters have several blocks. */
    struct executable *executables[SIM_VECTORS_COUNT][2][2];
};

/* Each is called under the module's lock. All but `lower` may be NULL. */
struct front_end {
    /* Completes the kernel's info, where that takes a walk over its code. */
    void (*describe)(struct sim_kernel *kernel);
    bool (*lower)(const struct sim_kernel *kernel, struct ir_kernel *lowered, struct error *err);
    void (*free)(struct sim_module *module);
};

struct sim_module {
    const struct front_end *front_end;
    const void *code; /* the front end's */
    unsigned target;

    ARRAY(struct sim_kernel) kernels;
    struct map kernels_by_name;
    ARRAY(struct ir_symbol) symbols;
    ARRAY(struct sim_variable) variables;
    uint64_t *variable_addresses;

    pthread_mutex_t lock; /* for what is worked out on first use */
    struct arena arena;
};

/* NULL when memory runs out. */
struct sim_module *module_create(const struct front_end *front_end, unsigned target);
/* Call once the arrays are filled, or have failed to be. Frees the module if it gives NULL. */
struct sim_module *module_finish(struct sim_module *module, bool is_filled, struct error *err);

/* Prepares the kernel if this is its first such launch. It keeps the result. NULL on failure. */
const struct executable *kernel_executable(struct sim_kernel *kernel, enum sim_vectors vectors,
                                           bool addresses_only, bool in_clusters,
                                           struct error *err);
