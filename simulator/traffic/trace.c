#include "simulator/traffic/trace.h"

#define RECENT_BITS 14

struct recent_request {
    uint32_t key, time;
};

void trace_set_filter(struct trace *trace)
{
    trace->greatest_hash = trace->keeps_lines ? greatest_kept_hash(trace->thinning) : 0;
    if (trace->probe.has_accesses)
        trace->greatest_hash = UINT32_MAX;
}

static void thin(struct trace *trace)
{
    size_t count = 0;

    trace->thinning++;
    array_each (access, &trace->kept)
        if (line_is_kept(access->line, trace->thinning))
            trace->kept.items[count++] = *access;
    /* What remains past the last thinning is a few lines used over and over, which stay in L2. */
    trace->kept.count = count;
    trace->keeps_lines = trace->thinning < MAX_THINNING;
    trace_set_filter(trace);
}

static void give_up_probing(struct trace *trace)
{
    array_free(&trace->probe.accesses);
    trace->probe.has_accesses = false;
    trace_set_filter(trace);
}

void trace_record(struct trace *trace, uint64_t line, unsigned sectors)
{
    struct line_access access = trace->request;

    access.line = line;
    access.read &= sectors;
    access.written &= sectors;
    if (trace->keeps_lines && line_is_kept(line, trace->thinning)) {
        trace->out_of_memory |= !accesses_merge(&trace->kept, trace->merger, access, true);
        if (trace->kept.count > trace->kept_limit)
            thin(trace);
    }
    /* Sites that meet in this block may move apart in others, so a probe keeps them apart. */
    if (trace->probe.has_accesses && !trace->is_echo) {
        trace->out_of_memory |=
            !accesses_merge(&trace->probe.accesses, trace->merger, access, false);
        if (trace->probe.accesses.count > trace->probe_limit)
            give_up_probing(trace);
    }
}

/* A warp's turn may touch more lines than the merger remembers, but makes far fewer requests. */
bool trace_finds_echo(struct trace *trace, uint64_t first, uint64_t low, uint64_t high)
{
    if (!trace->recent && !(trace->recent = calloc(1 << RECENT_BITS, sizeof *trace->recent)))
        return false;

    uint64_t offset = first % ((uint64_t)LINE_BYTES << LINE_OFFSET_BITS);
    uint64_t hash = scramble(scramble(offset ^ (uint64_t)trace->request.site << 40) ^
                             ((first - low) << 32) ^ (high - first) ^ trace->turn << 56);
    struct recent_request *recent = &trace->recent[hash >> (64 - RECENT_BITS)];

    if (recent->key == (uint32_t)hash &&
        llabs((int64_t)trace->request.time - recent->time) < MEMORY_LATENCY)
        return true;
    *recent = (struct recent_request){hash, trace->request.time};
    return false;
}

void trace_free(struct trace *trace)
{
    free(trace->clocks);
    array_free(&trace->kept);
    free(trace->recent);
    probe_free(&trace->probe);
}
