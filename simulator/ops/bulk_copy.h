/* What plain bulk copies share with those of tensors. */
#pragma once

#include "simulator/machine/machine.h"

#define BULK_ALIGNMENT 16

/* The sources that both kinds start with. */
enum { BULK_TO, BULK_FROM, BULK_BARRIER, BULK_RECEIVERS, BULK_SIZE_OR_COORDINATES };

/* One lane's copy. */
struct bulk_copy {
    struct warp *warp;
    const struct op *op;
    unsigned lane;
    enum ir_type type; /* of a reduction's elements */

    /* Its shared side: a source, a destination, or the destinations of a multicast. */
    unsigned tile_count;
    uint8_t *tiles[MAX_CLUSTER_BLOCKS];
    uint32_t barriers[MAX_CLUSTER_BLOCKS];
};

/* Fills in the shared side. Faults where it does not have room for `bytes`. */
void bulk_find_tiles(struct bulk_copy *copy, uint64_t bytes, uint32_t alignment);
/* These count the traffic, and move the data unless the op only counts. Writing may reduce. */
void bulk_read_global(const struct bulk_copy *copy, uint64_t address, void *into, uint32_t bytes);
void bulk_write_global(const struct bulk_copy *copy, uint64_t address, const void *from,
                       uint32_t bytes);
/* Tells each destination's mbarrier. */
void bulk_signal(const struct bulk_copy *copy, uint32_t bytes);
