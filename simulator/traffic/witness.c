#include "simulator/traffic/witness.h"

/* The sites share this many requests, which take 1.2 MB. */
#define KEPT_REQUESTS 8192
#define LEAST_OF_A_SITE 32
#define MOST_OF_A_SITE 4096

static bool is_shared(struct request_rule rule)
{
    return traffic_space(rule.traffic) == IR_SHARED;
}

bool witness_open(struct witness *witness, uint64_t turn, const struct request_rule *rules,
                  size_t site_count)
{
    size_t shared_sites = 0, each = MOST_OF_A_SITE;

    *witness = (struct witness){turn, calloc(site_count + 1, sizeof *witness->room)};
    if (!witness->room)
        return false;
    for (size_t site = 0; site < site_count; site++)
        if (is_shared(rules[site]))
            shared_sites++;
    /*
     * A power of two most likely ends where a loop does, so that no pass weighs more than others.
     */
    while (each > LEAST_OF_A_SITE && each * shared_sites > KEPT_REQUESTS)
        each /= 2;
    for (size_t site = 0; site < site_count; site++)
        witness->room[site] = is_shared(rules[site]) ? each : 0;
    return true;
}

void witness_close(struct witness *witness)
{
    free(witness->room);
    array_free(&witness->requests);
}

void witness_keep(struct witness *witness, uint32_t site, uint32_t warp,
                  const uint64_t addresses[WARP_LANES], uint32_t mask, struct request_cost cost)
{
    struct kept_request request = {.mask = mask,
                                   .site = site,
                                   .warp = warp,
                                   .wavefronts = cost.wavefronts,
                                   .conflicts = cost.conflicts};

    each_lane (lane, mask)
        request.addresses[lane] = addresses[lane];
    witness->room[site] = array_push(&witness->requests, request) ? witness->room[site] - 1 : 0;
}
