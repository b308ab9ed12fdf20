#include "profiler/formats/table.h"
#include "profiler/views/diff/verdicts.h"

#define LEAST_COLUMN_WIDTH 12

static void add_verdict(struct output *out, const struct verdict_line *line)
{
    struct table *table = out->context;

    table_add(table, STYLE_BOLD, line->kernel);
    table_add(table, STYLE_PLAIN, line->shape);
    table_add(table, line->overall.style, line->overall.text);
    table_add(table, STYLE_PLAIN, line->reason);
}

/* In a ladder, a kernel's name and the headings stand above its revisions. */
static void add_step(struct output *out, const struct verdict_line *line)
{
    struct table *table = out->context;

    if (*line->kernel) {
        table_add(table, STYLE_BOLD, line->kernel);
        table_add(table, STYLE_DIM, "vs first");
        table_add(table, STYLE_DIM, "vs previous");
        table_add(table, STYLE_BOLD, line->shape);
    }
    table_printf(table, STYLE_PLAIN, "  %s", line->revision);
    table_add(table, line->overall.style, line->overall.text);
    table_add(table, line->step.style, line->step.text);
    table_add(table, STYLE_PLAIN, line->reason);
}

static void write_verdicts(struct output *out, const struct sheet *sheet)
{
    bool is_ladder = sheet->comparison->revision_count > 2;
    struct table table = {.indent = 2};

    table_add_column(&table, (struct table_column){.least_width = 2 * LEAST_COLUMN_WIDTH});
    table_add_column(&table, (struct table_column){0});
    table_add_column(&table, (struct table_column){0});
    table_add_column(&table, (struct table_column){.wraps = true});
    out->context = &table;
    if (sheet_verdicts(sheet, out, is_ladder ? add_step : add_verdict)) {
        table_print(&table, out);
        output_add(out, "\n");
    }
    out->context = NULL;
    table_free(&table);
}

static void write_revisions(struct output *out, const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    struct table table = {.indent = 2};
    struct text text = {0};

    sheet_add_headline(&text, sheet);
    output_wrapped(out, 0, text_string(&text));
    write_verdicts(out, sheet);
    table_add_column(&table, (struct table_column){.least_width = 2 * LEAST_COLUMN_WIDTH});
    table_add_column(&table, (struct table_column){.wraps = true});
    for (size_t i = 0; i < comparison->revision_count; i++) {
        text_clear(&text);
        sheet_add_origin(&text, &comparison->revisions[i]);
        table_add(&table, STYLE_PLAIN, comparison->revisions[i].name);
        table_add(&table, STYLE_DIM, text_string(&text));
    }
    table_print(&table, out);
    table_free(&table);
    text_free(&text);
}

static void say_indented(struct output *out, const char *remark)
{
    output_spaces(out, 2);
    output_wrapped(out, 2, remark);
}

/* A long name of a revision may be cut to this width, but none of the values under it. */
static size_t least_width(const struct comparison *comparison, const struct lineage *lineage,
                          size_t revision, const enum metric *rows, size_t row_count)
{
    size_t width = LEAST_COLUMN_WIDTH;

    for (size_t row = 0; row < row_count; row++) {
        struct figure figure = comparison_change(comparison, lineage, revision, rows[row]).figure;

        width = MAX(width, strlen(sheet_value_cell(rows[row], figure).text));
    }
    return width;
}

/* In a narrow terminal the changes of the middle revisions go first, and never a value. */
static void add_columns(struct table *table, const struct comparison *comparison,
                        const struct lineage *lineage, const enum metric *rows, size_t row_count)
{
    table_add_column(table, (struct table_column){""});
    for (size_t i = 0; i < comparison->revision_count; i++) {
        size_t least = least_width(comparison, lineage, i, rows, row_count);

        table_add_column(table, (struct table_column){comparison->revisions[i].name, .right = true,
                                                      .least_width = least});
        if (i > 0)
            table_add_column(
                table, (struct table_column){"", .drop_order = comparison->revision_count - 1 - i});
    }
}

static void write_kernel(struct output *out, const struct sheet *sheet,
                         const struct lineage *lineage, const char *name)
{
    const struct comparison *comparison = sheet->comparison;
    enum metric rows[METRIC_COUNT];
    size_t row_count = sheet_rows(sheet, lineage, rows);
    struct table table = {.indent = 2};
    struct text setting = {0};

    sheet_add_setting(&setting, lineage->latest);
    output_add(out, "\n");

    size_t indent = output_safe(out, STYLE_BOLD, name) + 2;

    output_spaces(out, 2);
    output_wrapped(out, indent, text_string(&setting));
    add_columns(&table, comparison, lineage, rows, row_count);
    for (size_t row = 0; row < row_count; row++) {
        table_add(&table, STYLE_PLAIN, metric_table[rows[row]].key);
        for (size_t i = 0; i < comparison->revision_count; i++) {
            struct change change = comparison_change(comparison, lineage, i, rows[row]);
            struct cell verdict = sheet_change_cell(sheet, rows[row], change);

            table_add(&table, STYLE_PLAIN, sheet_value_cell(rows[row], change.figure).text);
            if (i > 0)
                table_add(&table, verdict.style, verdict.text);
        }
    }
    table_print(&table, out);
    sheet_remarks(sheet, lineage, out, say_indented);
    table_free(&table);
    text_free(&setting);
}

static void say_named(struct output *out, const char *name, const char *remark)
{
    struct text line = {0};

    text_printf(&line, "%s%s%s", name ? name : "", name ? ": " : "", remark);
    output_spaces(out, 2);
    output_wrapped(out, 4, text_string(&line));
    text_free(&line);
}

static void say_note(struct output *out, const char *remark)
{
    output_add(out, "\nnote: ");
    output_wrapped(out, strlen("note: "), remark);
}

static void write_rule(struct output *out, const struct sheet *sheet, const struct rule *rule)
{
    static const enum style styles[] = {[OUTCOME_PASSED] = STYLE_GOOD,
                                        [OUTCOME_UNJUDGED] = STYLE_WARNING,
                                        [OUTCOME_BREACHED] = STYLE_BAD};
    enum outcome outcome = gate_rule_outcome(sheet->gate, rule);

    output_safe(out, STYLE_BOLD, rule->text);
    output_spaces(out, 2);
    output_safe(out, styles[outcome], sheet_outcome_text(outcome));
    output_add(out, "\n");
    sheet_failures(sheet, rule, out, say_named);
}

void sheet_write_table(struct output *out, const struct sheet *sheet)
{
    write_revisions(out, sheet);
    sheet_tables(sheet, out, write_kernel);
    sheet_unpaired(sheet, out, "\nUnpaired\n", say_named);
    sheet_remarks(sheet, NULL, out, say_note);
    for (size_t i = 0; i < sheet->gate->rule_count; i++) {
        output_add(out, i == 0 ? "\n" : "");
        write_rule(out, sheet, &sheet->gate->rules[i]);
    }
}
