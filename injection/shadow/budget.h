/*
 * How much is simulated. Every limit is a count, so that the same launch always gives the same
 * figures; the clock only ends a simulation that has overrun, and then it gives none.
 */
#pragma once

#include "base/macros.h"

#define SHADOW_BLOCKS 32ULL
/* In warp instructions. */
#define SHADOW_LAUNCH_BUDGET 2000000ULL
#define SHADOW_LONG_BLOCK_FACTOR 3 /* for one block, if none ended within that */
#define SHADOW_RUN_BUDGET (40 * SHADOW_LAUNCH_BUDGET)

/* What other work takes from the run's budget. */
#define SHADOW_COST_OF_A_LAUNCH 10000ULL
#define SHADOW_COST_OF_A_MODEL_STEP 2ULL
#define SHADOW_PTX_BYTES_PER_INSTRUCTION 1ULL
#define SHADOW_COPIED_BYTES_PER_INSTRUCTION 16ULL

/* Of device memory that one simulation may hold. */
#define SHADOW_MEMORY_LIMIT_BYTES (32 * MIB)
