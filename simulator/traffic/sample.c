#include "simulator/traffic/sample.h"

#include <stdlib.h>

#include "base/macros.h"

enum part { FIRST, INNER, LAST, PARTS };

static enum part stratum_part(unsigned stratum, unsigned dimension)
{
    static const unsigned divisors[3] = {1, PARTS, PARTS * PARTS};

    return stratum / divisors[dimension] % PARTS;
}

static uint32_t part_size(enum part part, uint32_t extent)
{
    return part == FIRST ? 1 : part == LAST ? extent > 1 : extent - MIN(extent, 2);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

/* Steps of the golden ratio spread evenly, and a step coprime to the size visits every block. */
static uint64_t spreading_step(uint64_t size)
{
    uint64_t step = (unsigned __int128)size * 0x9e3779b97f4a7c15 >> 64;

    while (common_divisor(size, step) > 1)
        step++;
    return step;
}

static struct sampled_block locate(const uint32_t grid[3], unsigned stratum, uint64_t position)
{
    struct sampled_block block = {.stratum = stratum};

    for (unsigned dimension = 0; dimension < 3; dimension++) {
        enum part part = stratum_part(stratum, dimension);
        uint32_t inner = part_size(INNER, grid[dimension]);

        if (part == LAST) {
            block.index[dimension] = grid[dimension] - 1;
        } else if (part == INNER && inner) {
            block.index[dimension] = 1 + position % inner;
            position /= inner;
        }
    }
    return block;
}

/* The stratum whose samples each stand for the most blocks; unsampled ones come first. */
static unsigned neediest(const uint64_t *sizes, const uint64_t *taken)
{
    unsigned best = 0;
    double greatest = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        double need = sizes[stratum] / (taken[stratum] ? (double)taken[stratum] : 0x1p-64);

        if (taken[stratum] < sizes[stratum] && need > greatest) {
            greatest = need;
            best = stratum;
        }
    }
    return best;
}

bool sample_choose(struct sample *sample, const uint32_t grid[3], uint64_t count)
{
    uint64_t taken[SAMPLE_STRATA] = {0}, positions[SAMPLE_STRATA], steps[SAMPLE_STRATA];
    unsigned last_corner = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        uint64_t size = 1;

        for (unsigned dimension = 0; dimension < 3; dimension++)
            size *= part_size(stratum_part(stratum, dimension), grid[dimension]);
        sample->sizes[stratum] = size;
        positions[stratum] = size / 2;
        steps[stratum] = size ? spreading_step(size) : 0;
        last_corner = size ? stratum : last_corner;
    }
    sample->count = MIN(MIN(count, SAMPLE_MAX_BLOCKS), (uint64_t)grid[0] * grid[1] * grid[2]);
    sample->blocks = calloc(sample->count, sizeof *sample->blocks);
    for (uint64_t i = 0; sample->blocks && i < sample->count; i++) {
        unsigned stratum = neediest(sample->sizes, taken);

        /* The two far corners come early, as they show how far the grid's addresses reach. */
        if (i > 0 && !taken[last_corner])
            stratum = last_corner;
        else if (i > 0 && !taken[0])
            stratum = 0;
        sample->blocks[i] = locate(grid, stratum, positions[stratum]);
        positions[stratum] += steps[stratum];
        if (positions[stratum] >= sample->sizes[stratum])
            positions[stratum] -= sample->sizes[stratum];
        taken[stratum]++;
    }
    return sample->blocks != NULL;
}

void sample_weigh(const struct sample *sample, const uint64_t run[SAMPLE_STRATA],
                  uint64_t weights[SAMPLE_STRATA])
{
    uint64_t orphans = 0;
    unsigned largest = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        weights[stratum] = run[stratum] ? sample->sizes[stratum] : 0;
        orphans += sample->sizes[stratum] - weights[stratum];
        if (weights[stratum] > weights[largest])
            largest = stratum;
    }
    weights[largest] += orphans;
}
