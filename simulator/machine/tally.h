/*
 * Counting without pricing every request. An instruction's lanes nearly always keep the same
 * distances from each other, so a request usually costs what the last one did.
 */
#pragma once

#include "simulator/traffic/footprint.h"
#include "simulator/traffic/request.h"

/* A warp's addresses, as distances from the first active lane's. */
struct pattern {
    _Alignas(64) int32_t offsets[WARP_LANES]; /* 0 in inactive lanes */
    uint64_t base;
    uint64_t version; /* a multiple of 32, which grows when anything but the base changes */
    int64_t low, high;
    uint32_t mask;
    uint32_t offset_bits; /* the union of the offsets' bits, for checking alignment */
    uint32_t phase_bits;  /* the bits of the base that can change a request's sectors */
    int32_t step;         /* where all 32 lanes are evenly spaced; otherwise 0 */
    bool scattered;       /* the lanes are too far apart for any of the above */

    /* Shared memory: a word at base + offset is safe if offset - least_offset < offset_count. */
    uint64_t least_offset, offset_count;
    uint8_t *origin; /* of the base */
};

/* The addresses from `low` up to `high`. */
struct span {
    uint64_t low, high;
};

/* One allocation, as one worker knows it. */
struct view {
    uint64_t base, bytes;
    uint8_t *host; /* NULL for on-demand memory */
    struct footprint footprint;
    struct span *spans; /* if sampled: by site, then of bulk reads and of bulk writes */
};

/* One site's requests in one worker. */
struct tally {
    uint64_t key; /* the pattern's version and the base's phase, for which `cost` holds */
    uint64_t repeats;
    struct request_cost cost;
    uint8_t traffic;
    struct view *view; /* never NULL */
    struct span span;  /* within the view */
    uint64_t last_address;

    struct sim_counts counts;
    /* The costliest request; of equals, the one in the earliest block. */
    uint32_t worst_cost;
    bool has_stride;
    int64_t stride_bytes;
    uint64_t worst_ordinal;
};

struct worker;

/* Adds the repeats to the counts. */
void tally_settle(struct tally *tally);
/* Settles, and prices the requests that follow. */
void tally_reprice(struct warp *warp, uint32_t site, const uint64_t addresses[WARP_LANES],
                   uint32_t mask);
/* Moves the site to another allocation. */
void tally_retarget(struct worker *worker, uint32_t site, struct view *view);
/* Moves every site's counts into `counts`. */
void tally_collect(struct worker *worker, struct sim_counts *counts);

struct footprint_chunk *view_add_chunk(struct worker *worker, struct view *view, uint64_t index);

/* Adds sectors to the view's footprint: `bits` of the 64 that the view's word of that index holds.
 */
static inline void view_mark(struct worker *worker, struct view *view, enum sim_traffic traffic,
                             uint64_t word, uint64_t bits)
{
    struct footprint_chunk *chunk = view->footprint.chunks[word / CHUNK_WORDS];

    footprint_mark(chunk ? chunk : view_add_chunk(worker, view, word / CHUNK_WORDS),
                   word % CHUNK_WORDS, bits, traffic != SIM_GLOBAL_STORE,
                   traffic != SIM_GLOBAL_LOAD);
}

static inline uint64_t view_sector(const struct view *view, uint64_t address)
{
    return address / SECTOR_BYTES - view->base / SECTOR_BYTES;
}

static inline void span_include(struct span *span, uint64_t low, uint64_t high)
{
    span->low = MIN(span->low, low);
    span->high = MAX(span->high, high);
}

/* The view of no allocation. */
extern struct view no_view;
