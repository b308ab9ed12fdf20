/*
 * How much is simulated. Every limit is a count, so that the same launch always gives the same
 * figures; the clock only ends a simulation that has overrun, and then it gives none.
 */
#pragma once

#include "base/macros.h"

#define SHADOW_BLOCKS 32ULL
#define SHADOW_UNEVEN_BLOCKS 4096ULL

/* In warp instructions. */
#define SHADOW_LAUNCH_BUDGET 2000000ULL
#define SHADOW_HELD_OVERDRAFT (3 * SHADOW_LAUNCH_BUDGET)
#define SHADOW_BACKGROUND_OVERDRAFT (15 * SHADOW_LAUNCH_BUDGET)
/* For a process. In the background, each kernel's first figure is free. */
#define SHADOW_HELD_BUDGET (40 * SHADOW_LAUNCH_BUDGET)
#define SHADOW_SPARE_BUDGET \
    (SHADOW_HELD_BUDGET / 4) /* for launches that have been seen to differ */
#define SHADOW_BACKGROUND_BUDGET (1000 * SHADOW_LAUNCH_BUDGET)

/* What other work takes from those. */
#define SHADOW_COST_OF_A_LAUNCH 10000ULL
#define SHADOW_COST_OF_A_MODEL_STEP 2ULL
#define SHADOW_COPIED_BYTES_PER_INSTRUCTION 16ULL

/* Of device memory that one simulation may hold. */
#define SHADOW_MEMORY_LIMIT_BYTES (32 * MIB)
