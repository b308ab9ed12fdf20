/* One call of any of the driver's launch functions, in one form. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct launch_shape {
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
};

/* Its pointers are the program's, and are valid only during the callback. */
struct launch_call {
    CUcontext context;
    uint32_t context_id; /* as in activity records */
    CUfunction function; /* may really be a CUkernel */
    const char *name;    /* mangled */
    struct launch_shape shape;
    CUstream stream;
    bool per_thread_stream; /* a NULL stream is the thread's own, not the legacy one */
    bool cooperative;
    void **parameters, **extra;   /* as cuLaunchKernel takes them */
    const CUlaunchConfig *config; /* NULL unless it came through cuLaunchKernelEx */
};
