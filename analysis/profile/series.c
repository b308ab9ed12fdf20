#include "analysis/profile/series.h"

bool series_add(struct series *series, const struct launch_row *launch)
{
    bool first = series->count++ == 0 || launch->start_ns < series->first_start_ns;

    series->in_graphs += launch->in_graph;
    if (first) {
        series->first_start_ns = launch->start_ns;
        series->first_timing = launch->timing;
    }
    if (launch->timing == TIMING_NONE)
        return true;

    __typeof__(&series->durations[0]) durations = &series->durations[launch->timing];
    if (!array_push(durations, launch->duration_ns))
        return false;
    if (first) {
        durations->items[durations->count - 1] = durations->items[0];
        durations->items[0] = launch->duration_ns;
    }
    return true;
}

void series_free(struct series *series)
{
    array_free(&series->durations[TIMING_TRACED]);
    array_free(&series->durations[TIMING_UNDER_COUNTERS]);
}

enum part { PART_ALL, PART_WARM, PART_WARM_UP };

/* Some neighbouring series, and room for as many parts. */
struct span {
    struct series *series;
    size_t count;
    struct durations *scratch;
};

static struct spread spread_of_span(struct span span, enum timing timing, enum part part)
{
    for (size_t i = 0; i < span.count; i++) {
        const struct series *series = &span.series[i];
        struct durations all = {series->durations[timing].items, series->durations[timing].count};
        bool has_first = all.count > 0 && series->first_timing == timing;

        if (part == PART_WARM_UP)
            all.count = has_first;
        else if (part == PART_WARM && has_first)
            all = (struct durations){all.ns + 1, all.count - 1};
        span.scratch[i] = all;
    }
    return spread_of(span.scratch, span.count);
}

static uint64_t count_launches(struct span span)
{
    uint64_t count = 0;

    for (size_t i = 0; i < span.count; i++)
        count += span.series[i].count;
    return count;
}

static int compare_runs(const void *a, const void *b)
{
    const struct series *left = a, *right = b;

    return COMPARE(left->process->run, right->process->run);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct series *left = a, *right = b;

    return COMPARE(left->process->record.rank, right->process->record.rank);
}

/* Moves the series that equal the first out of `rest`. */
static struct span take_equal(struct span *rest, int (*compare)(const void *, const void *))
{
    struct span equal = {rest->series, 1, rest->scratch};

    while (equal.count < rest->count && compare(rest->series, &rest->series[equal.count]) == 0)
        equal.count++;
    rest->series += equal.count;
    rest->count -= equal.count;
    return equal;
}

static void split_by_run(struct span rest, struct launches *launches)
{
    qsort(rest.series, rest.count, sizeof *rest.series, compare_runs);
    while (rest.count > 0) {
        struct span run = take_equal(&rest, compare_runs);

        launches->runs[launches->run_count++] = (struct run_times){
            .run = run.series->process->run,
            .warm = spread_of_span(run, TIMING_TRACED, PART_WARM),
            .warm_up = spread_of_span(run, TIMING_TRACED, PART_WARM_UP),
            .under_counters = spread_of_span(run, TIMING_UNDER_COUNTERS, PART_ALL),
        };
    }
}

static void split_by_rank(struct span rest, struct launches *launches)
{
    qsort(rest.series, rest.count, sizeof *rest.series, compare_ranks);
    while (rest.count > 0) {
        struct span span = take_equal(&rest, compare_ranks);
        const struct process_record *process = &span.series->process->record;

        if (process->rank < 0)
            continue;

        struct rank_times *rank = &launches->ranks[launches->rank_count++];
        rank->rank = process->rank;
        rank->host = process->host;
        rank->traced = spread_of_span(span, TIMING_TRACED, PART_ALL);
        rank->total_ns =
            rank->traced.total_ns + spread_of_span(span, TIMING_UNDER_COUNTERS, PART_ALL).total_ns;
        rank->launches = count_launches(span);
    }
}

static void choose_duration(struct span all, const struct launches *launches,
                            struct figure *duration)
{
    struct spread best = launches->traced;

    if (best.launches == 0)
        best = spread_of_span(all, TIMING_UNDER_COUNTERS, PART_WARM);
    if (best.launches == 0)
        best = launches->under_counters;
    if (best.launches > 0)
        *duration = figure_exact(best.median_ns, SOURCE_MEASURED);
}

bool series_combine(struct series *series, size_t count, struct arena *arena,
                    struct launches *launches, struct figure *duration)
{
    size_t ranked = 0;

    launches->first_start_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct process_record *process = &series[i].process->record;

        ranked += process->rank >= 0;
        launches->count += series[i].count;
        launches->in_graphs += series[i].in_graphs;
        if (series[i].count > 0)
            launches->first_start_ns =
                MIN(launches->first_start_ns, process->started_ns + series[i].first_start_ns);
    }
    launches->runs = arena_new(arena, struct run_times, count);
    launches->ranks = ranked ? arena_new(arena, struct rank_times, ranked) : NULL;

    struct span all = {series, count, calloc(count + 1, sizeof *all.scratch)};
    bool ok = all.scratch && !arena->failed;
    if (ok) {
        launches->traced = spread_of_span(all, TIMING_TRACED, PART_ALL);
        launches->under_counters = spread_of_span(all, TIMING_UNDER_COUNTERS, PART_ALL);
        choose_duration(all, launches, duration);
        split_by_run(all, launches);
    }
    if (ok && ranked)
        split_by_rank(all, launches);
    free(all.scratch);
    return ok;
}
