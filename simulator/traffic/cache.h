/*
 * L2: fully associative lines of four sectors, of which the least recently used leaves first.
 *
 * A read fetches only its missing sectors, and a write fetches nothing. Dirty lines are written
 * back when they leave, or, oldest first, when too many are dirty.
 */
#pragma once

#include "simulator/traffic/lines.h"

/* Sectors, scaled up from the kept lines to all of them. */
struct cache_counts {
    double requested;
    double first_touched, first_read, first_written; /* the footprint */
    double fetched;                                  /* from DRAM, never having been in the cache */
    double refetched;                                /* from DRAM, having left the cache */
    double dirtied; /* each will be written back, unless the launch ends first */
};

struct cache_list {
    uint32_t newest, oldest; /* positions in `lines`, where 0 is none */
    uint32_t count;
};

enum cache_order { BY_USE, BY_WRITE, CACHE_ORDERS };

struct cache {
    double capacity_lines[CACHE_ORDERS]; /* of all lines and of dirty ones, before thinning */
    unsigned thinning;
    struct cache_counts *by_site;
    double written_back; /* sectors */

    ARRAY(struct cache_line) lines; /* every kept line that was ever touched */
    uint32_t *table;                /* their positions, by hash */
    size_t table_size;
    struct cache_list lists[CACHE_ORDERS];
};

/* The cache starts empty. False when memory runs out; close it either way. */
bool cache_open(struct cache *cache, double bytes, double dirty_bytes, unsigned thinning,
                size_t site_count);
void cache_close(struct cache *cache);

/* Ignores a line that is not kept. False when memory runs out. */
bool cache_access(struct cache *cache, struct line_access access);

/* Keeps fewer lines from now on. */
void cache_thin(struct cache *cache, unsigned thinning);

/* The share of the dirtied sectors that has been written back. */
double cache_share_written_back(const struct cache *cache);
