/*
 * Chooses blocks to stand for a grid.
 *
 * Blocks on a grid's faces, edges and corners often do different work, so the grid is cut into
 * strata: first, inner or last in each dimension. Each is sampled, and scaled by its own size. Its
 * first block is its centre, and the rest come in mirrored pairs, so that a steady trend cancels.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One more stratum holds the two ends of the largest: they show a step that lies near an edge. */
enum { SAMPLE_ENDS = 27, SAMPLE_STRATA };

#define SAMPLE_BLOCKS_WITH_CORNERS 3 /* so many include the grid's first block and its last */
#define SAMPLE_MAX_BLOCKS (1U << 22)

struct sampled_block {
    uint32_t index[3];
    uint8_t stratum;
    bool mirrors_previous;
};

struct sample {
    /* Distinct, and ordered so that any prefix is a good sample too. The caller frees them. */
    struct sampled_block *blocks;
    uint64_t count;
    uint64_t covering_count; /* so many reach every stratum */
    uint64_t sizes[SAMPLE_STRATA];
};

/* Takes `count` blocks, or all where the grid has fewer. False when memory runs out. */
bool sample_choose(struct sample *sample, const uint32_t grid[3], uint64_t count);

/*
 * How many of the grid's blocks each stratum stands for, given how many of its own were run. The
 * largest stratum that ran takes on those that did not.
 */
void sample_weigh(const struct sample *sample, const uint64_t run[SAMPLE_STRATA],
                  uint64_t weights[SAMPLE_STRATA]);
