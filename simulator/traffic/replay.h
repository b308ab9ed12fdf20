/*
 * Plays a launch's blocks through L2, interleaved as a GPU would run them: a fixed number at once,
 * with the next starting where one has ended.
 *
 * Nobody knows just how real blocks interleave, nor how much of L2 they get, so three scenarios
 * run side by side. The first gives the estimate, and all of them its range.
 */
#pragma once

#include "simulator/traffic/cache.h"

#define MAX_RESIDENT_BLOCKS (1U << 14)

enum scenario { SCENARIO_LIKELY, SCENARIO_BEST, SCENARIO_WORST, SCENARIO_COUNT };

/* What the model knows of a launch and of its GPU. */
struct dram_launch {
    uint32_t grid[3];
    uint32_t block_warps;
    uint32_t resident_blocks; /* on the whole GPU: from 1 to MAX_RESIDENT_BLOCKS */
    uint64_t l2_bytes;
    size_t site_count;
};

static inline uint64_t grid_blocks(const uint32_t grid[3])
{
    return (uint64_t)grid[0] * grid[1] * grid[2];
}

static inline uint64_t block_ordinal(const uint32_t grid[3], const uint32_t block[3])
{
    return ((uint64_t)block[2] * grid[1] + block[1]) * grid[0] + block[0];
}

static inline void block_at_ordinal(const uint32_t grid[3], uint64_t ordinal, uint32_t block[3])
{
    block[0] = ordinal % grid[0];
    block[1] = ordinal / grid[0] % grid[1];
    block[2] = ordinal / grid[0] / grid[1];
}

/*
 * Local memory belongs to a resident block's room, so later blocks reuse its lines. Word w of all
 * the resident warps lies side by side, a line for each.
 */
static inline uint64_t first_local_line(const struct dram_launch *launch, uint64_t ordinal)
{
    return ordinal % launch->resident_blocks * launch->block_warps;
}

struct replay;

/* NULL when memory runs out. */
struct replay *replay_create(const struct dram_launch *launch, unsigned thinning);
/* Accepts NULL. */
void replay_free(struct replay *replay);

/* Starts the next block, whose accesses are in order of time. False when memory runs out. */
bool replay_add_block(struct replay *replay, const struct line_access *accesses, size_t count,
                      uint32_t duration);
/* Keeps one line in 2^thinning from now on, unless it keeps fewer already. */
void replay_thin(struct replay *replay, unsigned thinning);
/* Runs the resident blocks to their ends. The cache is not flushed. False when memory runs out. */
bool replay_finish(struct replay *replay);

const struct cache *replay_cache(const struct replay *replay, enum scenario scenario);

/* The greatest thinning that leaves so many lines in L2. */
unsigned thinning_for(uint64_t l2_bytes, uint64_t lines);
