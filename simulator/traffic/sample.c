#include "simulator/traffic/sample.h"

#include <stdlib.h>

#include "base/macros.h"

#define SMALLEST_WITH_ENDS 16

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

/* A walk over a stratum, whose blocks are numbered row by row. */
struct walk {
    uint64_t size, centre;
    uint64_t skipped; /* 1 where its two ends are a stratum of their own */
    uint64_t pairs, pair, step;
    uint64_t taken;
};

/* Irrational steps spread evenly both ways, and a step coprime to the size visits every pair. */
static uint64_t spreading_step(uint64_t pairs, uint64_t row)
{
    const double golden = 0.6180339887498949, plastic = 0.7548776662466927;
    uint64_t rows = pairs / row;
    uint64_t step =
        rows ? (uint64_t)(golden * (double)row) + row * (uint64_t)(plastic * (double)rows)
             : (uint64_t)(golden * (double)pairs);

    while (pairs && common_divisor(pairs, step) > 1)
        step++;
    return step;
}

static struct walk measure_stratum(const uint32_t grid[3], unsigned stratum)
{
    struct walk walk = {.size = 1};

    for (unsigned dimension = 0; dimension < 3; dimension++) {
        uint32_t extent = part_size(stratum_part(stratum, dimension), grid[dimension]);

        walk.centre += walk.size * (extent / 2);
        walk.size *= extent;
    }
    return walk;
}

static uint64_t mirror_of(const struct walk *walk, uint64_t position)
{
    return walk->size - 1 - position;
}

/* It starts at the centre's pair, and so comes to that last. */
static void start_walk(struct walk *walk, const uint32_t grid[3], unsigned stratum)
{
    uint64_t row = 1;

    for (unsigned dimension = 0; dimension < 3 && row <= 1; dimension++)
        row = part_size(stratum_part(stratum, dimension), grid[dimension]);
    walk->pairs = walk->size / 2 - walk->skipped;
    walk->pair = MIN(walk->centre, mirror_of(walk, walk->centre)) - walk->skipped;
    walk->step = spreading_step(walk->pairs, MAX(row, 1));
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

struct chooser {
    struct sample *sample;
    const uint32_t *grid;
    uint64_t wanted;
    struct walk walks[SAMPLE_ENDS];
};

/* The stratum whose samples each stand for the most blocks; unsampled ones come first. */
static unsigned neediest(const struct chooser *chooser)
{
    unsigned best = 0;
    double greatest = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_ENDS; stratum++) {
        uint64_t size = chooser->sample->sizes[stratum], taken = chooser->walks[stratum].taken;
        double need = (double)size / (taken ? (double)taken : 0x1p-64);

        if (taken < size && need > greatest) {
            greatest = need;
            best = stratum;
        }
    }
    return best;
}

static void add_block(struct chooser *chooser, struct sampled_block block)
{
    if (chooser->sample->count < chooser->wanted)
        chooser->sample->blocks[chooser->sample->count++] = block;
}

static void add_pair(struct chooser *chooser, unsigned stratum, uint64_t position, unsigned label)
{
    struct sampled_block block = locate(chooser->grid, stratum, position);
    struct sampled_block mirror =
        locate(chooser->grid, stratum, mirror_of(&chooser->walks[stratum], position));

    block.stratum = mirror.stratum = label;
    mirror.mirrors_previous = true;
    add_block(chooser, block);
    add_block(chooser, mirror);
}

static void take_from(struct chooser *chooser, unsigned stratum)
{
    struct walk *walk = &chooser->walks[stratum];
    uint64_t left = chooser->sample->sizes[stratum] - walk->taken;
    /* Half a pair would tilt the sample, and the centre's mirror does not. */
    bool ends_sample = chooser->sample->count + 1 == chooser->wanted && left % 2 == 1;

    if (!walk->taken || left == 1 || ends_sample) {
        uint64_t position = walk->taken++ ? mirror_of(walk, walk->centre) : walk->centre;

        add_block(chooser, locate(chooser->grid, stratum, position));
        return;
    }
    walk->pair = (walk->pair + walk->step) % walk->pairs;
    walk->taken += 2;
    add_pair(chooser, stratum, walk->skipped + walk->pair, stratum);
}

/* The two far corners come early, as they show how far the grid's addresses reach. */
static void cover_strata(struct chooser *chooser, unsigned largest)
{
    const uint64_t *sizes = chooser->sample->sizes;
    unsigned last_corner = SAMPLE_ENDS - 1;

    while (!sizes[last_corner])
        last_corner--;
    take_from(chooser, largest);
    if (!chooser->walks[last_corner].taken)
        take_from(chooser, last_corner);
    if (!chooser->walks[0].taken)
        take_from(chooser, 0);
    while (!chooser->walks[neediest(chooser)].taken)
        take_from(chooser, neediest(chooser));
    if (sizes[SAMPLE_ENDS])
        add_pair(chooser, largest, 0, SAMPLE_ENDS);
}

bool sample_choose(struct sample *sample, const uint32_t grid[3], uint64_t count)
{
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    struct chooser chooser = {sample, grid, MIN(MIN(count, SAMPLE_MAX_BLOCKS), blocks)};

    *sample = (struct sample){calloc(chooser.wanted, sizeof *sample->blocks)};
    if (!sample->blocks)
        return false;
    for (unsigned stratum = 0; stratum < SAMPLE_ENDS; stratum++) {
        chooser.walks[stratum] = measure_stratum(grid, stratum);
        sample->sizes[stratum] = chooser.walks[stratum].size;
    }

    unsigned largest = neediest(&chooser);

    if (sample->sizes[largest] >= SMALLEST_WITH_ENDS) {
        chooser.walks[largest].skipped = 1;
        sample->sizes[largest] -= sample->sizes[SAMPLE_ENDS] = 2;
    }
    for (unsigned stratum = 0; stratum < SAMPLE_ENDS; stratum++)
        start_walk(&chooser.walks[stratum], grid, stratum);
    cover_strata(&chooser, largest);
    sample->covering_count = sample->count;
    while (sample->count < chooser.wanted)
        take_from(&chooser, neediest(&chooser));
    return true;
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
