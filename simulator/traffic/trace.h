/*
 * One running block's accesses to L2, each with the time at which a GPU would make it.
 *
 * The simulator runs a block's warps one after another, and a GPU side by side, so each warp has a
 * clock of its own. It counts instructions, sectors moved, and the wait for each burst of loads.
 */
#pragma once

#include "base/macros.h"
#include "simulator/traffic/probe.h"
#include "simulator/traffic/request.h"

/* A probe with fewer accesses is not worth the search for echoes. */
#define ECHOING_ACCESSES 4096

struct warp_clock {
    uint64_t instructions; /* that the warp had run at its last request */
    uint64_t time;
    bool awaits_load;
};

struct trace {
    struct line_access request; /* the one being made, for any of its sectors */
    uint32_t greatest_hash;     /* of a line that either list wants */
    uint64_t ordinal, turn;     /* the block's place in its grid, and in the order of running */
    uint64_t latest_time, barrier_time;
    uint64_t first_local_line, local_pitch_lines;
    struct merger *merger;
    bool out_of_memory;

    /* For replaying the block itself. A list that outgrows its limit is thinned further. */
    bool keeps_lines;
    unsigned thinning;
    line_accesses kept;
    size_t kept_limit;

    /* For modelling other blocks on it, unless it has no extents. */
    struct probe probe;
    size_t probe_limit;
    struct recent_request *recent; /* by hash; NULL until needed */
    bool is_echo;                  /* another warp has just made the same request */

    struct warp_clock *clocks; /* by warp */
};

/* Starts a request. `instructions` need only advance between a warp's basic blocks. */
static inline void trace_request(struct trace *trace, unsigned warp, uint64_t instructions,
                                 uint32_t site, unsigned sectors, bool reads, bool writes)
{
    struct warp_clock *clock = &trace->clocks[warp];

    if (instructions != clock->instructions) {
        clock->time +=
            instructions - clock->instructions + (clock->awaits_load ? MEMORY_LATENCY : 0);
        clock->instructions = instructions;
        clock->awaits_load = false;
    }
    clock->awaits_load |= reads;
    clock->time = MAX(clock->time, trace->barrier_time) + sectors;
    trace->latest_time = MAX(trace->latest_time, clock->time);
    trace->request = (struct line_access){.time = MIN(clock->time, UINT32_MAX),
                                          .site = site,
                                          .read = reads ? ALL_SECTORS : 0,
                                          .written = writes ? ALL_SECTORS : 0};
}

/* For a line that passes the filter. */
void trace_record(struct trace *trace, uint64_t line, unsigned sectors);

/* Adds some sectors of a line to the request. */
static inline void trace_line(struct trace *trace, uint64_t line, unsigned sectors)
{
    if (line_hash(line) <= trace->greatest_hash && sectors)
        trace_record(trace, line, sectors);
}

/* For trace_extent. */
bool trace_finds_echo(struct trace *trace, uint64_t first, uint64_t low, uint64_t high);

/* Notes where a probe's request went. `extent` is of this request alone. */
static inline void trace_extent(struct trace *trace, struct extent extent)
{
    struct extent *sum = &trace->probe.extents[trace->request.site];

    if (!sum->requests)
        *sum = extent;
    /* Warps leave a barrier in no fixed order, so the lowest warp's first address is kept. */
    if (extent.first_thread / WARP_LANES < sum->first_thread / WARP_LANES) {
        sum->first = extent.first;
        sum->first_thread = extent.first_thread;
    }
    sum->requests++;
    sum->low = MIN(sum->low, extent.low);
    sum->high = MAX(sum->high, extent.high);
    trace->is_echo = trace->probe.accesses.count >= ECHOING_ACCESSES &&
                     place_allocation(extent.first) != LOCAL_ALLOCATION &&
                     trace_finds_echo(trace, extent.first, extent.low, extent.high);
}

/* No later request of the block comes before those made so far. */
static inline void trace_barrier(struct trace *trace)
{
    trace->barrier_time = trace->latest_time;
}

static inline uint32_t trace_duration(const struct trace *trace)
{
    return MIN(trace->latest_time + MEMORY_LATENCY, UINT32_MAX);
}

/* Call after changing which lists the trace fills. */
void trace_set_filter(struct trace *trace);

void trace_free(struct trace *trace);
