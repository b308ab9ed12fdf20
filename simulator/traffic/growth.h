/*
 * Loops whose trip count rises or falls steadily along an axis of the grid, as in causal attention.
 * A short block can then stand for a long one, by doing its loop over again further on.
 */
#pragma once

#include "simulator/traffic/movement.h"

/* Of one group's requests. Zeroed, they are the same in every block. */
struct growth {
    unsigned axis;
    double requests_at_origin, requests_per_block;
    double bytes_per_request; /* how far the loop advances */
};

/* From the scouts, or from the other probes. Zeroed unless they all lie on a line. */
struct growth growth_learn(const struct movement *movement, uint32_t group, size_t site_count,
                           const probe_list *probes, unsigned axis, bool from_scouts);

/* How many times over one block does what another did, and how far apart those repeats lie. */
struct stretch {
    double repeats;
    int64_t sectors_apart;
};

struct stretch growth_stretch(const struct growth *growth, const uint32_t from[3],
                              const uint32_t to[3]);
