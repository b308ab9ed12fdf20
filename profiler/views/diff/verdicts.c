#include "profiler/views/diff/verdicts.h"

#include <stdio.h>

#include "base/map.h"

const char *overall_name(struct overall overall)
{
    return verdict_name(overall.verdict, METRIC_FLOOR_NS);
}

const char *overall_basis_name(struct overall overall)
{
    if (overall.basis == BASIS_NONE)
        return NULL;
    return overall.basis == BASIS_FLOOR ? "floor" : "time";
}

static void add_floor(struct text *text, const char *lead, const struct version *version)
{
    const struct floor *floor = &version->variant->launches->floor;

    text_printf(text, "%s " MARK_SIMULATED "%s (%s)", lead, units_duration(floor_ns(floor)).text,
                floor_resource_name(floor, floor->busiest));
}

/* A verdict is about one launch, which may have come to do less of the job. */
static void add_launches(struct text *text, const struct launches *before,
                         const struct launches *after)
{
    if (launches_per_run(before) != launches_per_run(after))
        text_printf(text, "; %s launch%s a run, was %s", units_number(launches_per_run(after)).text,
                    launches_per_run(after) == 1 ? "" : "es",
                    units_number(launches_per_run(before)).text);
}

void overall_add_reason(struct text *text, struct overall overall, const struct version *before,
                        const struct version *after)
{
    if (overall.basis == BASIS_NONE) {
        text_add(text, overall.obstacle ?: "there are no times and no floors to compare");
        return;
    }
    if (overall.basis == BASIS_FLOOR) {
        add_floor(text, "at least", after);
        add_floor(text, ", was", before);
    } else {
        text_printf(text, "took %s, was %s", units_duration(after->launch_time.median_ns).text,
                    units_duration(before->launch_time.median_ns).text);
    }
    if (overall.obstacle)
        text_printf(text, ", but %s", overall.obstacle);
    else if (overall.basis == BASIS_FEW_RUNS)
        text_printf(text, ", in under %d runs", SHIFT_LEAST_RUNS);
    if (overall.verdict == VERDICT_UNCLEAR && overall.basis != BASIS_TIME && !overall.obstacle)
        text_printf(text, ": within %.0f%%", 100 * OVERALL_MARGIN);
    add_launches(text, before->variant->launches, after->variant->launches);
}

static struct cell overall_cell(struct overall overall)
{
    struct cell cell = {.style = verdict_style(overall.verdict)};

    snprintf(cell.text, sizeof cell.text, "%s", overall_name(overall) ?: "");
    return cell;
}

static bool says_something(struct overall overall)
{
    return overall.basis != BASIS_NONE || overall.obstacle;
}

static size_t write_lineage(const struct comparison *comparison, const struct lineage *lineage,
                            const char *name, const char *shape, struct output *out,
                            verdict_writer *write)
{
    struct text reason = {0};
    size_t lines = 0;

    for (size_t i = 1; i < comparison->revision_count; i++) {
        const struct version *version = &lineage->versions[i];

        text_clear(&reason);
        if (says_something(version->overall))
            overall_add_reason(&reason, version->overall, lineage->versions, version);
        else if (says_something(version->step))
            overall_add_reason(&reason, version->step, version - 1, version);
        else
            continue;
        write(out, &(struct verdict_line){lines ? "" : name, shape, comparison->revisions[i].name,
                                          overall_cell(version->overall),
                                          overall_cell(version->step), text_string(&reason)});
        lines++;
    }
    text_free(&reason);
    return lines;
}

size_t sheet_verdicts(const struct sheet *sheet, struct output *out, verdict_writer *write)
{
    const struct comparison *comparison = sheet->comparison;
    struct map holders = {0};
    size_t count = 0, lines = 0;

    for (size_t i = 0; i < comparison->lineages.count; i++) {
        struct map_entry *known = map_insert_string(&holders, sheet->names[i]);

        if (known)
            known->number++;
    }
    for (size_t i = 0; i < comparison->lineages.count; i++) {
        const struct lineage *lineage = &comparison->lineages.items[i];
        const struct map_entry *known = map_find_string(&holders, sheet->names[i]);

        if (!sheet_has_table(sheet, lineage) || count++ >= sheet->top)
            continue;

        struct cell shape =
            known && known->number > 1 ? cell_shape(lineage->latest) : (struct cell){0};

        lines += write_lineage(comparison, lineage, sheet->names[i], shape.text, out, write);
    }
    map_free(&holders);
    return lines;
}
