/* The table of `warpstat inspect`. */
#pragma once

#include "analysis/profile/compiled.h"
#include "profiler/formats/output.h"
#include "profiler/formats/units.h"

struct listing {
    const struct inventory *inventory;
    const struct summary *summary; /* made from the inventory */
    const char *subject;           /* what was read, for messages */
    bool detail;
    bool shows_all_archs;
};

void listing_write(struct output *out, const struct listing *listing);

/* Appends "sm_80, sm_90". */
void listing_add_archs(struct text *text, const struct inventory *inventory);

static inline const struct inventory_kernel *listing_kernel(const struct variant *variant)
{
    return (const struct inventory_kernel *)variant->kernel;
}

/* The lines that spill most, under the name if one is given; with `all`, every line and array. */
void listing_write_lines(struct output *out, const struct variant *variant, const char *name,
                         bool all);
