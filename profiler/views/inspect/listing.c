#include "profiler/views/inspect/listing.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/binary/names.h"
#include "profiler/formats/table.h"
#include "profiler/views/report/cells.h"
#include "profiler/views/report/terminal.h"

#define LEAST_NAME_WIDTH 24
#define COLUMN_GAP 2

struct column {
    struct table_column layout;
    /* An empty cell has nothing to say, and a column of them is left out. */
    struct cell (*cell)(const struct variant *variant);
};

static struct cell cell_of(const char *text)
{
    struct cell cell = {0};

    snprintf(cell.text, sizeof cell.text, "%s", text);
    return cell;
}

/* Whole bytes, so that they can be set beside ptxas -v. */
static struct cell bytes_cell(struct figure figure)
{
    static const char *const marks[] = {
        [BOUND_EXACT] = "", [BOUND_AT_MOST] = "<=", [BOUND_AT_LEAST] = ">=", [BOUND_ESTIMATE] = ""};
    struct cell cell = cell_of(MARK_MISSING);

    if (figure_known(figure))
        snprintf(cell.text, sizeof cell.text, "%s%.0f%s", marks[figure.bound], figure.value,
                 figure.bound == BOUND_ESTIMATE ? "?" : "");
    return cell;
}

static bool says_nothing(struct figure figure)
{
    return !figure_known(figure) || (figure.value == 0 && figure.bound == BOUND_EXACT);
}

static struct cell optional_bytes(const struct variant *variant, enum metric metric)
{
    struct figure figure = variant->figures->of[metric];

    return says_nothing(figure) ? cell_of("") : bytes_cell(figure);
}

static struct cell stores_and_loads(const struct variant *variant, enum metric stores_metric,
                                    enum metric loads_metric, const char *if_none)
{
    struct figure stores = variant->figures->of[stores_metric];
    struct figure loads = variant->figures->of[loads_metric];
    struct cell cell = {.style = stores.bound == BOUND_AT_MOST ? STYLE_PLAIN : STYLE_WARNING};

    if (says_nothing(stores) && says_nothing(loads))
        return cell_of(if_none);
    snprintf(cell.text, sizeof cell.text, "%.40s/%.40s", bytes_cell(stores).text,
             bytes_cell(loads).text);
    return cell;
}

static struct cell arch_cell(const struct variant *variant)
{
    return cell_of(variant->arch);
}

static struct cell registers_cell(const struct variant *variant)
{
    return bytes_cell(variant->figures->of[METRIC_REGISTERS]);
}

static struct cell stack_cell(const struct variant *variant)
{
    return bytes_cell(variant->figures->of[METRIC_STACK_BYTES]);
}

static struct cell spills_cell(const struct variant *variant)
{
    struct figure stores = variant->figures->of[METRIC_SPILL_STORE_BYTES];
    const char *if_none = figure_known(stores)             ? "none"
                          : stores.cause == CAUSE_PTX_ONLY ? "PTX only"
                                                           : MARK_MISSING;

    return stores_and_loads(variant, METRIC_SPILL_STORE_BYTES, METRIC_SPILL_LOAD_BYTES, if_none);
}

static struct cell callees_cell(const struct variant *variant)
{
    return stores_and_loads(variant, METRIC_CALLEE_SPILL_STORE_BYTES,
                            METRIC_CALLEE_SPILL_LOAD_BYTES, "");
}

static struct cell loops_cell(const struct variant *variant)
{
    struct cell cell = optional_bytes(variant, METRIC_LOOP_SPILL_BYTES);

    cell.style = STYLE_BAD;
    return cell;
}

static struct cell shared_spills_cell(const struct variant *variant)
{
    return optional_bytes(variant, METRIC_SHARED_SPILL_BYTES);
}

static struct cell arrays_cell(const struct variant *variant)
{
    return optional_bytes(variant, METRIC_LOCAL_ARRAY_BYTES);
}

static struct cell shared_cell(const struct variant *variant)
{
    return optional_bytes(variant, METRIC_SHARED_BYTES);
}

static struct cell cap_cell(const struct variant *variant)
{
    const struct figure *figures = variant->figures->of;
    struct cell cell = {0};

    if (figure_known(figures[METRIC_REGISTER_CAP]) &&
        figures[METRIC_REGISTER_CAP].value < ARCH_MAX_THREAD_REGISTERS)
        return bytes_cell(figures[METRIC_REGISTER_CAP]);
    return cell;
}

static struct cell occupancy_cell(const struct variant *variant)
{
    const struct figure *figures = variant->figures->of;
    struct cell cell = cell_of(MARK_MISSING);

    if (figure_known(figures[METRIC_OCCUPANCY]))
        snprintf(cell.text, sizeof cell.text, "%.40s at %4.0f",
                 cell_figure(METRIC_OCCUPANCY, figures[METRIC_OCCUPANCY]).text,
                 figures[METRIC_OCCUPANCY_BLOCK_THREADS].value);
    return cell;
}

static struct cell limiter_cell(const struct variant *variant)
{
    bool is_limited =
        variant->occupancy_limiter && variant->figures->of[METRIC_OCCUPANCY].value < 1;

    return cell_of(is_limited ? variant->occupancy_limiter : "");
}

static const struct column columns[] = {
    {{"arch"}, arch_cell},
    {{"regs", .right = true}, registers_cell},
    {{"cap", .right = true, .drop_order = 5}, cap_cell},
    {{"stack", .right = true}, stack_cell},
    {{"spills", .right = true}, spills_cell},
    {{"in callees", .right = true}, callees_cell},
    {{"in loops", .right = true, .drop_order = 1}, loops_cell},
    {{"to shared", .right = true}, shared_spills_cell},
    {{"arrays", .right = true, .drop_order = 3}, arrays_cell},
    {{"shared", .right = true, .drop_order = 4}, shared_cell},
    {{"occupancy", .right = true, .drop_order = 2}, occupancy_cell},
    {{"limited by", .drop_order = 6}, limiter_cell},
};

/* Names get what the other columns leave, but enough to be read. */
static size_t name_width(const struct summary *summary, size_t terminal_width)
{
    size_t taken = 0;

    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        size_t width = 0;

        array_each (variant, &summary->variants)
            width = MAX(width, strlen(columns[i].cell(variant).text));
        if (width)
            taken += MAX(width, strlen(columns[i].layout.heading)) + COLUMN_GAP;
    }
    return MAX(terminal_width - MIN(taken, terminal_width),
               MAX(LEAST_NAME_WIDTH, terminal_width / 3));
}

static const char **short_names(struct arena *arena, const struct summary *summary, size_t width)
{
    const char **names = arena_new(arena, const char *, summary->variants.count);

    for (size_t i = 0; names && i < summary->variants.count; i++)
        names[i] = summary->variants.items[i].kernel->name;
    return names ? names_shorten(arena, names, summary->variants.count, width) : NULL;
}

static void write_table(struct output *out, const struct summary *summary, const char **names)
{
    struct table table = {0};

    table_add_column(&table, (struct table_column){"kernel"});
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_column(&table, columns[i].layout);
    for (size_t row = 0; row < summary->variants.count; row++) {
        table_add(&table, STYLE_PLAIN, names[row]);
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            struct cell cell = columns[i].cell(&summary->variants.items[row]);

            table_add(&table, cell.style, cell.text);
        }
    }
    table_print(&table, out);
    table_free(&table);
}

void listing_add_archs(struct text *text, const struct inventory *inventory)
{
    const char *separator = "";

    for (unsigned arch = 0; arch < INVENTORY_ARCH_LIMIT; arch++) {
        if (inventory->has_arch[arch]) {
            text_printf(text, "%ssm_%u", separator, arch);
            separator = ", ";
        }
    }
}

static void add_count(struct text *text, size_t count, const char *one, const char *several)
{
    if (count)
        text_printf(text, "%s %s %s", text->data[text->length - 1] == ':' ? "" : ",",
                    units_count(count).text, count == 1 ? one : several);
}

static void write_headline(struct output *out, const struct listing *listing)
{
    struct inventory_totals totals = listing->inventory->totals;
    struct text line = {0};

    text_printf(&line, "%s kernel%s in %s:", units_count(totals.kernels).text,
                units_plural(totals.kernels), listing->subject);
    if (!totals.spilling && !totals.maybe_spilling && !totals.ptx_only)
        text_add(&line, " no spills");
    if (!line.failed) {
        add_count(&line, totals.spilling, "spills", "spill");
        add_count(&line, totals.maybe_spilling, "may spill", "may spill");
        add_count(&line, totals.with_arrays, "has local arrays", "have local arrays");
        add_count(&line, totals.ptx_only, "is PTX only", "are PTX only");
    }
    output_wrapped(out, 0, text_string(&line));
    text_free(&line);
}

static void write_footer(struct output *out, const struct listing *listing)
{
    size_t left_out = listing->inventory->totals.kernels - listing->summary->variants.count;
    struct text archs = {0};

    output_safe(out, STYLE_DIM,
                "Sizes in bytes; spills as stores/loads; occupancy at a block size.");
    output_add(out, "\n");
    if (!left_out)
        return;
    text_printf(&archs, "%s more left out: see them with --all, or choose with --kernel",
                units_count(left_out).text);
    if (listing->shows_all_archs) {
        text_add(&archs, " and --arch (");
        listing_add_archs(&archs, listing->inventory);
        text_add(&archs, ")");
    }
    text_add(&archs, ".");
    output_add(out, "\n");
    output_wrapped(out, 0, text_string(&archs));
    text_free(&archs);
}

static void write_instructions(struct output *out, const struct memory_instructions *instructions)
{
    static const char *const widths[MEMORY_WIDTH_COUNT] = {"1 B", "2 B",  "4 B",
                                                           "8 B", "16 B", "32 B"};
    static const uint32_t none[MEMORY_WIDTH_COUNT];
    struct table table = {.indent = 2};

    table_add_column(&table, (struct table_column){"instructions"});
    for (size_t width = 0; width < MEMORY_WIDTH_COUNT; width++)
        table_add_column(&table, (struct table_column){widths[width], .right = true});
    for (size_t operation = 0; operation < MEMORY_OPERATION_COUNT; operation++) {
        const uint32_t *counts = instructions->count[operation];

        if (memcmp(counts, none, sizeof none) == 0)
            continue;
        table_add(&table, STYLE_PLAIN, memory_operation_keys[operation]);
        for (size_t width = 0; width < MEMORY_WIDTH_COUNT; width++)
            table_add(&table, STYLE_PLAIN, counts[width] ? units_count(counts[width]).text : "");
    }
    if (table.cells.count)
        table_print(&table, out);
    table_free(&table);
}

/* Every column again, since the table may have had no room for some. */
static void write_figures(struct output *out, const struct variant *variant)
{
    struct text line = {0};

    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        struct cell cell = columns[i].cell(variant);

        if (*cell.text && columns[i].cell != arch_cell)
            text_printf(&line, "%s%s %s", line.length ? ", " : "", columns[i].layout.heading,
                        cell.text);
    }
    /* Cells are padded to line up in the table. */
    for (char *gap; line.length && (gap = strstr(line.data, "  ")); line.length--)
        memmove(gap, gap + 1, strlen(gap));
    output_spaces(out, 2);
    output_wrapped(out, 2, text_string(&line));
    text_free(&line);
}

static void write_detail(struct output *out, const struct variant *variant)
{
    const struct memory_instructions *instructions = listing_kernel(variant)->instructions;
    struct figure bounds = variant->figures->of[METRIC_MAX_BLOCK_THREADS];

    output_add(out, "\n");
    output_safe(out, STYLE_BOLD, variant->kernel->name);
    output_printf(out, "\n  %s, in ", variant->arch);
    output_safe(out, STYLE_PLAIN, variant->kernel->module);
    if (figure_known(bounds))
        output_printf(out, "; blocks of up to %s threads", units_count(bounds.value).text);
    output_add(out, "\n");
    write_figures(out, variant);
    listing_write_lines(out, variant, NULL, true);
    if (instructions)
        write_instructions(out, instructions);
}

static bool spills_without_lines(const struct kernel_record *kernel)
{
    for (size_t i = 0; i < kernel->site_count; i++)
        if (kernel->sites[i].kind == SITE_SPILL_STORE)
            return !kernel->sites[i].file;
    return false;
}

static void write_kernels(struct output *out, const struct listing *listing, struct arena *arena)
{
    const struct summary *summary = listing->summary;
    const char **names = short_names(arena, summary, name_width(summary, out->width));
    bool wants_lines = false;

    if (!names) {
        out->failure = ENOMEM;
        return;
    }
    write_headline(out, listing);
    output_add(out, "\n");
    write_table(out, summary, names);
    write_footer(out, listing);
    for (size_t i = 0; i < summary->variants.count; i++) {
        const struct variant *variant = &summary->variants.items[i];

        wants_lines |= spills_without_lines(variant->kernel);
        if (listing->detail)
            write_detail(out, variant);
        else
            listing_write_lines(out, variant, names[i], false);
    }
    if (wants_lines)
        output_add(out, "\nCompile with -lineinfo to see the lines that spill.\n");
}

void listing_write(struct output *out, const struct listing *listing)
{
    struct arena arena = {0};

    if (listing->summary->variants.count)
        write_kernels(out, listing, &arena);
    report_write_notes(out, listing->summary, false);
    arena_free(&arena);
}
