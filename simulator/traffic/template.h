/*
 * A probe's accesses, laid out so that they can be moved to any block at the cost of the kept ones.
 */
#pragma once

#include "simulator/traffic/growth.h"

/* The accesses of one group, in order of their lines' hashes. Their `site` is the group. */
struct piece {
    uint32_t group;
    line_accesses accesses;
    uint32_t *bucket_starts; /* by the hash's upper bits; one more than there are buckets */
    unsigned bucket_bits;
    uint64_t lowest_line, sectors;
    uint32_t first_time, last_time;
    bool reads, writes;
};

struct template
{
    const struct probe *probe;
    ARRAY(struct piece) pieces;
};

/* The probe must outlive the template. False when memory runs out; free the template either way. */
bool template_make(struct template *template, const struct probe *probe,
                   const struct movement *movement);
void template_free(struct template *template);

struct target {
    const struct dram_launch *launch;
    const struct movement *movement;
    const struct growth *growths; /* by group */
    unsigned thinning;
    uint32_t block[3];
    uint64_t ordinal;
};

static inline struct stretch piece_stretch(const struct template *template,
                                           const struct piece *piece, const struct target *target)
{
    return growth_stretch(&target->growths[piece->group], template->probe->block, target->block);
}

/* Appends the kept accesses that the target block would make. False when memory runs out. */
bool template_move(const struct template *template, const struct target *target,
                   line_accesses *accesses, uint32_t *duration);
