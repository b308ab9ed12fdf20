/* One kernel in full, in a terminal: its launches, every figure, and its source lines. */
#include "profiler/views/report/view.h"

#include "profiler/formats/table.h"
#include "profiler/views/report/cells.h"
#include "profiler/views/report/floor.h"
#include "profiler/views/report/prose.h"

#define INDENT 2
#define MOST_LISTED_RANKS 16

static void print_section(struct table *table, struct output *out)
{
    table->indent = INDENT;
    if (table->cells.count > 0)
        output_add(out, "\n");
    table_print(table, out);
    table_free(table);
}

static void add_spread(struct table *table, const char *topic, const struct spread *spread)
{
    if (spread->launches == 0)
        return;
    table_add(table, STYLE_DIM, topic);
    if (spread->launches == 1) {
        table_printf(table, STYLE_PLAIN, "1 launch, %s", units_duration(spread->total_ns).text);
        return;
    }
    table_printf(table, STYLE_PLAIN, "%s launches, %s in all; median %s, from %s to %s",
                 units_count((double)spread->launches).text, units_duration(spread->total_ns).text,
                 units_duration(spread->median_ns).text, units_duration(spread->least_ns).text,
                 units_duration(spread->most_ns).text);
}

static void add_text(struct table *table, const char *topic, const char *text)
{
    if (!text)
        return;
    table_add(table, STYLE_DIM, topic);
    table_add(table, STYLE_PLAIN, text);
}

static void add_launches(struct table *table, const struct launches *launches)
{
    table_add(table, STYLE_DIM, "launched as");
    table_printf(table, STYLE_PLAIN, "grid %s, block %s", units_shape(launches->grid).text,
                 units_shape(launches->block).text);
    if (launches->dynamic_shared_bytes > 0)
        add_text(table, "dynamic shared", units_bytes(launches->dynamic_shared_bytes).text);
    add_text(table, "range", launches->range);
    add_spread(table, "traced", &launches->traced);
    add_spread(table, "under counters", &launches->under_counters);
    if (launches->in_graphs > 0)
        add_text(table, "in graphs", units_count((double)launches->in_graphs).text);
    if (launches->sampled == 0)
        return;

    /* The simulated device has no cache to warm. */
    const char *kind = launches->sampled_cold && !launches->simulated_device ? "first " : "";

    table_add(table, STYLE_DIM, "traffic from");
    if (launches->sampled == 1)
        table_printf(table, STYLE_PLAIN, "1 %slaunch", kind);
    else
        table_printf(table, STYLE_PLAIN, "the mean of %s %slaunches",
                     units_count((double)launches->sampled).text, kind);
    if (launches->skipped_blocks && launches->simulation.blocks_sampled) {
        table_add(table, STYLE_DIM, "blocks simulated");
        table_printf(table, STYLE_PLAIN, "%s of %s",
                     units_count((double)launches->simulation.blocks_sampled).text,
                     units_count(launches_blocks(launches)).text);
    }
}

static void write_identity(struct output *out, const struct variant *variant)
{
    struct table table = {INDENT};

    output_add(out, "\n");
    output_safe(out, STYLE_BOLD, variant->kernel->name);
    output_add(out, "\n");
    table_add_column(&table, (struct table_column){0});
    table_add_column(&table, (struct table_column){.wraps = true});
    add_text(&table, "built for", variant->arch);
    add_text(&table, "module", variant->kernel->module ? path_name(variant->kernel->module) : NULL);
    if (variant->launches)
        add_launches(&table, variant->launches);
    add_text(&table, "occupancy limit", variant->occupancy_limiter);
    table_print(&table, out);
    table_free(&table);
}

static void write_figures(struct output *out, const struct variant *variant)
{
    const struct figures *simulated = variant->launches ? variant->launches->simulated : NULL;
    struct table table = {0};

    table_add_column(&table, (struct table_column){"metric"});
    table_add_column(&table, (struct table_column){"value", .right = true});
    table_add_column(&table, (struct table_column){"source", .least_width = 12});
    table_add_column(&table, (struct table_column){"simulated", .right = true});
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct cell value = cell_metric(variant, metric);

        if (!variant_shows_metric(variant, metric))
            continue;
        table_add(&table, STYLE_PLAIN, metric_table[metric].key);
        table_add(&table, value.style, value.text);
        table_add(&table, STYLE_DIM, cell_provenance(variant, metric).text);
        if (simulated && figure_known(simulated->of[metric]))
            table_add(&table, STYLE_PLAIN, cell_figure(metric, simulated->of[metric]).text);
        table_end_row(&table);
    }
    print_section(&table, out);
}

static int compare_slowness(const void *a, const void *b)
{
    const struct rank_times *left = a, *right = b;

    return left->total_ns != right->total_ns ? COMPARE(right->total_ns, left->total_ns)
                                             : COMPARE(left->rank, right->rank);
}

static void write_ranks(struct output *out, const struct launches *launches)
{
    struct table table = {0};
    struct rank_times *ranks =
        arena_copy(&table.arena, launches->ranks, launches->rank_count * sizeof *ranks);

    table_add_column(&table, (struct table_column){"rank", .right = true});
    table_add_column(&table, (struct table_column){"host", .least_width = 12});
    table_add_column(&table, (struct table_column){"launches", .right = true});
    table_add_column(&table, (struct table_column){"total", .right = true});
    table_add_column(&table, (struct table_column){"median", .right = true});
    if (ranks)
        qsort(ranks, launches->rank_count, sizeof *ranks, compare_slowness);
    for (size_t i = 0; ranks && i < MIN(launches->rank_count, MOST_LISTED_RANKS); i++) {
        table_printf(&table, STYLE_PLAIN, "%d", ranks[i].rank);
        table_add(&table, STYLE_PLAIN, ranks[i].host);
        table_add(&table, STYLE_PLAIN, units_count((double)ranks[i].launches).text);
        table_add(&table, STYLE_PLAIN,
                  ranks[i].total_ns > 0 ? units_duration(ranks[i].total_ns).text : "");
        table_add(&table, STYLE_PLAIN,
                  ranks[i].traced.launches ? units_duration(ranks[i].traced.median_ns).text : "");
    }
    print_section(&table, out);
    if (launches->rank_count > MOST_LISTED_RANKS)
        output_printf(out, "  and %zu faster ranks\n", launches->rank_count - MOST_LISTED_RANKS);
}

static void write_place(struct output *out, struct place place, const struct source_file *file,
                        bool new_file)
{
    const char *code = source_file_line(file, place.line);

    if (new_file) {
        output_add(out, "\n");
        output_spaces(out, INDENT);
        output_safe(out, STYLE_BOLD,
                    place.file ? path_name(place.file) : "without line information (-lineinfo)");
        output_add(out, file->edited ? " (edited since the run, so lines may have moved)\n" : "\n");
    }
    if (!place.file)
        return;
    output_printf(out, "%*u", INDENT + 5, place.line);
    if (code) {
        output_spaces(out, 2);
        output_safe(out, STYLE_PLAIN, code + strspn(code, " \t"));
    }
    output_add(out, "\n");
}

static void write_lines(struct output *out, const struct summary *summary,
                        const struct variant *variant, struct source_files *sources)
{
    const struct line_cost *previous = NULL;
    struct arena arena = {0};
    line_costs costs = {0};

    if (!lines_of(variant, &arena, &costs))
        out->pending.failed = true;
    array_each (cost, &costs) {
        bool new_file = !previous || !string_equal(previous->place.file, cost->place.file);
        struct cell cell = cell_site_cost(&cost->total);

        if (new_file || previous->place.line != cost->place.line)
            write_place(out, cost->place,
                        source_files_get(sources, &summary->profile, cost->place.file), new_file);
        output_printf(out, "%*s%-15s", INDENT + 11, "", site_kind_text(cost->total.kind));
        output_safe(out, cell.style, cell.text);
        if (cost->place.callers)
            output_safe(out, STYLE_DIM, prose_callers(cost->place, &arena));
        output_add(out, "\n");
        previous = cost;
    }
    array_free(&costs);
    arena_free(&arena);
}

void view_write_detail(struct output *out, const struct summary *summary,
                       const struct variant *variant, struct source_files *sources)
{
    write_identity(out, variant);
    write_figures(out, variant);
    floor_write_table(out, variant);
    if (variant->launches && variant->launches->rank_count > 1)
        write_ranks(out, variant->launches);
    write_lines(out, summary, variant, sources);
}
