/* The limits that CUDA holds a launch to, and which of them one breaks. */
#pragma once

#include "analysis/binary/cubin.h"

struct launch_request {
    const uint32_t *grid, *block; /* x, y and z */
    uint64_t dynamic_shared_bytes;
    uint32_t dynamic_shared_limit;            /* the kernel's own */
    uint32_t cooperative_multiprocessors;     /* 0 unless all blocks must be resident at once */
    const struct kernel_resources *resources; /* zeroed where unknown */
    const struct arch_limits *limits;         /* NULL where unknown */
};

enum launch_verdict {
    LAUNCH_FITS,
    LAUNCH_INVALID_SHAPE,
    LAUNCH_OUT_OF_RESOURCES,
    LAUNCH_TOO_LARGE_TO_COOPERATE,
};

/* For any verdict but LAUNCH_FITS, `why` gets a clause with the limit and what was asked for. */
enum launch_verdict launch_limits_check(const struct launch_request *request, struct error *why);

/* The dynamic shared memory that a kernel may have until the program asks for more. */
uint32_t launch_limits_default_shared(const struct kernel_resources *resources);
