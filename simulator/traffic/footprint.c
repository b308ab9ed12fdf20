#include "simulator/traffic/footprint.h"

#include "base/macros.h"

#define ALLOCATION_BITS 25 /* what a place has left above a line's offset and a line's bytes */

struct footprint footprint_describe(uint64_t base, uint64_t bytes, bool in_host_memory)
{
    uint64_t allocation = MAX(scramble(base) >> (64 - ALLOCATION_BITS), LOCAL_ALLOCATION + 1);

    return (struct footprint){
        .base = base,
        .bytes = bytes,
        .in_host_memory = in_host_memory,
        .origin = base / LINE_BYTES * LINE_BYTES,
        .first_place = allocation * LINE_BYTES << LINE_OFFSET_BITS,
        .chunk_count = (bytes + LINE_BYTES) / SECTOR_BYTES / WORD_SECTORS / CHUNK_WORDS + 1,
    };
}

void footprint_merge(struct footprint *sum, const struct footprint *part)
{
    for (uint64_t i = 0; i < sum->chunk_count && i < part->chunk_count; i++) {
        struct footprint_chunk *into = sum->chunks[i];
        const struct footprint_chunk *from = part->chunks[i];

        if (!into)
            sum->chunks[i] = part->chunks[i];
        for (unsigned word = 0; into && from && word < CHUNK_WORDS; word++) {
            into->words[word].read |= from->words[word].read;
            into->words[word].written |= from->words[word].written;
            into->words[word].fetched |= from->words[word].fetched;
        }
    }
}

/* Most words are empty or full. */
static unsigned count_bits(uint64_t word)
{
    return !word ? 0 : word == UINT64_MAX ? 64 : __builtin_popcountll(word);
}

struct distinct_sectors footprint_count(const struct footprint *footprint)
{
    uint64_t touched = 0, read = 0, written = 0, fetched = 0;

    for (uint64_t i = 0; i < footprint->chunk_count; i++) {
        const struct footprint_chunk *chunk = footprint->chunks[i];

        for (unsigned index = 0; chunk && index < CHUNK_WORDS; index++) {
            const struct footprint_word *word = &chunk->words[index];

            touched += count_bits(word->read | word->written);
            read += count_bits(word->read);
            written += count_bits(word->written);
            fetched += count_bits(word->fetched);
        }
    }
    return (struct distinct_sectors){(double)touched, (double)read, (double)written,
                                     (double)fetched};
}

bool footprint_has_reread(const struct footprint *footprint, uint64_t address, uint64_t bytes)
{
    uint64_t start = address - footprint->origin, word_bytes = WORD_SECTORS * SECTOR_BYTES;
    uint64_t end = MIN(DIVIDE_UP(start + bytes, word_bytes), footprint->chunk_count * CHUNK_WORDS);

    for (uint64_t at = start / word_bytes; at < end; at++) {
        const struct footprint_chunk *chunk = footprint->chunks[at / CHUNK_WORDS];

        if (chunk && chunk->words[at % CHUNK_WORDS].read & chunk->words[at % CHUNK_WORDS].written)
            return true;
    }
    return false;
}
