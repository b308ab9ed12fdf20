/* Generic addresses of everything but global memory. No process or device has memory up here. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

#define WINDOW_BYTES (1ULL << 32)
#define SHARED_WINDOW 0xf100000100000000
#define LOCAL_WINDOW 0xf100000200000000
#define PARAM_WINDOW 0xf100000300000000
#define FUNCTION_WINDOW 0xf100000400000000
#define GRID_WORKSPACE 0xf100000500000000   /* the barrier of a cooperative launch */
#define UNPLACED_WINDOWS 0xf200000000000000 /* one for each module variable without a place */

#define MAX_LOCAL_BYTES (512 * KIB) /* a GPU's limit for one thread */
#define RESERVED_SHARED_BYTES 1024  /* the driver's, ahead of a block's own */

/*
 * Above these bits, a shared address says which block of the cluster it lies in. A generic one has
 * that block's rank there. Any other has the exclusive or with the running block's, so 0 is its
 * own.
 */
#define RANK_SHIFT 24
#define MAX_CLUSTER_BLOCKS 16

#define FUNCTION_SPACING 16

static inline uint64_t function_address(uint32_t symbol)
{
    return FUNCTION_WINDOW + (uint64_t)FUNCTION_SPACING * symbol;
}
