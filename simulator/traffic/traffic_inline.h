/* The common case of each request, which is compiled into its handler. For traffic.h alone. */
#pragma once

#define TRAFFIC_INLINE static inline __attribute__((always_inline))

void traffic_update_cost(const struct requester *from, struct tally *tally,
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
        traffic_update_cost(from, tally, pattern, address, key);
    tally->repeats++;
    return tally;
}

/* What a request does to each of its sectors. A local copy stays in registers through a loop. */
struct touch {
    bool reads, writes;
    uint64_t writer, turn;
    uint64_t *first_sectors; /* of the site */
    uint64_t origin, first_line;
    uint32_t greatest_hash; /* of a line that the trace wants */
    struct footprint *allocation;
};

TRAFFIC_INLINE struct touch traffic_prepare_touch(const struct requester *from, uint32_t site,
                                                  struct footprint *allocation, bool reads,
                                                  bool writes)
{
    return (struct touch){reads,
                          writes,
                          from->block->writer,
                          from->block->trace.turn,
                          &from->tallies[site].counts.first_sectors,
                          allocation->origin,
                          allocation->first_place / LINE_BYTES,
                          from->block->trace.greatest_hash,
                          allocation};
}

/* Marks some of the 64 sectors of one word of the footprint. */
TRAFFIC_INLINE void traffic_mark(const struct requester *from, struct touch touch, uint64_t index,
                                 uint64_t sectors)
{
    struct footprint_chunk *chunk = touch.allocation->chunks[index / CHUNK_WORDS];

    if (__builtin_expect(!chunk, false))
        chunk = traffic_add_chunk(from->meter, touch.allocation, index / CHUNK_WORDS);

    struct footprint_word *word = &chunk->words[index % CHUNK_WORDS];
    unsigned fresh = touch.reads ? footprint_first_reads(word, sectors, touch.turn) : 0;

    /* A block that reads a sector again changes nothing. */
    if (fresh) {
        footprint_read(word, sectors, touch.writer);
        *touch.first_sectors += fresh;
    }
    if (touch.writes)
        footprint_write(word, sectors, touch.writer);
}

/* `line` counts from the allocation's first. */
TRAFFIC_INLINE void traffic_trace(const struct requester *from, struct touch touch, uint64_t line,
                                  unsigned sectors)
{
    if (__builtin_expect(line_hash(line) <= touch.greatest_hash, false) && sectors &&
        !touch.allocation->in_host_memory)
        trace_record(&from->block->trace, touch.first_line + line, sectors);
}

TRAFFIC_INLINE void traffic_touch_sector(const struct requester *from, struct touch touch,
                                         uint64_t address)
{
    uint64_t sector = (address - touch.origin) / SECTOR_BYTES;

    traffic_mark(from, touch, sector / WORD_SECTORS, 1ULL << sector % WORD_SECTORS);
    traffic_trace(from, touch, sector / LINE_SECTORS, 1U << sector % LINE_SECTORS);
}

/* `sectors` has a bit for each of the 32 sectors from the one that holds `address` on. */
TRAFFIC_INLINE void traffic_touch_near(const struct requester *from, struct touch touch,
                                       uint64_t address, uint64_t sectors)
{
    uint64_t first = (address - touch.origin) / SECTOR_BYTES, line = first / LINE_SECTORS;
    uint64_t beyond = sectors >> 1 >> (WORD_SECTORS - 1 - first % WORD_SECTORS);

    traffic_mark(from, touch, first / WORD_SECTORS, sectors << first % WORD_SECTORS);
    if (__builtin_expect(beyond != 0, false))
        traffic_mark(from, touch, first / WORD_SECTORS + 1, beyond);
    for (sectors <<= first % LINE_SECTORS; sectors; sectors >>= LINE_SECTORS)
        traffic_trace(from, touch, line++, sectors & ALL_SECTORS);
}

TRAFFIC_INLINE void traffic_touch_pattern(const struct requester *from, struct touch touch,
                                          uint32_t site, const struct pattern *pattern,
                                          uint64_t address)
{
    const struct tally *tally = &from->tallies[site];
    struct trace *trace = &from->block->trace;

    trace_request(trace, from->warp, from->instructions, site, tally->cost.sectors, touch.reads,
                  touch.writes);
    if (__builtin_expect(trace->probe.extents != NULL, false))
        traffic_probe(from, touch.allocation, pattern->mask, address, address + pattern->low,
                      address + pattern->high + tally->rule.lane_bytes);
    if (__builtin_expect(tally->cost.sector_bits != 0, true)) {
        traffic_touch_near(from, touch, address + pattern->low, tally->cost.sector_bits);
        return;
    }
    each_lane (lane, tally->cost.sector_lanes)
        traffic_touch_sector(from, touch, address + pattern->offsets[lane]);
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

    tally->in_host_memory |= allocation->in_host_memory;
    /* Each call is compiled for its own kind of access. */
    if (tally->rule.traffic == SIM_GLOBAL_LOAD)
        traffic_touch_pattern(from, traffic_prepare_touch(from, site, allocation, true, false),
                              site, pattern, address);
    else if (tally->rule.traffic == SIM_GLOBAL_STORE)
        traffic_touch_pattern(from, traffic_prepare_touch(from, site, allocation, false, true),
                              site, pattern, address);
    else
        traffic_touch_pattern(from, traffic_prepare_touch(from, site, allocation, true, true), site,
                              pattern, address);
}
