#include "simulator/traffic/footprint.h"

void footprint_merge(struct footprint *sum, const struct footprint *part)
{
    for (uint64_t i = 0; i < sum->chunk_count && i < part->chunk_count; i++) {
        struct footprint_chunk *into = sum->chunks[i];
        const struct footprint_chunk *from = part->chunks[i];

        if (!into)
            sum->chunks[i] = part->chunks[i];
        for (unsigned word = 0; into && from && word < CHUNK_WORDS; word++) {
            footprint_mark(into, word, from->reads[word].once, true, false);
            into->reads[word].again |= from->reads[word].again;
            into->written[word] |= from->written[word];
        }
    }
}

/* Most words are empty or full. */
static unsigned count_bits(uint64_t word)
{
    return !word ? 0 : word == UINT64_MAX ? 64 : __builtin_popcountll(word);
}

struct footprint_sectors footprint_count(const struct footprint *footprint)
{
    struct footprint_sectors sectors = {0};

    for (uint64_t i = 0; i < footprint->chunk_count; i++) {
        const struct footprint_chunk *chunk = footprint->chunks[i];

        for (unsigned word = 0; chunk && word < CHUNK_WORDS; word++) {
            sectors.read += count_bits(chunk->reads[word].once);
            sectors.reread += count_bits(chunk->reads[word].again);
            sectors.written += count_bits(chunk->written[word]);
        }
    }
    return sectors;
}
