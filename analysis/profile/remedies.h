/* Which of the layouts that the simulator tested are worth proposing. */
#pragma once

#include "analysis/profile/findings.h"
#include "schemas/tables/fix.h"

struct remedy {
    struct fix fix;     /* its wavefronts are of the mean launch */
    double added_bytes; /* of shared memory, for each block; negative where it frees some */
    uint32_t blocks_before, blocks_after; /* that a multiprocessor holds; zeros if unknown */
    bool needs_dynamic;                   /* static shared memory would pass its limit */
};

struct remedies {
    bool tested;
    struct tile tile;                    /* if so */
    struct remedy items[FIX_KIND_COUNT]; /* best first */
    size_t count;
};

/* None but for conflicts in an array whose layout the reader can change. */
struct remedies remedies_of(const struct variant *variant, const struct finding *finding);

static inline bool remedy_costs_occupancy(const struct remedy *remedy)
{
    return remedy->blocks_after < remedy->blocks_before;
}

/* The block of a launched kernel, as it is but for these registers and added bytes. */
uint32_t blocks_that_fit(const struct variant *variant, double registers, double added_bytes);

/* How many neighbouring lanes of a shared access one wavefront can serve. */
unsigned lanes_per_wavefront(const struct site_record *site);
