#pragma once

#include "analysis/binary/occupancy.h"
#include "injection/bridge/module.h"

/* For PTX without a cubin, whose registers only a compiler could tell. They limit no block. */
enum { ASSUMED_REGISTERS = 32 };

/* On an sm_`device`. */
struct occupancy simulated_kernel_occupancy(const struct simulated_kernel *kernel, unsigned device,
                                            unsigned block_threads, size_t dynamic_shared_bytes);
