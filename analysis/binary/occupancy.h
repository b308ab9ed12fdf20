/* Theoretical occupancy: how many of a kernel's warps fit on one multiprocessor. */
#pragma once

#include "analysis/binary/arch.h"
#include "schemas/tables/record.h"

/* Where limits tie, the earlier one is named. */
enum occupancy_limiter {
    LIMITED_BY_WARPS,
    LIMITED_BY_BLOCKS,
    LIMITED_BY_REGISTERS,
    LIMITED_BY_SHARED_MEMORY,
    LIMITED_BY_BARRIERS,
};

struct occupancy_request {
    uint32_t block_threads;
    uint32_t registers;
    uint64_t shared_bytes; /* static and dynamic, without the driver's reserve */
    uint32_t barriers;
};

struct occupancy {
    uint32_t block_threads;
    uint32_t blocks_per_sm; /* 0 when such a block cannot be launched */
    double fraction;        /* of the multiprocessor's warps, 0 to 1 */
    enum occupancy_limiter limiter;
};

struct occupancy occupancy_at(const struct arch_limits *limits, struct occupancy_request request);
/* At the largest block, up to request.block_threads, that keeps the most threads resident. */
struct occupancy occupancy_best(const struct arch_limits *limits, struct occupancy_request request);
/* "registers", "shared memory" and so on. */
const char *occupancy_limiter_name(enum occupancy_limiter limiter);

/*
 * Sets the shape's occupancy and limiter on an sm_`device`, from its block and dynamic shared
 * memory and the kernel's compiled figures. Where those are missing, so is the occupancy.
 */
void occupancy_of_shape(const struct figures *kernel, unsigned device, struct shape_record *shape);
/* The same at the best block size that the kernel allows, which it puts in the shape's block. */
void occupancy_of_best_shape(const struct figures *kernel, unsigned device,
                             struct shape_record *shape);
