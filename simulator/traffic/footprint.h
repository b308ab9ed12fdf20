/* The sectors of one allocation that were read, read again, and written: a bit for each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CHUNK_WORDS 128
#define CHUNK_SECTORS (CHUNK_WORDS * 64)

struct footprint_chunk {
    struct {
        uint64_t once, again;
    } reads[CHUNK_WORDS];
    uint64_t written[CHUNK_WORDS];
};

struct footprint {
    struct footprint_chunk **chunks; /* NULL where nothing was touched */
    uint64_t chunk_count;
};

struct footprint_sectors {
    uint64_t read, reread, written;
};

static inline void footprint_mark(struct footprint_chunk *chunk, unsigned word, uint64_t bits,
                                  bool reads, bool writes)
{
    if (reads) {
        chunk->reads[word].again |= chunk->reads[word].once & bits;
        chunk->reads[word].once |= bits;
    }
    if (writes)
        chunk->written[word] |= bits;
}

/* Adds another thread's footprint of the same allocation. `sum` may come to share its chunks. */
void footprint_merge(struct footprint *sum, const struct footprint *part);
struct footprint_sectors footprint_count(const struct footprint *footprint);
