/*
 * What a driver shows to a profiling interface: each call, context and module, as it happens. The
 * simulated device records its launches directly and has no observer. The tests' stand-in for CUPTI
 * is one, which lets the collector be tested against this same driver.
 */
#pragma once

#include "injection/device/driver/owner.h"

/* A call of the API, as the program made it. */
struct driver_call {
    const char *name;         /* the exported symbol, such as "cuLaunchKernel_ptsz" */
    const void *caller;       /* its return address */
    const void *arguments[6]; /* the first ones, of most calls that make or end something */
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

/* Any member may be NULL. Arguments are valid only during the call. */
struct driver_observer {
    /* These three run outside the driver's lock, and may call the API. */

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
};

/* Visits every allocation and variable that kernels can reach, oldest first, under the lock. */
void driver_each_allocation(void (*visit)(void *data, enum driver_memory kind, const void *address,
                                          size_t bytes),
                            void *data);
