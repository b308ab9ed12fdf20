/* warpstat report */
#include <errno.h>

#include "analysis/profile/load.h"
#include "analysis/profile/order.h"
#include "profiler/commands/commands.h"
#include "profiler/commands/target.h"
#include "profiler/views/report/csv.h"
#include "profiler/views/report/json.h"
#include "profiler/views/report/view.h"

#define TOP_UNSET UINT64_MAX
#define TABLE_TOP 25
#define HTML_TOP 1000

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML, FORMAT_TRACE, FORMAT_COUNT };

struct report_options {
    struct pattern kernel, range;
    int format, order;
    const char *output;
    uint64_t top;
    bool all, detail, by_range;
};

/* The first `shown` variants, as a summary that borrows everything. */
static struct summary shown_part(const struct view *view)
{
    struct summary part = *view->summary;

    part.variants.count = view->shown;
    return part;
}

static bool write_json(struct output *out, const struct view *view, struct error *err)
{
    struct summary part = shown_part(view);

    (void)err;
    report_write_json(out, &part);
    return true;
}

static bool write_csv(struct output *out, const struct view *view, struct error *err)
{
    struct summary part = shown_part(view);

    (void)err;
    report_write_csv(out, &part);
    return true;
}

static const char *const format_names[FORMAT_COUNT + 1] = {
    [FORMAT_TABLE] = "table", [FORMAT_JSON] = "json",   [FORMAT_CSV] = "csv",
    [FORMAT_HTML] = "html",   [FORMAT_TRACE] = "trace",
};

static const struct {
    bool (*write)(struct output *out, const struct view *view, struct error *err);
    uint64_t top; /* unless --top says otherwise; 0 for all */
} formats[FORMAT_COUNT] = {
    [FORMAT_TABLE] = {view_write_table, TABLE_TOP},
    [FORMAT_JSON] = {write_json},
    [FORMAT_CSV] = {write_csv},
    [FORMAT_HTML] = {view_write_html, HTML_TOP},
    [FORMAT_TRACE] = {view_write_trace},
};

/* Closes the output in any case. */
static bool write_view(struct output *out, enum format format, const struct view *view,
                       struct error *err)
{
    bool written = formats[format].write(out, view, err);

    if (!written)
        out->failure = ECANCELED;
    return output_close(out, written ? err : NULL) && written;
}

static bool is_one_kernel(const struct summary *summary)
{
    array_each (variant, &summary->variants)
        if (variant->kernel != summary->variants.items[0].kernel)
            return false;
    return true;
}

static bool write_report(struct summary *summary, const char *name,
                         const struct report_options *options, struct error *err)
{
    uint64_t top = options->top != TOP_UNSET ? options->top
                   : options->all            ? 0
                                             : formats[options->format].top;
    struct view view = {
        .summary = summary,
        .name = name,
        .shown = top ? MIN(top, summary->variants.count) : summary->variants.count,
        .detail = options->detail || (options->kernel.typed && is_one_kernel(summary)),
        .by_range = options->by_range,
    };
    struct output out;

    if (summary->variants.count == 0 && summary->unselected_variants > 0)
        cli_say("no kernel matches '%s'", options->kernel.typed);
    else if (summary->variants.count == 0 && options->range.typed)
        cli_say("no launch lies in an NVTX range that matches '%s'", options->range.typed);
    summary_sort(summary, options->order);
    return output_open(&out, options->output, err) && write_view(&out, options->format, &view, err);
}

static bool report(struct operands files, const struct report_options *options, struct arena *arena,
                   struct error *err)
{
    const struct summary_options selection = {
        .kernel = pattern_if_given(&options->kernel),
        .range = pattern_if_given(&options->range),
        .by_range = options->by_range,
    };
    const char *name = files.count ? files.items[0] : store_newest(arena, err);
    struct summary summary;

    if (!name || !target_is_safe(options->output, files, err))
        return false;

    bool ok = summary_load(&summary, files.count ? files.items : &name, MAX(files.count, 1),
                           &selection, err);
    if (files.count > 1)
        name = arena_printf(arena, "%s and %zu more", name, files.count - 1);
    ok = ok && (name || error_no_memory(err)) && write_report(&summary, name, options, err);
    summary_free(&summary);
    return ok;
}

static int report_main(int argc, char **argv)
{
    static struct report_options options = {.format = FORMAT_UNSET, .top = TOP_UNSET};
    struct operands files = cli_parse(&report_command, argc, argv, &options);
    struct arena arena = {0};
    struct error err;

    options.format = target_format(options.output, options.format, format_names);
    bool ok = report(files, &options, &arena, &err);

    arena_free(&arena);
    return ok ? STATUS_OK : cli_fail(&err);
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct cli_option option_table[] = {
    {"kernel", OPTION_PATTERN, FIELD(kernel), "REGEX",
     "Only kernels whose demangled name matches. A single one is shown in detail."},
    {"range", OPTION_PATTERN, FIELD(range), "REGEX", "Only launches in NVTX ranges that match."},
    {"by-range", OPTION_FLAG, FIELD(by_range), NULL,
     "Give each NVTX range of a kernel its own row."},
    {"sort", OPTION_CHOICE, FIELD(order), "KEY", "The order of the rows. The default is time.",
     .choices = order_names},
    {"top", OPTION_COUNT, FIELD(top), "N", "Only the first N rows. The table's default is 25."},
    {"all", OPTION_FLAG, FIELD(all), NULL, "Show every row."},
    {"detail", OPTION_FLAG, FIELD(detail), NULL, "Add every figure and source line of each row."},
    {"format", OPTION_CHOICE, FIELD(format), NULL, "The form of the output. trace is for Perfetto.",
     .choices = format_names},
    {"output", OPTION_PATH, FIELD(output), "FILE", TARGET_HELP, 'o'},
    {NULL},
};

const struct command report_command = {
    .name = "report",
    .summary = "Show a profile's kernels, and what to change in them",
    .operands = "[FILE...]",
    .description =
        "Shows each kernel's time, spills, bank conflicts and DRAM traffic, with findings "
        "that name the line and a next step. Several files, or a directory of them, are "
        "read as one job. Without a FILE, it reads the newest profile here.",
    .example = "warpstat report\n"
               "warpstat report --kernel transpose\n"
               "warpstat report ranks/ -o report.html",
    .options = option_table,
    .main = report_main,
};
