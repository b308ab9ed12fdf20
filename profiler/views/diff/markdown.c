/*
 * GitHub-flavoured Markdown for a pull request: verdicts and rules, then a table for each kernel.
 */
#include <ctype.h>

#include "profiler/formats/safe_text.h"
#include "profiler/views/diff/verdicts.h"

/* Entities leave nothing for Markdown or HTML to act on, in a table or out of one. */
static void write_text(struct output *out, const char *string)
{
    struct text safe = {0};

    safe_text_add(&safe, string);
    for (const char *start = text_string(&safe), *at = start; *at; at++) {
        bool inside_word =
            at > start && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        bool opens_block = at == start && strchr("-+=", *at) && !isdigit((unsigned char)at[1]);

        if (strchr("\\`*[]<>|~&#!@$", *at) || (*at == '_' && !inside_word) || opens_block)
            output_printf(out, "&#%d;", *at);
        else
            output_append(out, at, 1);
    }
    text_free(&safe);
}

static void write_code(struct output *out, const char *string)
{
    output_add(out, "<code>");
    write_text(out, string);
    output_add(out, "</code>");
}

static void say_named(struct output *out, const char *name, const char *remark)
{
    output_add(out, "- ");
    if (name) {
        write_code(out, name);
        output_add(out, ": ");
    }
    write_text(out, remark);
    output_add(out, "\n");
}

static void say_remark(struct output *out, const char *remark)
{
    output_add(out, "\n> ");
    write_text(out, remark);
    output_add(out, "\n");
}

static void write_rule(struct output *out, const struct sheet *sheet, const struct rule *rule)
{
    output_add(out, "\n");
    write_code(out, rule->text);
    output_printf(out, " **%s**\n", sheet_outcome_text(gate_rule_outcome(sheet->gate, rule)));
    sheet_failures(sheet, rule, out, say_named);
}

static void write_row(struct output *out, const struct sheet *sheet, const struct lineage *lineage,
                      enum metric metric)
{
    output_printf(out, "| %s |", metric_table[metric].key);
    for (size_t i = 0; i < sheet->comparison->revision_count; i++) {
        struct change change = comparison_change(sheet->comparison, lineage, i, metric);
        const char *emphasis = change.verdict == VERDICT_WORSE ? "**" : "";

        output_add(out, " ");
        write_text(out, sheet_value_cell(metric, change.figure).text);
        output_add(out, " |");
        if (i == 0)
            continue;
        output_printf(out, " %s", emphasis);
        write_text(out, sheet_change_cell(sheet, metric, change).text);
        output_printf(out, "%s |", emphasis);
    }
    output_add(out, "\n");
}

static void write_kernel(struct output *out, const struct sheet *sheet,
                         const struct lineage *lineage, const char *name)
{
    const struct comparison *comparison = sheet->comparison;
    enum metric rows[METRIC_COUNT];
    size_t row_count = sheet_rows(sheet, lineage, rows);
    struct text setting = {0};

    sheet_add_setting(&setting, lineage->latest);
    output_add(out, "\n#### ");
    write_code(out, name);
    output_add(out, " ");
    write_text(out, text_string(&setting));
    output_add(out, "\n\n| metric |");
    for (size_t i = 0; i < comparison->revision_count; i++) {
        output_add(out, " ");
        write_text(out, comparison->revisions[i].name);
        output_add(out, i ? " | change |" : " |");
    }
    output_add(out, "\n|---|");
    for (size_t i = 0; i < comparison->revision_count; i++)
        output_add(out, i ? "--:|---|" : "--:|");
    output_add(out, "\n");
    for (size_t row = 0; row < row_count; row++)
        write_row(out, sheet, lineage, rows[row]);
    sheet_remarks(sheet, lineage, out, say_remark);
    text_free(&setting);
}

static void write_verdict(struct output *out, const struct verdict_line *line)
{
    if (*line->kernel) {
        output_add(out, "- ");
        write_code(out, line->kernel);
        output_printf(out, "%s%s\n", *line->shape ? " " : "", line->shape);
    }
    output_add(out, "  - ");
    write_code(out, line->revision);
    output_printf(out, " **%s**: ", *line->overall.text ? line->overall.text : "new");
    write_text(out, line->reason);
    if (*line->step.text)
        output_printf(out, "; against the previous revision, **%s**", line->step.text);
    output_add(out, "\n");
}

static void write_revisions(struct output *out, const struct sheet *sheet)
{
    struct text text = {0};

    sheet_add_headline(&text, sheet);
    output_printf(out, "### warpstat: %s\n\n", text_string(&text));
    if (sheet_verdicts(sheet, out, write_verdict))
        output_add(out, "\nRevisions:\n\n");
    for (size_t i = 0; i < sheet->comparison->revision_count; i++) {
        text_clear(&text);
        sheet_add_origin(&text, &sheet->comparison->revisions[i]);
        say_named(out, sheet->comparison->revisions[i].name, text_string(&text));
    }
    text_free(&text);
}

void sheet_write_markdown(struct output *out, const struct sheet *sheet)
{
    write_revisions(out, sheet);
    for (size_t i = 0; i < sheet->gate->rule_count; i++)
        write_rule(out, sheet, &sheet->gate->rules[i]);
    sheet_tables(sheet, out, write_kernel);
    sheet_unpaired(sheet, out, "\n#### Unpaired\n\n", say_named);
    sheet_remarks(sheet, NULL, out, say_remark);
}
