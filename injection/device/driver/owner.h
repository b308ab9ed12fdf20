/*
 * What the Driver API asks of the library that it is linked into, and what it tells it.
 *
 * The driver does every piece of work at once, on the calling thread and under one lock, so a
 * stream is always idle unless it is being captured. It records nothing, and prints only what
 * kernels do.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#include "injection/bridge/module.h"
#include "schemas/tables/gpu.h"

enum { DRIVER_MAX_DEVICES = 16, DRIVER_DEFAULT_ARCH = 89 };

struct driver_settings {
    int version;            /* of cuDriverGetVersion, such as 13000 */
    unsigned device_count;  /* all alike */
    const struct gpu *gpu;  /* NULL for the one that stands for `arch` */
    unsigned arch;          /* 86 for sm_86 */
    bool arch_is_a_guess;   /* code that is loaded before anyone asks about the device changes it */
    bool integrated;        /* says that it shares the host's memory */
    const char *name;       /* NULL for one that says "simulated" */
    uint64_t sample_blocks; /* run at most this many blocks of each launch; 0 for all */
    uint64_t uuid_seed;     /* tells these devices from those of other machines */
    unsigned threads;       /* 0 for one on each core */
};

/* Where a piece of work ran. Identifiers start at 1 and are never reused. */
struct driver_place {
    CUcontext context;
    unsigned device, context_id, stream_id;
    unsigned graph_id, node_id; /* 0 outside a graph */
};

/* A call of the API, as the program made it. */
struct driver_call {
    const char *name;         /* the exported symbol, such as "cuLaunchKernel_ptsz" */
    const void *caller;       /* its return address */
    const void *arguments[3]; /* the first ones, of calls about code, contexts and capture */
    CUcontext context;        /* the current one, or NULL */
    unsigned context_id;
    bool captured;   /* a launch that goes into a graph and does not run now */
    CUstream stream; /* for launches of kernels and of graphs */
    CUgraphExec graph;
    /* The rest is set for kernel launches only. */
    const CUlaunchConfig *config;
    CUfunction function;     /* possibly a CUkernel */
    const char *kernel_name; /* mangled; NULL for a bad handle */
    void **parameters, **extra;
};

struct driver_launch {
    struct driver_place place;
    unsigned module_id;
    struct simulated_kernel *kernel;
    unsigned grid[3], block[3], dynamic_shared_bytes;
};

enum driver_memory { DRIVER_PAGEABLE, DRIVER_PINNED, DRIVER_DEVICE, DRIVER_MANAGED };

struct driver_transfer {
    struct driver_place place;
    bool is_fill; /* a memset, which has no `from` */
    enum driver_memory from, to;
    uint64_t bytes;
};

/* Any member but `configure` may be NULL. Arguments are valid only during the call. */
struct driver_owner {
    /* These five run outside the driver's lock, and may call the API. */

    /* Changes the defaults. Runs before cuInit too, for cuDriverGetVersion. */
    void (*configure)(struct driver_settings *settings);
    /* Runs in every cuInit, once the devices exist. A failure undoes a first cuInit. */
    CUresult (*initialize)(void);
    /* Brackets every call. One that `call_begins` fails does nothing else but `call_ends`. */
    CUresult (*call_begins)(const struct driver_call *call);
    void (*call_ends)(const struct driver_call *call, CUresult result);
    void (*context_ending)(const struct driver_place *place);

    /* The others run under the lock, which is recursive. */

    void (*context_created)(const struct driver_place *place);
    /* A library's module loads into a context at its first use there, often inside a launch. */
    void (*module_loaded)(const struct driver_place *place, unsigned module_id,
                          const struct simulated_module *module);
    void (*module_unloading)(const struct driver_place *place, unsigned module_id,
                             const struct simulated_module *module);

    /* False leaves the kernel out: the launch succeeds, and `kernel_ended` gets NULL. */
    bool (*kernel_begins)(const struct driver_launch *launch);
    /* Now and then during a long launch, on any thread. False ends the launch. */
    bool (*kernel_continues)(const struct driver_launch *launch, uint64_t blocks_done,
                             uint64_t blocks);
    /* After every `kernel_begins`. The result is NULL where the simulator did not start. */
    void (*kernel_ended)(const struct driver_launch *launch, const struct sim_result *result,
                         enum cause failure);
    void (*transferred)(const struct driver_transfer *transfer);

    /* cuProfilerStart and cuProfilerStop. */
    void (*profiler_switched)(bool on);
    /* Says in a sentence why a call or a launch fails. */
    void (*trouble)(enum cause cause, const char *detail);
};

/* The enclosing library defines this. */
extern const struct driver_owner driver_owner;

/* Visits every allocation and variable that kernels can reach, oldest first, under the lock. */
void driver_each_allocation(void (*visit)(void *data, enum driver_memory kind, const void *address,
                                          size_t bytes),
                            void *data);
