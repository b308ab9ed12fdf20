/* The common case of each request, which is compiled into its handler. For traffic.h alone. */
#pragma once

#define TRAFFIC_INLINE static inline __attribute__((always_inline))

void traffic_reprice(const struct requester *from, struct tally *tally,
                     const struct pattern *pattern, uint64_t address, uint64_t key);
struct footprint_chunk *traffic_add_chunk(struct meter *meter, struct footprint *allocation,
                                          uint64_t index);
void traffic_trace_local(const struct requester *from, uint32_t site, const struct pattern *pattern,
                         uint32_t address);
/* `low` and `end` bound the request's addresses. */
void traffic_probe(const struct requester *from, const struct footprint *allocation, uint32_t mask,
                   uint64_t first, uint64_t low, uint64_t end);

TRAFFIC_INLINE struct tally *traffic_count(const struct requester *from, uint32_t site,
                                           const struct pattern *pattern, uint64_t address,
                                           uint32_t phase_bits)
{
    struct tally *tally = &from->tallies[site];
    uint64_t key = pattern->version | (address & phase_bits);

    if (__builtin_expect(tally->key != key, false))
        traffic_reprice(from, tally, pattern, address, key);
    tally->repeats++;
    return tally;
}

/* Marks some of the 64 sectors of one word of the footprint, for the request being traced. */
TRAFFIC_INLINE void traffic_mark(const struct requester *from, struct footprint *allocation,
                                 uint64_t index, uint64_t sectors)
{
    struct footprint_chunk *chunk = allocation->chunks[index / CHUNK_WORDS];
    const struct metered_block *block = from->block;

    if (__builtin_expect(!chunk, false))
        chunk = traffic_add_chunk(from->meter, allocation, index / CHUNK_WORDS);
    if (block->trace.request.read)
        footprint_read(&chunk->words[index % CHUNK_WORDS], sectors, block->writer);
    if (block->trace.request.written)
        footprint_write(&chunk->words[index % CHUNK_WORDS], sectors, block->writer);
}

/* `sectors` has a bit for each of the 32 sectors from the one that holds `address` on. */
TRAFFIC_INLINE void traffic_touch(const struct requester *from, struct footprint *allocation,
                                  uint64_t address, uint64_t sectors)
{
    uint64_t first = (address - allocation->origin) / SECTOR_BYTES;
    uint64_t beyond = sectors >> 1 >> (WORD_SECTORS - 1 - first % WORD_SECTORS);
    uint64_t line = allocation->first_place / LINE_BYTES + first / LINE_SECTORS;

    traffic_mark(from, allocation, first / WORD_SECTORS, sectors << first % WORD_SECTORS);
    if (beyond)
        traffic_mark(from, allocation, first / WORD_SECTORS + 1, beyond);
    if (allocation->in_host_memory)
        return;
    for (sectors <<= first % LINE_SECTORS; sectors; sectors >>= LINE_SECTORS)
        trace_line(&from->block->trace, line++, sectors & ALL_SECTORS);
}

TRAFFIC_INLINE void traffic_shared(const struct requester *from, uint32_t site,
                                   const struct pattern *pattern, uint32_t address)
{
    traffic_count(from, site, pattern, address, WORD_BYTES - 1);
}

TRAFFIC_INLINE bool traffic_shared_again(const struct requester *from, uint32_t site,
                                         const struct pattern *pattern)
{
    struct tally *tally = &from->tallies[site];

    if (tally->key != pattern->version)
        return false;
    tally->repeats++;
    return true;
}

TRAFFIC_INLINE void traffic_prefetch(const struct footprint *allocation, uint64_t address)
{
    uint64_t word = (address - allocation->origin) / SECTOR_BYTES / WORD_SECTORS;
    const struct footprint_chunk *chunk = allocation->chunks[word / CHUNK_WORDS];

    if (chunk)
        __builtin_prefetch(&chunk->words[word % CHUNK_WORDS]);
}

TRAFFIC_INLINE void traffic_local(const struct requester *from, uint32_t site,
                                  const struct pattern *pattern, uint32_t address)
{
    traffic_count(from, site, pattern, address, WORD_BYTES - 1);
    traffic_trace_local(from, site, pattern, address);
}

TRAFFIC_INLINE void traffic_global(const struct requester *from, uint32_t site,
                                   const struct pattern *pattern, uint64_t address,
                                   struct footprint *allocation)
{
    struct tally *tally = traffic_count(from, site, pattern, address, pattern->phase_bits);
    struct trace *trace = &from->block->trace;

    tally->in_host_memory |= allocation->in_host_memory;
    trace_request(trace, from->warp, from->instructions, site, tally->cost.sectors,
                  tally->rule.traffic != SIM_GLOBAL_STORE, tally->rule.traffic != SIM_GLOBAL_LOAD);
    if (__builtin_expect(trace->probe.extents != NULL, false))
        traffic_probe(from, allocation, pattern->mask, address, address + pattern->low,
                      address + pattern->high + tally->rule.lane_bytes);
    if (__builtin_expect(tally->cost.sector_bits != 0, true)) {
        traffic_touch(from, allocation, address + pattern->low, tally->cost.sector_bits);
        return;
    }
    each_lane (lane, tally->cost.sector_lanes)
        traffic_touch(from, allocation, address + pattern->offsets[lane], 1);
}
