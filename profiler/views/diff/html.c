/* A comparison as a page. This writes its data, already in words; diff.js draws it. */
#include <math.h>

#include "profiler/formats/html.h"
#include "profiler/views/diff/roofline.h"
#include "profiler/views/diff/verdicts.h"
#include "profiler/views/report/floor.h"

extern const char diff_js[], roofline_js[];

static void say_remark(struct output *out, const char *remark)
{
    html_text(out->context, NULL, remark);
}

static void say_named(struct output *out, const char *name, const char *remark)
{
    json_object(out->context, NULL);
    html_text(out->context, "name", name);
    html_text(out->context, "text", remark);
    json_end_object(out->context);
}

static void write_verdict_cell(struct json *json, const char *key, struct cell cell)
{
    json_object(json, key);
    json_string(json, "text", cell.text);
    html_style(json, cell.style);
    json_end_object(json);
}

static void write_verdict(struct output *out, const struct verdict_line *line)
{
    struct json *json = out->context;
    struct text kernel = {0};

    text_add(&kernel, line->kernel);
    if (*line->kernel && *line->shape)
        text_printf(&kernel, " %s", line->shape);
    json_object(json, NULL);
    html_text(json, "kernel", text_string(&kernel));
    text_free(&kernel);
    html_text(json, "revision", line->revision);
    write_verdict_cell(json, "overall", line->overall);
    write_verdict_cell(json, "step", line->step);
    html_text(json, "reason", line->reason);
    json_end_object(json);
}

static void write_revisions(struct json *json, const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    struct text text = {0};

    sheet_add_headline(&text, sheet);
    html_text(json, "headline", text_string(&text));
    json_array(json, "facts");
    for (size_t i = 0; i < comparison->revision_count; i++) {
        text_clear(&text);
        sheet_add_origin(&text, &comparison->revisions[i]);
        html_fact(json, comparison->revisions[i].name, text_string(&text));
    }
    json_end_array(json);
    json_array(json, "revisions");
    for (size_t i = 0; i < comparison->revision_count; i++)
        html_text(json, NULL, comparison->revisions[i].name);
    json_end_array(json);
    text_free(&text);
}

static void write_rules(struct json *json, const struct sheet *sheet)
{
    static const enum style styles[] = {
        [OUTCOME_PASSED] = STYLE_GOOD,
        [OUTCOME_UNJUDGED] = STYLE_WARNING,
        [OUTCOME_BREACHED] = STYLE_BAD,
    };

    json_array(json, "rules");
    for (size_t i = 0; i < sheet->gate->rule_count; i++) {
        const struct rule *rule = &sheet->gate->rules[i];
        enum outcome outcome = gate_rule_outcome(sheet->gate, rule);

        json_object(json, NULL);
        html_text(json, "text", rule->text);
        json_string(json, "outcome", sheet_outcome_text(outcome));
        html_style(json, styles[outcome]);
        json_array(json, "failures");
        sheet_failures(sheet, rule, json->out, say_named);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_row(struct json *json, const struct sheet *sheet, const struct lineage *lineage,
                      enum metric metric)
{
    json_object(json, NULL);
    json_string(json, "key", metric_table[metric].key);
    json_string(json, "meaning", metric_table[metric].meaning);
    json_array(json, "cells");
    for (size_t i = 0; i < sheet->comparison->revision_count; i++) {
        struct change change = comparison_change(sheet->comparison, lineage, i, metric);
        struct cell verdict = sheet_change_cell(sheet, metric, change);

        json_object(json, NULL);
        json_string(json, "text", sheet_value_cell(metric, change.figure).text);
        json_number(json, "key", figure_known(change.figure) ? change.figure.value : NAN);
        json_bool(json, "simulated", change.figure.source == SOURCE_SIMULATED);
        json_bool(json, "comparable", change.verdict != VERDICT_INCOMPARABLE);
        json_string(json, "change", verdict.text);
        json_number(json, "fraction", change.fraction);
        html_style(json, verdict.style);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_kernel(struct output *out, const struct sheet *sheet,
                         const struct lineage *lineage, const char *name)
{
    struct json *json = out->context;
    enum metric rows[METRIC_COUNT];
    size_t row_count = sheet_rows(sheet, lineage, rows);
    struct text setting = {0};

    sheet_add_setting(&setting, lineage->latest);
    json_object(json, NULL);
    html_text(json, "name", name);
    html_text(json, "about", text_string(&setting));
    json_array(json, "rows");
    for (size_t row = 0; row < row_count; row++)
        write_row(json, sheet, lineage, rows[row]);
    json_end_array(json);
    json_array(json, "versions");
    for (size_t i = 0; i < sheet->comparison->revision_count; i++) {
        json_object(json, NULL);
        if (lineage->versions[i].variant)
            floor_write_html(json, lineage->versions[i].variant);
        json_end_object(json);
    }
    json_end_array(json);
    roofline_write_html(json, sheet->comparison, lineage);
    json_array(json, "remarks");
    sheet_remarks(sheet, lineage, out, say_remark);
    json_end_array(json);
    json_end_object(json);
    text_free(&setting);
}

void sheet_write_html(struct output *out, const struct sheet *sheet)
{
    struct json json;

    html_begin(&json, out);
    out->context = &json;
    write_revisions(&json, sheet);
    json_array(&json, "verdicts");
    sheet_verdicts(sheet, out, write_verdict);
    json_end_array(&json);
    write_rules(&json, sheet);
    json_array(&json, "kernels");
    sheet_tables(sheet, out, write_kernel);
    json_end_array(&json);
    json_array(&json, "unpaired");
    sheet_unpaired(sheet, out, "", say_named);
    json_end_array(&json);
    json_array(&json, "notes");
    sheet_remarks(sheet, NULL, out, say_remark);
    json_end_array(&json);
    html_end(&json, (const char *[]){roofline_js, diff_js, NULL});
    out->context = NULL;
}
