#include "simulator/traffic/trace.h"

#include "simulator/traffic/request.h"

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
    if (trace->probe.has_accesses) {
        trace->out_of_memory |=
            !accesses_merge(&trace->probe.accesses, trace->merger, access, false);
        if (trace->probe.accesses.count > trace->probe_limit)
            give_up_probing(trace);
    }
}

void trace_extent(struct trace *trace, struct extent extent)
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
}

void trace_free(struct trace *trace)
{
    array_free(&trace->kept);
    probe_free(&trace->probe);
}
