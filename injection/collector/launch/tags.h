/*
 * What only the launching thread knows of a launch, kept until its activity record arrives. The two
 * share a correlation id, which rises with each driver call and wraps around. Not thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TAG_RING_SIZE (1U << 18)

struct tag {
    uint32_t correlation_id;
    uint32_t range_id;
    uint16_t target; /* its number, or 0 */
    uint16_t cause;  /* why it was not sampled, where that is worth telling */
    bool outside_window;
    bool is_graph;
    bool answered; /* a record with this id has come */
    bool counted;  /* recorded by the sampler, so CUPTI's record is to be discarded */
};

/* The newest tags, in the order of their ids. Zeroed, it is empty. */
struct tag_ring {
    uint64_t added;
    uint64_t cursor; /* where the last search ended */
    struct tag tags[TAG_RING_SIZE];
};

void tags_add(struct tag_ring *ring, struct tag tag);

/* NULL if there is none. Valid until the ring changes. */
struct tag *tags_find(struct tag_ring *ring, uint32_t correlation_id);

/* How many graphs were launched after the last launch of any kind that was answered. */
uint64_t tags_unanswered_graphs(struct tag_ring *ring);
