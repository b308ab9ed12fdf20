/*
 * The DRAM footprint: the distinct sectors read and written.
 *
 * A sample shows two limits on the grid's. It is at most the sample's, scaled up, which is right
 * if blocks share nothing. It is at most the range that each instruction's addresses span, which
 * is right if blocks leave no gaps. The estimate is the smaller, allocation by allocation.
 */
#include <math.h>

#include "simulator/results.h"

/* Blocks whose footprints add up to this many times their span must read the same data. */
#define SHARING_RATIO 2

struct gathering {
    struct run *run;
    size_t span_count;     /* of each view */
    uint32_t *view_counts; /* by span: the allocations that it was seen in */
    struct span *scratch;
    ARRAY(struct view *) views;
};

static int compare_views(const void *a, const void *b)
{
    return COMPARE((*(struct view *const *)a)->base, (*(struct view *const *)b)->base);
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->low, ((const struct span *)b)->low);
}

static void merge_view(const struct gathering *gathering, struct view *sum, const struct view *part)
{
    footprint_merge(&sum->footprint, &part->footprint);
    for (size_t i = 0; sum->spans && i < gathering->span_count; i++) {
        if (!sum->spans[i].high)
            sum->spans[i] = part->spans[i];
        else if (part->spans[i].high)
            span_include(&sum->spans[i], part->spans[i].low, part->spans[i].high);
    }
}

/* Leaves one view of each allocation. */
static bool merge_workers(struct gathering *gathering)
{
    struct run *run = gathering->run;
    size_t kept = 0;

    for (struct worker *worker = run->workers; worker < run->workers + run->worker_count;
         worker++) {
        for (size_t site = 0; run->sample.blocks && site < run->executable->sites.count; site++)
            tally_retarget(worker, site, &no_view);
        array_each (view, &worker->views)
            if (!array_push(&gathering->views, *view))
                return false;
    }
    array_sort(&gathering->views, compare_views);
    array_each (view, &gathering->views) {
        if (kept && gathering->views.items[kept - 1]->base == (*view)->base)
            merge_view(gathering, gathering->views.items[kept - 1], *view);
        else
            gathering->views.items[kept++] = *view;
    }
    gathering->views.count = kept;
    return true;
}

static bool span_counts(const struct executable *executable, size_t index, bool writes)
{
    if (index >= executable->sites.count)
        return index - executable->sites.count == writes;
    return executable->sites.items[index].rule.traffic !=
           (writes ? SIM_GLOBAL_LOAD : SIM_GLOBAL_STORE);
}

/*
 * In sectors. Without the grid's corners, only the allocation's size is a limit. There is none
 * where blocks choose among allocations, since some will not have been seen.
 */
static double spanned_sectors(const struct gathering *gathering, const struct view *view,
                              bool writes)
{
    struct span *spans = gathering->scratch;
    uint64_t sectors = 0, reached = 0;
    size_t count = 0;

    if (gathering->run->result->blocks_run < SAMPLE_BLOCKS_WITH_CORNERS)
        return ceil((double)view->bytes / SECTOR_BYTES);
    for (size_t i = 0; i < gathering->span_count; i++) {
        if (!view->spans[i].high || !span_counts(gathering->run->executable, i, writes))
            continue;
        if (gathering->view_counts[i] > 1)
            return INFINITY;
        spans[count++] = (struct span){view->spans[i].low / SECTOR_BYTES,
                                       DIVIDE_UP(view->spans[i].high, SECTOR_BYTES)};
    }
    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t i = 0; i < count; i++) {
        uint64_t low = MAX(spans[i].low, reached);

        reached = MAX(reached, spans[i].high);
        sectors += reached - low;
    }
    return sectors;
}

static uint64_t sector_bytes(double sectors)
{
    return (uint64_t)fmin(round(sectors), 0x1p50) * SECTOR_BYTES;
}

/* The further apart the two limits are, the less either can be trusted, and the wider the range. */
static double add_estimate(struct sim_footprint *footprint, double seen, double scaled,
                           double spanned)
{
    double estimate = fmax(seen, fmin(scaled, spanned));

    if (!seen)
        return 0;
    footprint->bytes += sector_bytes(estimate);
    footprint->high_bytes += sector_bytes(estimate);
    footprint->low_bytes +=
        sector_bytes(fmax(seen, estimate * estimate / fmax(estimate, fmax(scaled, spanned))));
    return estimate;
}

static void add_view(const struct gathering *gathering, const struct view *view,
                     const double growths[2])
{
    struct sim_result *result = gathering->run->result;
    struct footprint_sectors seen = footprint_count(&view->footprint);
    double scaled_reads = seen.read * growths[0];
    double read_span = result->sampled ? spanned_sectors(gathering, view, false) : seen.read;
    double write_span = result->sampled ? spanned_sectors(gathering, view, true) : seen.written;
    double reads = add_estimate(&result->dram_read, seen.read, scaled_reads, read_span);

    add_estimate(&result->dram_write, seen.written, seen.written * growths[1], write_span);
    if (seen.read)
        result->reused_bytes += sector_bytes(
            scaled_reads >= SHARING_RATIO * read_span ? reads : reads * seen.reread / seen.read);
}

bool results_gather_footprints(struct run *run, const double growths[2])
{
    struct gathering gathering = {
        .run = run, .span_count = run->sample.blocks ? run->executable->sites.count + 2 : 0};
    struct sim_result *result = run->result;

    gathering.view_counts = calloc(gathering.span_count + 1, sizeof *gathering.view_counts);
    gathering.scratch = calloc(gathering.span_count + 1, sizeof *gathering.scratch);

    bool fits = gathering.view_counts && gathering.scratch && merge_workers(&gathering);

    for (size_t i = 0; fits && i < gathering.span_count; i++)
        array_each (view, &gathering.views)
            gathering.view_counts[i] += (*view)->spans[i].high != 0;
    for (size_t i = 0; fits && i < gathering.views.count; i++)
        if (gathering.views.items[i]->base != GRID_WORKSPACE)
            add_view(&gathering, gathering.views.items[i], growths);
    result->reuse_exceeds_l2 =
        run->launch->l2_bytes && result->reused_bytes > run->launch->l2_bytes;
    array_free(&gathering.views);
    free(gathering.view_counts);
    free(gathering.scratch);
    return fits;
}
