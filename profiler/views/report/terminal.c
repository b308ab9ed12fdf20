#include "profiler/views/report/terminal.h"

#include <unistd.h>

#include "analysis/profile/load.h"
#include "profiler/formats/safe_text.h"
#include "profiler/views/report/layout.h"
#include "profiler/views/report/prose.h"
#include "profiler/views/report/view.h"

#define LEAST_NAME_WIDTH 20
#define LEAST_FINDING_WIDTH 60
#define STACKED_INDENT 4
#define MOST_BRIEF_ROWS 10
#define MOST_BRIEF_FINDINGS 6
#define MOST_LISTED_RANGES 5

struct page {
    struct output *out;
    const struct view *view;
    const struct variant *variants;
    struct arena arena;
    struct layout layout;
};

static void write_headline(struct output *out, const struct view *view)
{
    struct text headline = {0}, name = {0};

    prose_headline(&headline, view->summary);
    text_add(&name, "profile: ");
    safe_text_add(&name, view->name);

    size_t left = safe_text_width(text_string(&headline));
    size_t right = safe_text_width(text_string(&name));
    if (left > out->width) {
        output_wrapped(out, 0, text_string(&headline));
    } else {
        size_t width = MIN(out->width, MAX(OUTPUT_DEFAULT_WIDTH, left + 2 + right));

        left = output_safe(out, STYLE_BOLD, text_string(&headline));
        if (left + 2 + right <= width)
            output_spaces(out, width - left - right);
        else
            output_add(out, "\n");
    }
    output_safe(out, STYLE_DIM, text_string(&name));
    output_add(out, "\n");
    text_free(&headline);
    text_free(&name);
}

/* The table of kernels. */

static void fill_kernels(struct page *page, struct table *table, size_t name_width)
{
    const struct layout *layout = &page->layout;
    const char **names = layout_names(page->view, name_width, &page->arena);

    table_add_column(table, (struct table_column){"kernel", .least_width = LEAST_NAME_WIDTH});
    table_add_column(table, (struct table_column){"version", .least_width = 12});
    table_add_column(table, (struct table_column){"range", .least_width = 16});
    array_each (column, &layout->columns)
        table_add_column(table, column->format);
    for (size_t i = 0; names && i < page->view->shown; i++) {
        const struct variant *variant = &page->variants[i];

        table_add(table, STYLE_PLAIN, names[i]);
        table_add(table, STYLE_PLAIN, layout->versions[i]);
        table_add(table, STYLE_PLAIN, variant->launches ? variant->launches->range : NULL);
        array_each (column, &layout->columns) {
            struct cell cell = column->cell(variant);

            table_add(table, cell.style, cell.text);
        }
    }
}

static void write_legend(struct page *page, size_t table_width)
{
    struct text remainder = {0};
    const char *legend = page->layout.legend;

    layout_remainder(&remainder, page->view);
    if (remainder.length > 0)
        output_wrapped(page->out, 0, text_string(&remainder));
    text_free(&remainder);
    if (!*legend)
        return;
    table_width = MIN(table_width, page->out->width);
    output_spaces(page->out, table_width - MIN(table_width, strlen(legend)));
    output_safe(page->out, STYLE_DIM, legend);
    output_add(page->out, "\n");
}

/* Names are shortened to the room that the figures leave, which only a first layout can tell. */
static void write_kernels(struct page *page)
{
    struct table table = {0};

    fill_kernels(page, &table, page->out->width);
    table_fit(&table, page->out->width);

    size_t name_width = table.columns.count ? table.columns.items[0].width : 0;
    table_free(&table);
    fill_kernels(page, &table, name_width);
    output_add(page->out, "\n");
    write_legend(page, table_print(&table, page->out));
    table_free(&table);
}

/* Findings. */

enum { PART_KERNEL, PART_PLACE, PART_EVIDENCE, PART_ADVICE, PART_COUNT };

struct worded_finding {
    const char *parts[PART_COUNT];
};

typedef ARRAY(struct worded_finding) worded_findings;

static struct worded_finding word_finding(struct arena *arena, const char *name,
                                          const struct variant *variant,
                                          const struct finding *finding)
{
    struct finding_words words = prose_finding(variant, finding, arena);

    if (words.calls && *words.calls)
        words.evidence = arena_printf(arena, "%s It is %s.", words.evidence, words.calls);
    return (struct worded_finding){{name, words.place_text, words.evidence, words.advice}};
}

static size_t widest_part(const worded_findings *findings, int part)
{
    size_t widest = 0;

    array_each (finding, findings)
        widest = MAX(widest, safe_text_width(finding->parts[part]));
    return widest;
}

static void write_beside(struct output *out, const worded_findings *findings)
{
    struct table table = {0};

    table_add_column(&table, (struct table_column){0});
    table_add_column(&table, (struct table_column){0});
    table_add_column(&table, (struct table_column){.wraps = true});
    array_each (finding, findings) {
        table_add(&table, STYLE_BOLD, finding->parts[PART_KERNEL]);
        table_add(&table, STYLE_PLAIN, finding->parts[PART_PLACE]);
        table_add(&table, STYLE_PLAIN, finding->parts[PART_EVIDENCE]);
        table_add(&table, STYLE_PLAIN, "");
        table_add(&table, STYLE_PLAIN, "");
        table_add(&table, STYLE_PLAIN, finding->parts[PART_ADVICE]);
    }
    table_print(&table, out);
    table_free(&table);
}

static void write_stacked(struct output *out, const worded_findings *findings)
{
    array_each (finding, findings) {
        output_safe(out, STYLE_BOLD, finding->parts[PART_KERNEL]);
        output_spaces(out, *finding->parts[PART_PLACE] ? 2 : 0);
        output_safe(out, STYLE_PLAIN, finding->parts[PART_PLACE]);
        output_add(out, "\n");
        for (int part = PART_EVIDENCE; part < PART_COUNT; part++) {
            output_spaces(out, STACKED_INDENT);
            output_wrapped(out, STACKED_INDENT, finding->parts[part]);
        }
    }
}

/* NVIDIA's code in a kernel, such as its device runtime, has no lines even with -lineinfo. */
static bool names_a_line(const struct kernel_record *kernel)
{
    for (size_t i = 0; i < kernel->site_count; i++)
        if (kernel->sites[i].file)
            return true;
    return false;
}

static void write_findings(struct page *page)
{
    const char **names = layout_names(page->view, page->out->width / 2, &page->arena);
    size_t omitted = 0, limit = page->view->brief ? MOST_BRIEF_FINDINGS : SIZE_MAX;
    struct output *out = page->out;
    worded_findings worded = {0};
    struct map told = {0};
    bool lacks_lines = false;

    for (size_t i = 0; names && i < page->view->shown; i++) {
        struct findings findings = findings_not_yet_told(&page->variants[i], &told);

        array_each (finding, &findings) {
            lacks_lines |=
                finding->site && !finding->site->file && !names_a_line(page->variants[i].kernel);
            if (worded.count == limit)
                omitted++;
            else if (!array_push(&worded,
                                 word_finding(&page->arena, names[i], &page->variants[i], finding)))
                page->arena.failed = true;
        }
    }
    if (worded.count > 0 && !page->arena.failed) {
        size_t taken = widest_part(&worded, PART_KERNEL) + widest_part(&worded, PART_PLACE);

        output_add(out, "\n");
        (taken + LEAST_FINDING_WIDTH <= out->width ? write_beside : write_stacked)(out, &worded);
    }
    if (omitted > 0)
        output_printf(out, "and %zu more in `warpstat report`\n", omitted);
    if (lacks_lines)
        output_wrapped(out, 0, "Compile with -lineinfo to have the source lines named.");
    array_free(&worded);
    map_free(&told);
}

/* The rest. */

static void write_ranges(struct page *page)
{
    const struct summary *summary = page->view->summary;
    size_t count = MIN(summary->ranges.count, MOST_LISTED_RANGES);
    struct table table = {0};

    if (count == 0 || page->view->brief || page->view->by_range)
        return;
    table_add_column(&table, (struct table_column){"NVTX range", .least_width = 16});
    table_add_column(&table, (struct table_column){"launches", .right = true});
    table_add_column(&table, (struct table_column){"total", .right = true});
    table_add_column(&table, (struct table_column){"time", .right = true});
    for (const struct range_times *range = summary->ranges.items; count-- > 0; range++) {
        table_add(&table, STYLE_PLAIN, range->path);
        table_add(&table, STYLE_PLAIN, units_count((double)range->launches).text);
        if (range->total_ns > 0) {
            table_add(&table, STYLE_PLAIN, units_duration(range->total_ns).text);
            table_add(&table, STYLE_PLAIN,
                      units_percent(100 * range->total_ns / summary->total_ns).text);
        }
        table_end_row(&table);
    }
    output_add(page->out, "\n");
    table_print(&table, page->out);
    if (summary->ranges.count > MOST_LISTED_RANGES)
        output_printf(page->out, "and %zu more (--by-range splits the table by range)\n",
                      summary->ranges.count - MOST_LISTED_RANGES);
    table_free(&table);
}

static void write_paragraph(struct output *out, enum style style, const char *topic,
                            struct text *text)
{
    size_t indent = output_safe(out, style, topic) + strlen(": ");

    output_add(out, ": ");
    output_wrapped(out, indent, text_string(text));
    out->pending.failed |= text->failed;
    text_free(text);
}

static void write_asides(struct output *out, const struct view *view)
{
    const char *gap = "\n";

    for (const struct aside *aside = prose_asides; aside->topic; aside++) {
        struct text text = {0};

        if (aside->brief || !view->brief)
            aside->write(&text, view->summary);
        if (text.length > 0) {
            output_add(out, gap);
            write_paragraph(out, STYLE_DIM, aside->topic, &text);
            gap = "";
        }
        text_free(&text);
    }
}

void report_write_notes(struct output *out, const struct summary *summary, bool all)
{
    const char *gap = "\n";

    array_each (note, &summary->notes) {
        struct text text = {0};

        if (note->minor && !all)
            continue;
        prose_note(&text, summary, note);
        output_add(out, gap);
        write_paragraph(out, STYLE_WARNING, "note", &text);
        gap = "";
    }
}

bool view_write_table(struct output *out, const struct view *view, struct error *err)
{
    struct page page = {out, view, view->summary->variants.items};
    struct source_files sources = {0};

    write_headline(out, view);
    if (view->shown > 0 && layout_choose(&page.layout, view, &page.arena)) {
        write_kernels(&page);
        write_findings(&page);
    }
    for (size_t i = 0; view->detail && i < view->shown && !out->failure; i++)
        view_write_detail(out, view->summary, &page.variants[i], &sources);
    write_ranges(&page);
    write_asides(out, view);
    report_write_notes(out, view->summary, view->detail);

    bool ok = !page.arena.failed || error_no_memory(err);
    source_files_free(&sources);
    arena_free(&page.arena);
    return ok;
}

bool report_print_summary(const char *path, struct error *err)
{
    struct summary summary;
    struct output out;
    bool ok = summary_load(&summary, &path, 1, NULL, err);

    if (ok) {
        struct view view = {&summary, path, MIN(summary.variants.count, MOST_BRIEF_ROWS),
                            .brief = true};

        output_open_descriptor(&out, STDERR_FILENO);
        ok = view_write_table(&out, &view, err);
        ok = output_close(&out, ok ? err : NULL) && ok;
    }
    summary_free(&summary);
    return ok;
}
