/* The report as a page. This writes its data, already in words; report.js draws it. */
#include "profiler/views/report/view.h"

#include <math.h>

#include "analysis/profile/timeline.h"
#include "profiler/formats/html.h"
#include "profiler/views/report/bank_map.h"
#include "profiler/views/report/floor.h"
#include "profiler/views/report/layout.h"
#include "profiler/views/report/prose.h"

/* With the limits on rows and strings, these keep a page to a few megabytes. */
#define SOURCE_LINE_BUDGET 8000
#define MOST_CODE_BYTES 200
#define MOST_RANGES 200
#define MOST_BANK_MAPS 100

#define NAME_WIDTH 44
#define CONTEXT_LINES 3
#define TIMELINE_TICKS 5
#define REVISION_DIGITS 10

extern const char report_js[];

struct page {
    struct json json;
    const struct view *view;
    const struct summary *summary;
    struct layout layout;
    struct timeline timeline;
    const char **names;
    struct source_files sources;
    struct map told;
    size_t source_lines, bank_maps;
    struct text text; /* scratch */
    struct arena arena;
};

static void write_scratch(struct page *page, const char *key)
{
    html_text(&page->json, key, text_string(&page->text));
    text_clear(&page->text);
}

static void write_cell(struct json *json, const char *key, struct cell cell)
{
    json_object(json, key);
    html_text(json, "text", cell.text);
    html_style(json, cell.style);
    json_number(json, "key", cell.missing ? NAN : cell.key);
    json_end_object(json);
}

static void write_facts(struct page *page)
{
    const struct run_record *run = page->summary->profile.runs.items;

    json_array(&page->json, "facts");
    html_fact(&page->json, "command", run ? run->command : NULL);
    if (run && run->revision)
        text_printf(&page->text, "%.*s%s", REVISION_DIGITS, run->revision,
                    run->dirty > 0 ? ", edited" : "");
    html_fact(&page->json, "revision", text_string(&page->text));
    html_fact(&page->json, "profile", page->view->name);
    for (const struct aside *aside = prose_asides; aside->topic; aside++) {
        text_clear(&page->text);
        aside->write(&page->text, page->summary);
        html_fact(&page->json, aside->topic, text_string(&page->text));
    }
    text_clear(&page->text);
    json_end_array(&page->json);
}

static void write_tables_of_contents(struct page *page)
{
    struct json *json = &page->json;

    json_array(json, "columns");
    for (size_t i = 0; i < page->layout.columns.count; i++) {
        const struct kernel_column *column = &page->layout.columns.items[i];

        json_object(json, NULL);
        json_string(json, "heading", column->format.heading);
        json_bool(json, "right", column->format.right);
        json_bool(json, "share", column->cell == cell_time_share);
        json_end_object(json);
    }
    json_end_array(json);
    json_array(json, "metrics");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_object(json, NULL);
        json_string(json, "key", metric_table[metric].key);
        json_string(json, "meaning", metric_table[metric].meaning);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Annotated source. */

static void start_line(struct page *page, const char *heading, const struct source_file *file,
                       uint32_t number)
{
    const char *code = source_file_line(file, number);

    page->source_lines++;
    json_object(&page->json, NULL);
    if (heading) {
        text_printf(&page->text, "%s%s", heading, file->edited ? " (edited since the run)" : "");
        write_scratch(page, "file");
    }
    json_integer(&page->json, "number", number);
    for (; code && *code && page->text.length < MOST_CODE_BYTES && !page->text.failed; code++)
        text_append(&page->text, *code == '\t' ? "    " : code, *code == '\t' ? 4 : 1);
    write_scratch(page, "code");
    json_array(&page->json, "costs");
}

static void end_line(struct page *page)
{
    json_end_array(&page->json);
    json_end_object(&page->json);
}

static void write_cost(struct page *page, const struct line_cost *cost)
{
    const struct site_record *total = &cost->total;
    struct json *json = &page->json;
    struct cell cell = cell_site_cost(total);

    json_object(json, NULL);
    json_string(json, "kind", site_kind_text(total->kind));
    text_printf(&page->text, "%s%s", cell.text, prose_callers(cost->place, &page->arena));
    write_scratch(page, "text");
    html_style(json, cell.style);
    json_number(json, "passes", l1_passes((double)total->wavefronts, (double)total->sectors));
    json_end_object(json);
}

/*
 * Writes the costs of one file, each line between a few of its neighbours. Returns the next cost.
 */
static const struct line_cost *write_file(struct page *page, const struct line_cost *cost,
                                          const struct line_cost *end)
{
    const char *path = cost->place.file;
    const char *heading = path ? path_name(path) : "without line information (-lineinfo)";
    const struct source_file *file =
        source_files_get(&page->sources, &page->summary->profile, path);
    uint64_t number = 0, shown_until = 0;

    while (page->source_lines < SOURCE_LINE_BUDGET) {
        bool more = cost < end && string_equal(cost->place.file, path);
        uint64_t context =
            more && cost->place.line <= file->lines.count && path ? CONTEXT_LINES : 0;

        if (number >= shown_until && !more)
            return cost;
        if (number >= shown_until)
            number = MAX(number, cost->place.line - MIN(context, cost->place.line - 1U));
        start_line(page, heading, file, number);
        for (; cost < end && string_equal(cost->place.file, path) && cost->place.line == number;
             cost++) {
            write_cost(page, cost);
            shown_until = MIN(number + context, file->lines.count) + 1;
        }
        end_line(page);
        heading = NULL;
        number++;
    }
    return end;
}

static void write_lines(struct page *page, const struct variant *variant)
{
    line_costs costs = {0};

    json_array(&page->json, "lines");
    if (page->source_lines < SOURCE_LINE_BUDGET && lines_of(variant, &page->arena, &costs))
        for (const struct line_cost *cost = costs.items; cost && cost < costs.items + costs.count;)
            cost = write_file(page, cost, costs.items + costs.count);
    json_end_array(&page->json);
    json_bool(&page->json, "lines_cut", page->source_lines >= SOURCE_LINE_BUDGET);
    array_free(&costs);
}

/* Kernels. */

static void write_findings(struct page *page, const struct variant *variant)
{
    struct findings findings = findings_not_yet_told(variant, &page->told);
    struct json *json = &page->json;

    json_array(json, "findings");
    for (size_t i = 0; i < findings.count; i++) {
        enum finding_kind kind = findings.items[i].kind;
        struct finding_words words = prose_finding(variant, &findings.items[i], &page->arena);

        json_object(json, NULL);
        json_string(json, "kind", finding_kind_names[kind]);
        html_style(json, kind < FINDING_NEAR_DRAM_PEAK ? STYLE_BAD : STYLE_WARNING);
        html_text(json, "place", words.place_text);
        html_text(json, "evidence", words.evidence);
        html_text(json, "advice", words.advice);
        html_text(json, "calls", words.calls);
        if (finding_is_of_conflicts(kind) && page->bank_maps < MOST_BANK_MAPS &&
            bank_map_write(json, variant, &findings.items[i]))
            page->bank_maps++;
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_figures(struct json *json, const struct variant *variant)
{
    json_array(json, "figures");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!variant_shows_metric(variant, metric))
            continue;
        json_array(json, NULL);
        json_integer(json, NULL, metric);
        json_string(json, NULL, cell_metric(variant, metric).text);
        json_string(json, NULL, cell_provenance(variant, metric).text);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_rate(struct page *page, const struct variant *variant)
{
    struct figure percent = variant_figure(variant, METRIC_DRAM_PERCENT_OF_PEAK);
    struct json *json = &page->json;

    if (!figure_known(percent))
        return;
    json_object(json, "rate");
    json_number(json, "fraction", percent.value / 100);
    json_bool(json, "simulated", percent.source == SOURCE_SIMULATED);
    json_string(json, "peak",
                units_rate((double)variant->launches->device->peak_bytes_per_second).text);
    text_printf(&page->text, "%s, %s", cell_dram(variant).text, cell_peak(variant).text);
    write_scratch(page, "text");
    json_end_object(json);
}

static void write_names(struct page *page, size_t row)
{
    const struct variant *variant = &page->summary->variants.items[row];
    const struct launches *launches = variant->launches;
    const char *version = page->layout.versions[row], *range = launches ? launches->range : NULL;

    html_text(&page->json, "name", variant->kernel->name);
    html_text(&page->json, "short", page->names[row]);
    text_printf(&page->text, "%s%s%s", version ? version : "", version && range ? " " : "",
                range ? range : "");
    write_scratch(page, "qualifier");
    text_add(&page->text, variant->arch ? variant->arch : "unknown architecture");
    if (launches)
        text_printf(&page->text, ", grid %s, block %s", units_shape(launches->grid).text,
                    units_shape(launches->block).text);
    if (launches && launches->traced.launches > 1)
        text_printf(&page->text, ", launches from %s to %s",
                    units_duration(launches->traced.least_ns).text,
                    units_duration(launches->traced.most_ns).text);
    write_scratch(page, "about");
}

static void write_kernel(struct page *page, size_t row)
{
    const struct variant *variant = &page->summary->variants.items[row];
    struct json *json = &page->json;

    json_object(json, NULL);
    write_names(page, row);
    json_integer(json, "layer", (int64_t)timeline_layer(&page->timeline, variant->kernel));
    json_array(json, "cells");
    for (size_t i = 0; i < page->layout.columns.count; i++)
        write_cell(json, NULL, page->layout.columns.items[i].cell(variant));
    json_end_array(json);
    write_rate(page, variant);
    floor_write_html(json, variant);
    write_findings(page, variant);
    write_figures(json, variant);
    write_lines(page, variant);
    json_end_object(json);
}

/* The timeline. */

static void write_lane(struct page *page, const struct lane *lane, double bin_ns)
{
    const struct profile *profile = &page->summary->profile;
    const struct process_row *process = &profile->processes.items[lane->device->process];
    struct json *json = &page->json;

    json_object(json, NULL);
    if (profile->runs.count > 1)
        text_printf(&page->text, "run %u, ", process->run + 1);
    if (process->record.rank >= 0)
        text_printf(&page->text, "rank %d, ", process->record.rank);
    else if (profile->processes.count > profile->runs.count)
        text_printf(&page->text, "pid %d, ", process->record.pid);
    text_printf(&page->text, "GPU %d", lane->device->record.ordinal);
    write_scratch(page, "name");
    json_array(json, "layers");
    for (int layer = 0; layer < TIMELINE_LAYERS; layer++) {
        if (!lane->used[layer])
            continue;
        json_object(json, NULL);
        json_integer(json, "layer", layer);
        json_array(json, "busy");
        for (size_t bin = 0; bin < TIMELINE_BINS; bin++)
            json_number(json, NULL, round(1000 * lane->busy_ns[layer][bin] / bin_ns));
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static const char *layer_name(const struct page *page, size_t layer)
{
    if (layer >= TIMELINE_KERNELS)
        return layer == TIMELINE_COPIES ? "copies" : "other kernels";
    for (size_t row = 0; row < page->view->shown; row++)
        if (page->summary->variants.items[row].kernel == page->timeline.kernels[layer])
            return page->names[row];
    return page->timeline.kernels[layer] ? page->timeline.kernels[layer]->name : "";
}

static void write_timeline(struct page *page)
{
    const struct timeline *timeline = &page->timeline;
    double span_ns = (double)timeline->end_ns - (double)timeline->start_ns;
    struct json *json = &page->json;

    if (timeline->lane_count == 0)
        return;
    json_object(json, "timeline");
    json_integer(json, "bins", TIMELINE_BINS);
    json_integer(json, "omitted", (int64_t)timeline->omitted_lanes);
    json_array(json, "ticks");
    for (int tick = 0; tick < TIMELINE_TICKS; tick++)
        json_string(json, NULL,
                    tick ? units_duration(span_ns * tick / (TIMELINE_TICKS - 1)).text : "0");
    json_end_array(json);
    json_array(json, "names");
    for (size_t layer = 0; layer < TIMELINE_LAYERS; layer++)
        html_text(json, NULL, layer_name(page, layer));
    json_end_array(json);
    json_array(json, "lanes");
    for (size_t i = 0; i < timeline->lane_count; i++)
        write_lane(page, &timeline->lanes[i], span_ns / TIMELINE_BINS);
    json_end_array(json);
    json_end_object(json);
}

static void write_ranges(struct page *page)
{
    struct json *json = &page->json;

    json_array(json, "ranges");
    for (size_t i = 0; i < MIN(page->summary->ranges.count, MOST_RANGES); i++) {
        const struct range_times *range = &page->summary->ranges.items[i];
        struct figure total = {range->total_ns,
                               range->total_ns > 0 ? SOURCE_MEASURED : SOURCE_NONE};

        json_object(json, NULL);
        html_text(json, "path", range->path);
        write_cell(json, "launches", cell_count((double)range->launches));
        write_cell(json, "total", cell_figure(METRIC_DURATION_NS, total));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_notes(struct page *page)
{
    json_array(&page->json, "notes");
    array_each (note, &page->summary->notes) {
        prose_note(&page->text, page->summary, note);
        write_scratch(page, NULL);
    }
    json_end_array(&page->json);
}

static void write_page(struct page *page, struct output *out)
{
    struct json *json = &page->json;

    html_begin(json, out);
    html_text(json, "name", path_name(page->view->name));
    prose_headline(&page->text, page->summary);
    write_scratch(page, "headline");
    write_facts(page);
    write_tables_of_contents(page);
    json_array(json, "kernels");
    for (size_t row = 0; row < page->view->shown && !out->failure; row++)
        write_kernel(page, row);
    json_end_array(json);
    html_text(json, "legend", page->layout.legend);
    layout_remainder(&page->text, page->view);
    write_scratch(page, "remainder");
    write_timeline(page);
    write_ranges(page);
    write_notes(page);
    html_end(json, (const char *[]){report_js, NULL});
}

bool view_write_html(struct output *out, const struct view *view, struct error *err)
{
    struct page page = {.view = view, .summary = view->summary};
    bool ok = timeline_build(&page.timeline, view->summary, &page.arena, err);

    page.names = layout_names(view, NAME_WIDTH, &page.arena);
    if (ok && page.names && layout_choose(&page.layout, view, &page.arena))
        write_page(&page, out);
    ok = ok && ((!page.arena.failed && !page.text.failed) || error_no_memory(err));
    source_files_free(&page.sources);
    map_free(&page.told);
    text_free(&page.text);
    arena_free(&page.arena);
    return ok;
}
