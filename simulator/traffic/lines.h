/*
 * Accesses to L2's lines, and the sampling of lines.
 *
 * The model keeps one line in 2^thinning, in a cache that is smaller by as much. Lines are chosen
 * by a linear hash, which spreads any range of them evenly, and which moves by a constant when a
 * block of addresses moves.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

#define SECTOR_BYTES 32
#define LINE_SECTORS 4
#define LINE_BYTES (LINE_SECTORS * SECTOR_BYTES)
#define ALL_SECTORS 0xfU
#define MAX_THINNING 24

/*
 * A line's number has its allocation in the upper half, and its offset there in the lower. Only the
 * offset is hashed, so the figures do not depend on where a run's allocations happen to lie.
 */
#define LINE_OFFSET_BITS 32
#define LINE_HASH_FACTOR 0x9e3779b9U /* 2^32 over the golden ratio */

/* A place is a byte's number in that scheme. Local memory counts as allocation 0. */
#define LOCAL_ALLOCATION 0

static inline uint64_t place_allocation(uint64_t place)
{
    return place / LINE_BYTES >> LINE_OFFSET_BITS;
}

struct line_access {
    uint64_t line;
    uint32_t time; /* since its block began, in warp instructions */
    uint32_t site : 24;
    uint32_t read : 4, written : 4; /* a bit for each sector; reading comes first */
};

typedef ARRAY(struct line_access) line_accesses;

static inline uint32_t line_hash(uint64_t line)
{
    return (uint32_t)line * LINE_HASH_FACTOR;
}

static inline uint32_t greatest_kept_hash(unsigned thinning)
{
    return UINT32_MAX >> thinning;
}

static inline bool line_is_kept(uint64_t line, unsigned thinning)
{
    return line_hash(line) <= greatest_kept_hash(thinning);
}

static inline unsigned count_sectors(unsigned sectors)
{
    static const uint8_t counts[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};

    return counts[sectors];
}

/* Scrambles a number. The model's only source of chance, so that its figures repeat. */
static inline uint64_t scramble(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15;
    number = (number ^ number >> 32) * 0xd6e8feb86659fd93;
    return number ^ number >> 32;
}

/* A kept line within a few times 2^thinning of `line`. By `chance`, each is about as likely. */
uint64_t nearby_kept_line(uint64_t line, unsigned thinning, uint32_t chance);

/*
 * Sorts by time, keeping the order of equals. `scratch` is the caller's. False when memory runs
 * out.
 */
bool accesses_sort(line_accesses *accesses, line_accesses *scratch);

/* Accesses to one line that are in flight together reach L2 as one. */
#define MEMORY_LATENCY 32 /* in the instructions that a warp of a busy multiprocessor would run */
#define MERGER_BITS 12

/* Remembers where recent lines are in a list. It may serve several lists, and needs no clearing. */
struct merger {
    uint32_t positions[1 << MERGER_BITS];
};

/* Appends an access, or joins it to one in flight. False when memory runs out. */
bool accesses_merge(line_accesses *accesses, struct merger *merger, struct line_access access,
                    bool across_sites);
