/*
 * The comparison for programs: every kernel and every metric, changed or not. See diff.schema.json.
 */
#include <math.h>

#include "profiler/formats/csv.h"
#include "profiler/views/diff/verdicts.h"
#include "profiler/views/report/json.h"

#define JSON_FORMAT_VERSION 1

static bool says_something(struct figure figure)
{
    return figure_known(figure) || figure.cause;
}

static void write_revision(struct json *json, const struct revision *revision)
{
    const struct profile *profile = &revision->summary.profile;
    const struct run_record *run = profile->runs.count ? profile->runs.items : NULL;

    json_object(json, NULL);
    json_string(json, "name", revision->name);
    json_string(json, "path", revision->path);
    json_string(json, "kind", revision->is_binary ? "binary" : "profile");
    json_integer(json, "runs", (int64_t)profile->runs.count);
    if (run && run->label)
        json_string(json, "label", run->label);
    if (run && run->revision)
        json_string(json, "revision", run->revision);
    if (run && run->dirty >= 0)
        json_bool(json, "dirty", run->dirty);
    if (revision->broken)
        json_string(json, "broken", revision->broken);
    if (revision->unlike_baseline)
        json_string(json, "unlike_baseline", revision->unlike_baseline);
    report_write_missing(json, &revision->summary);
    json_end_object(json);
}

static void write_shape(struct json *json, const char *key, const uint32_t size[3])
{
    json_line_array(json, key);
    for (size_t axis = 0; axis < 3; axis++)
        json_integer(json, NULL, size[axis]);
    json_end_array(json);
}

static void write_change(struct json *json, enum metric metric, struct change change)
{
    json_line_object(json, metric_table[metric].key);
    report_write_figure(json, change.figure);
    if (change.verdict != VERDICT_NONE)
        json_string(json, "verdict", verdict_name(change.verdict, metric));
    if (change.obstacle)
        json_string(json, "reason", change.obstacle);
    if (isfinite(change.fraction))
        json_number(json, "change", change.fraction);
    if (!isnan(change.low)) {
        json_array(json, "interval");
        json_number(json, NULL, change.low);
        json_number(json, NULL, change.high);
        json_end_array(json);
    }
    json_end_object(json);
}

/* `keys` are for the verdict, its basis and its reason. */
static void write_overall(struct json *json, const char *const keys[3], struct overall overall,
                          const struct version *before, const struct version *after)
{
    struct text reason = {0};

    if (overall.verdict == VERDICT_NONE)
        return;
    json_string(json, keys[0], overall_name(overall));
    if (overall_basis_name(overall))
        json_string(json, keys[1], overall_basis_name(overall));
    overall_add_reason(&reason, overall, before, after);
    json_string(json, keys[2], text_string(&reason));
    text_free(&reason);
}

static void write_version(struct json *json, const struct comparison *comparison,
                          const struct lineage *lineage, size_t revision)
{
    const struct version *version = &lineage->versions[revision];
    const struct variant *variant = version->variant;

    json_string(json, "name", variant->kernel->name);
    json_string(json, "mangled_name", variant->kernel->mangled_name);
    json_string(json, "arch", variant->arch);
    if (revision > 0 && lineage->versions[0].variant)
        json_string(json, "pairing", pairing_name(version->pairing));
    if (revision > 0) {
        write_overall(json, (const char *[]){"overall", "overall_basis", "overall_reason"},
                      version->overall, lineage->versions, version);
        write_overall(json, (const char *[]){"step", "step_basis", "step_reason"}, version->step,
                      version - 1, version);
    }
    if (variant->launches) {
        const struct floor *floor = &variant->launches->floor;

        if (floor_is_known(floor))
            json_string(json, "limiter", floor_resource_name(floor, floor->busiest));
        write_shape(json, "grid", variant->launches->grid);
        write_shape(json, "block", variant->launches->block);
        json_number(json, "launches", (double)variant->launches->count);
    }
    if (version->launch_time.runs) {
        json_string(json, "timed_by", time_kind_name(version->time_kind));
        json_integer(json, "timed_runs", (int64_t)version->launch_time.runs);
    }
    json_object(json, "metrics");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct change change = comparison_change(comparison, lineage, revision, metric);

        if (says_something(change.figure))
            write_change(json, metric, change);
    }
    json_end_object(json);
}

static void write_lineage(struct json *json, const struct comparison *comparison,
                          const struct lineage *lineage)
{
    json_object(json, NULL);
    json_string(json, "name", lineage->latest->kernel->name);
    json_bool(json, "changed", lineage->changed);
    json_array(json, "versions");
    for (size_t i = 0; i < comparison->revision_count; i++) {
        json_object(json, NULL);
        json_string(json, "status", lineage_status(lineage, i));
        if (lineage->versions[i].variant)
            write_version(json, comparison, lineage, i);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_rule(struct json *json, const struct sheet *sheet, const struct rule *rule)
{
    json_object(json, NULL);
    json_string(json, "rule", rule->text);
    json_string(json, "outcome", outcome_name(gate_rule_outcome(sheet->gate, rule)));
    json_array(json, "failures");
    array_each (failure, &sheet->gate->failures) {
        if (failure->rule != rule)
            continue;
        json_line_object(json, NULL);
        json_string(json, "outcome", outcome_name(failure->outcome));
        json_integer(json, "revision", (int64_t)failure->revision);
        if (failure->lineage) {
            json_integer(json, "kernel", failure->lineage - sheet->comparison->lineages.items);
            json_string(json, "name", failure->lineage->latest->kernel->name);
        }
        if (failure->reason)
            json_string(json, "reason", failure->reason);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void sheet_write_json(struct output *out, const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    struct json json = {out};

    json_object(&json, NULL);
    json_integer(&json, "format_version", JSON_FORMAT_VERSION);
    json_array(&json, "revisions");
    for (size_t i = 0; i < comparison->revision_count; i++)
        write_revision(&json, &comparison->revisions[i]);
    json_end_array(&json);
    json_array(&json, "kernels");
    for (size_t i = 0; i < comparison->lineages.count && !out->failure; i++)
        write_lineage(&json, comparison, &comparison->lineages.items[i]);
    json_end_array(&json);
    json_array(&json, "rules");
    for (size_t i = 0; i < sheet->gate->rule_count; i++)
        write_rule(&json, sheet, &sheet->gate->rules[i]);
    json_end_array(&json);
    json_end_object(&json);
}

static void write_csv_subject(struct csv *csv, const struct comparison *comparison,
                              const struct lineage *lineage, size_t revision)
{
    const struct variant *variant = lineage->versions[revision].variant;
    const struct launches *launches = variant ? variant->launches : NULL;

    csv_number(csv, lineage - comparison->lineages.items);
    csv_text(csv, (variant ? variant : lineage->latest)->kernel->name);
    csv_text(csv, (variant ? variant : lineage->latest)->arch);
    csv_text(csv, launches ? units_shape(launches->grid).text : NULL);
    csv_text(csv, launches ? units_shape(launches->block).text : NULL);
    csv_text(csv, comparison->revisions[revision].name);
    csv_text(csv, lineage_status(lineage, revision));
}

static void write_csv_change(struct csv *csv, enum metric metric, struct change change)
{
    csv_text(csv, metric < METRIC_COUNT ? metric_table[metric].key : NULL);
    csv_number(csv, figure_known(change.figure) ? change.figure.value : NAN);
    csv_text(csv, source_name(change.figure.source));
    csv_text(csv, bound_name(change.figure.bound));
    csv_text(csv, cause_table[change.figure.cause].id);
    csv_text(csv, verdict_name(change.verdict, metric));
    csv_number(csv, isfinite(change.fraction) ? change.fraction : NAN);
    csv_number(csv, change.low);
    csv_number(csv, change.high);
    csv_text(csv, change.obstacle);
    csv_end_row(csv);
}

/* A revision that lacks the kernel gets one row, with no metric. */
static void write_csv_version(struct csv *csv, const struct comparison *comparison,
                              const struct lineage *lineage, size_t revision)
{
    if (!lineage->versions[revision].variant) {
        write_csv_subject(csv, comparison, lineage, revision);
        write_csv_change(csv, METRIC_COUNT, (struct change){.fraction = NAN, NAN, NAN});
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct change change = comparison_change(comparison, lineage, revision, metric);

        if (!says_something(change.figure))
            continue;
        write_csv_subject(csv, comparison, lineage, revision);
        write_csv_change(csv, metric, change);
    }
}

void sheet_write_csv(struct output *out, const struct sheet *sheet)
{
    static const char *const headings[] = {
        "kernel",  "name",   "arch",       "grid",        "block",  "revision",
        "status",  "metric", "value",      "source",      "bound",  "cause",
        "verdict", "change", "change_low", "change_high", "reason",
    };
    const struct comparison *comparison = sheet->comparison;
    struct csv csv = {out};

    for (size_t i = 0; i < COUNT_OF(headings); i++)
        csv_text(&csv, headings[i]);
    csv_end_row(&csv);
    array_each (lineage, &comparison->lineages)
        for (size_t i = 0; i < comparison->revision_count && !out->failure; i++)
            write_csv_version(&csv, comparison, lineage, i);
}
