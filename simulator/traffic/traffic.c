#include "simulator/traffic/traffic.h"

#define LANES_PER_SECTOR (SECTOR_BYTES / WORD_BYTES)

/* False if the next request must be costed too, whatever its pattern. */
static bool update_cost(const struct requester *from, struct tally *tally,
                        const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    uint32_t site = tally - from->tallies;

    tally_update_cost(tally, from->meter->traffic->cost_of, addresses, mask,
                      from->block->trace.turn);
    if (!witness_wants(from->block->witness, site))
        return true;
    witness_keep(from->block->witness, site, from->warp, addresses, mask, tally->cost);
    return false;
}

void traffic_update_cost(const struct requester *from, struct tally *tally,
                         const struct pattern *pattern, uint64_t address, uint64_t key)
{
    uint64_t addresses[WARP_LANES];

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = address + pattern->offsets[lane];
    if (update_cost(from, tally, addresses, pattern->mask))
        tally->key = key;
}

struct footprint_chunk *traffic_add_chunk(struct meter *meter, struct footprint *allocation,
                                          uint64_t index)
{
    return allocation->chunks[index] =
               meter->allocate(meter->owner, 1, sizeof(struct footprint_chunk));
}

void traffic_probe(const struct requester *from, const struct footprint *allocation, uint32_t mask,
                   uint64_t first, uint64_t low, uint64_t end)
{
    uint64_t to_place = allocation->first_place - allocation->origin;

    if (!allocation->in_host_memory)
        trace_extent(&from->block->trace, (struct extent){.first = first + to_place,
                                                          .low = low + to_place,
                                                          .high = end + to_place,
                                                          .allocation_bytes = allocation->bytes,
                                                          .first_thread = from->warp * WARP_LANES +
                                                                          __builtin_ctz(mask)});
}

/* Returns how many words each lane moves. */
static unsigned begin_local(const struct requester *from, uint32_t site)
{
    struct request_rule rule = from->tallies[site].rule;
    struct trace *trace = &from->block->trace;

    trace_request(trace, from->warp, from->instructions, site, from->tallies[site].cost.sectors,
                  rule.traffic == SIM_LOCAL_LOAD, rule.traffic == SIM_LOCAL_STORE);
    if (trace->probe.extents)
        trace_extent(trace, (struct extent){0});
    return DIVIDE_UP(rule.lane_bytes, WORD_BYTES);
}

/* A line of local memory holds one word of each of a warp's lanes. */
static inline void touch_local(const struct requester *from, uint32_t address, unsigned words,
                               uint32_t mask)
{
    struct trace *trace = &from->block->trace;
    uint64_t line =
        trace->first_local_line + from->warp + address / WORD_BYTES * trace->local_pitch_lines;
    unsigned sectors = mask == ALL_LANES ? ALL_SECTORS : 0;

    for (unsigned sector = 0; mask != ALL_LANES && sector < LINE_SECTORS; sector++)
        if ((uint8_t)(mask >> sector * LANES_PER_SECTOR))
            sectors |= 1U << sector;
    for (; words; words--, line += trace->local_pitch_lines)
        trace_line(trace, (uint32_t)line, sectors);
}

void traffic_trace_local(const struct requester *from, uint32_t site, const struct pattern *pattern,
                         uint32_t address)
{
    unsigned words = begin_local(from, site);

    if (!pattern->offset_bits) {
        touch_local(from, address, words, pattern->mask);
        return;
    }
    each_lane (lane, pattern->mask)
        touch_local(from, address + pattern->offsets[lane], words, 1U << lane);
}

static void trace_global_lanes(const struct requester *from, uint32_t site,
                               const uint64_t addresses[WARP_LANES],
                               struct footprint *const allocations[WARP_LANES])
{
    struct tally *tally = &from->tallies[site];
    struct trace *trace = &from->block->trace;

    trace_request(trace, from->warp, from->instructions, site, tally->cost.sectors,
                  tally->rule.traffic != SIM_GLOBAL_STORE, tally->rule.traffic != SIM_GLOBAL_LOAD);
    each_lane (lane, tally->cost.sector_lanes) {
        tally->in_host_memory |= allocations[lane]->in_host_memory;
        if (trace->probe.extents)
            traffic_probe(from, allocations[lane], 1U << lane, addresses[lane], addresses[lane],
                          addresses[lane] + tally->rule.lane_bytes);
        traffic_touch_sector(from,
                             traffic_prepare_touch(from, site, allocations[lane],
                                                   trace->request.read, trace->request.written),
                             addresses[lane]);
    }
}

void traffic_lanes(const struct requester *from, uint32_t site,
                   const uint64_t addresses[WARP_LANES], uint32_t mask,
                   struct footprint *const allocations[WARP_LANES])
{
    struct tally *tally = &from->tallies[site];

    update_cost(from, tally, addresses, mask);
    tally->repeats++;
    if (traffic_space(tally->rule.traffic) == IR_GLOBAL) {
        trace_global_lanes(from, site, addresses, allocations);
    } else if (traffic_space(tally->rule.traffic) == IR_LOCAL) {
        unsigned words = begin_local(from, site);

        each_lane (lane, mask)
            touch_local(from, addresses[lane], words, 1U << lane);
    }
}

void traffic_bulk(const struct requester *from, uint32_t site, uint64_t address, uint64_t bytes,
                  struct footprint *allocation)
{
    struct trace *trace = &from->block->trace;
    struct tally *tally = &from->tallies[site];
    unsigned sectors = DIVIDE_UP(address % SECTOR_BYTES + bytes, SECTOR_BYTES);
    bool reads = tally->rule.traffic != SIM_GLOBAL_STORE;
    bool writes = tally->rule.traffic != SIM_GLOBAL_LOAD;

    tally->counts.sectors += sectors;
    trace_request(trace, from->warp, from->instructions, site, sectors, reads, writes);
    if (trace->probe.extents)
        traffic_probe(from, allocation, ALL_LANES, address, address, address + bytes);
    for (uint64_t sector = address / SECTOR_BYTES; sector * SECTOR_BYTES < address + bytes;
         sector++)
        traffic_touch_sector(from, traffic_prepare_touch(from, site, allocation, reads, writes),
                             sector * SECTOR_BYTES);
}
