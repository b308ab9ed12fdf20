/* The sectors of one allocation that a thread's blocks read and wrote: a bit for each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "simulator/traffic/lines.h"

#define WORD_SECTORS 64
#define CHUNK_WORDS 64

struct footprint_word {
    uint64_t read, written;
    uint64_t fetched; /* read by a block that had not written them first */
    uint64_t last_writer, written_by_last;
    uint64_t last_reader, read_by_last;
};

struct footprint_chunk {
    struct footprint_word words[CHUNK_WORDS];
};

struct footprint {
    uint64_t base, bytes;
    bool in_host_memory;
    uint64_t origin;      /* the address of the line in which it starts */
    uint64_t first_place; /* of that line; see lines.h */
    uint64_t chunk_count;
    struct footprint_chunk **chunks; /* NULL where nothing was touched */
};

/* Distinct sectors. */
struct distinct_sectors {
    double touched, read, written, fetched;
};

static inline void footprint_read(struct footprint_word *word, uint64_t sectors, uint64_t reader)
{
    word->read |= sectors;
    word->fetched |= word->last_writer == reader ? sectors & ~word->written_by_last : sectors;
}

/* How many of the sectors the block in this turn reads for the first time. */
static inline unsigned footprint_first_reads(struct footprint_word *word, uint64_t sectors,
                                             uint64_t turn)
{
    uint64_t known = word->last_reader == turn ? word->read_by_last : 0;

    if (!(sectors & ~known))
        return 0;
    word->last_reader = turn;
    word->read_by_last = known | sectors;
    return __builtin_popcountll(sectors & ~known);
}

static inline void footprint_write(struct footprint_word *word, uint64_t sectors, uint64_t writer)
{
    word->written |= sectors;
    if (word->last_writer != writer) {
        word->last_writer = writer;
        word->written_by_last = 0;
    }
    word->written_by_last |= sectors;
}

/* All but its chunks, which the caller adds. */
struct footprint footprint_describe(uint64_t base, uint64_t bytes, bool in_host_memory);
/* Adds another thread's footprint of the same allocation. `sum` may come to share its chunks. */
void footprint_merge(struct footprint *sum, const struct footprint *part);
struct distinct_sectors footprint_count(const struct footprint *footprint);
/* Whether a sector in or near these bytes was both read and written. */
bool footprint_has_reread(const struct footprint *footprint, uint64_t address, uint64_t bytes);
