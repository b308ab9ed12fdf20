#include "profiler/views/diff/sheet.h"

#include <math.h>
#include <stdio.h>

#include "analysis/binary/names.h"

#define NAME_WIDTH 60
#define FAILURES_SHOWN 10

/* Shown whenever they are known, in this order; the others follow where they have changed. */
static const enum metric leading[] = {
    METRIC_DURATION_NS,           METRIC_FLOOR_NS,         METRIC_REGISTERS,
    METRIC_SPILL_STORE_BYTES,     METRIC_SHARED_CONFLICTS, METRIC_DRAM_READ_BYTES,
    METRIC_DRAM_BYTES_PER_SECOND,
};

/* They qualify or add up other figures, and would only repeat those figures' changes. */
static const bool supporting[METRIC_COUNT] = {
    [METRIC_SHARED_WAVEFRONTS] = true,
    [METRIC_DRAM_BYTES_LOW] = true,
    [METRIC_DRAM_BYTES_HIGH] = true,
    [METRIC_OCCUPANCY_BLOCK_THREADS] = true,
    [METRIC_FP32_INSTRUCTIONS] = true,
    [METRIC_FP64_INSTRUCTIONS] = true,
    [METRIC_INTEGER_MULTIPLY_INSTRUCTIONS] = true,
    [METRIC_LOGIC_INSTRUCTIONS] = true,
    [METRIC_SPECIAL_INSTRUCTIONS] = true,
    [METRIC_TENSOR_FP32_FMAS] = true,
    [METRIC_L2_READ_SECTORS] = true,
    [METRIC_L2_WRITE_SECTORS] = true,
};

bool sheet_name_kernels(struct sheet *sheet, struct arena *arena)
{
    size_t count = sheet->comparison->lineages.count;
    const char **names = arena_new(arena, const char *, count + 1);

    for (size_t i = 0; names && i < count; i++)
        names[i] = sheet->comparison->lineages.items[i].latest->kernel->name;
    sheet->names = names ? names_shorten(arena, names, count, NAME_WIDTH) : NULL;
    return sheet->names != NULL;
}

static size_t count_versions(const struct comparison *comparison, const struct lineage *lineage)
{
    size_t count = 0;

    for (size_t i = 0; i < comparison->revision_count; i++)
        count += lineage->versions[i].variant != NULL;
    return count;
}

/* A timed kernel is worth a table even unchanged: "no clear change" is an answer. */
bool sheet_has_table(const struct sheet *sheet, const struct lineage *lineage)
{
    return sheet->all || (count_versions(sheet->comparison, lineage) > 1 &&
                          (lineage->changed || lineage->versions[0].launch_time.runs));
}

static bool has_row(const struct sheet *sheet, const struct lineage *lineage, enum metric metric,
                    bool always)
{
    const struct comparison *comparison = sheet->comparison;
    struct figure first = {0};
    bool any_known = false;
    bool differs = false;
    bool seen = false;

    for (size_t i = 0; i < comparison->revision_count; i++) {
        const struct variant *variant = lineage->versions[i].variant;
        struct change change = comparison_change(comparison, lineage, i, metric);

        if (!variant)
            continue;
        if (!seen)
            first = change.figure;
        seen = true;
        any_known |= figure_known(change.figure);
        if (change_is_noise(change, comparison->least_effect))
            continue;
        if (figure_known(first) && figure_known(change.figure))
            differs |= change.figure.value != first.value;
        differs |= lineage_lost_or_gained(lineage, i, metric);
    }
    return any_known && (always || sheet->all || (differs && !supporting[metric]));
}

size_t sheet_rows(const struct sheet *sheet, const struct lineage *lineage,
                  enum metric rows[METRIC_COUNT])
{
    bool is_leading[METRIC_COUNT] = {0};
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(leading); i++) {
        is_leading[leading[i]] = true;
        if (has_row(sheet, lineage, leading[i], true))
            rows[count++] = leading[i];
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!is_leading[metric] && has_row(sheet, lineage, metric, false))
            rows[count++] = metric;
    return count;
}

/* A spill that grew from 1,304 to 1,312 bytes must not read as 1.27 KiB twice. */
struct cell sheet_value_cell(enum metric metric, struct figure figure)
{
    struct cell cell = cell_figure(metric, figure);

    if (figure.source == SOURCE_COMPILED && figure.bound == BOUND_EXACT &&
        metric_table[metric].unit == UNIT_BYTES)
        snprintf(cell.text, sizeof cell.text, "%s B", units_count(figure.value).text);
    return cell;
}

static struct units fraction_text(double fraction)
{
    struct units result = {""};
    double percent = 100 * fraction;
    /* Never round a change to none, nor a remainder to nothing. */
    bool needs_decimal = fabs(percent) < 10 || (percent < -99 && percent > -100);

    if (fraction >= 1)
        snprintf(result.text, sizeof result.text, "%.30sx", units_number(1 + fraction).text);
    else if (fraction != 0 && fabs(percent) < 0.05)
        snprintf(result.text, sizeof result.text, "%c<0.1%%", fraction < 0 ? '-' : '+');
    else
        snprintf(result.text, sizeof result.text, "%+.*f%%", needs_decimal,
                 fraction > -1 ? MAX(percent, -99.9) : percent);
    return result;
}

enum style verdict_style(enum verdict verdict)
{
    static const enum style styles[] = {
        [VERDICT_BETTER] = STYLE_GOOD,          [VERDICT_WORSE] = STYLE_BAD,
        [VERDICT_UNCLEAR] = STYLE_DIM,          [VERDICT_TOO_FEW_RUNS] = STYLE_DIM,
        [VERDICT_INCOMPARABLE] = STYLE_WARNING,
    };

    return styles[verdict];
}

/* A ratio of floors would read as a speed-up, which they cannot predict. */
struct cell sheet_change_cell(const struct sheet *sheet, enum metric metric, struct change change)
{
    struct cell cell = {.style = verdict_style(change.verdict)};
    struct text text = {0};

    if (change.verdict == VERDICT_NONE || change.verdict == VERDICT_SAME)
        return cell;
    if (isfinite(change.fraction) && metric != METRIC_FLOOR_NS &&
        (change.fraction != 0 || metric_is_timed(metric)))
        text_add(&text, fraction_text(change.fraction).text);
    if (change.verdict != VERDICT_DIFFERENT || !text.length)
        text_printf(&text, "%s%s", text.length ? " " : "", verdict_name(change.verdict, metric));
    if (!isnan(change.low) && sheet->comparison->revision_count == 2)
        text_printf(&text, " (%s to %s)", fraction_text(change.low).text,
                    fraction_text(change.high).text);
    snprintf(cell.text, sizeof cell.text, "%s", text_string(&text));
    text_free(&text);
    return cell;
}

const char *sheet_outcome_text(enum outcome outcome)
{
    return outcome == OUTCOME_UNJUDGED ? "cannot be judged" : outcome_name(outcome);
}

static void add_count(struct text *text, size_t count, const char *what)
{
    if (count)
        text_printf(text, "%s%s %s", text->length ? ", " : "", units_count(count).text, what);
}

/* A kernel that shows no change in a broken run may have changed in the part that is missing. */
static bool has_troubled_run(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->revision_count; i++)
        if (!comparison->revisions[i].is_binary && revision_trouble(&comparison->revisions[i]))
            return true;
    return false;
}

void sheet_add_headline(struct text *text, const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    size_t changed = 0, unchanged = 0, added = 0, vanished = 0;
    struct text counts = {0};

    array_each (lineage, &comparison->lineages) {
        if (!lineage->versions[0].variant)
            added++;
        else if (!lineage->versions[comparison->revision_count - 1].variant)
            vanished++;
        else if (lineage->changed)
            changed++;
        else
            unchanged++;
    }
    add_count(&counts, changed, "changed");
    add_count(&counts, unchanged, has_troubled_run(comparison) ? "inconclusive" : "unchanged");
    add_count(&counts, added, "added");
    add_count(&counts, vanished, "vanished");
    text_printf(text, "%s kernel%s%s%s", units_count(comparison->lineages.count).text,
                units_plural(comparison->lineages.count), counts.length ? ": " : "",
                text_string(&counts));
    text_free(&counts);
}

void sheet_add_origin(struct text *text, const struct revision *revision)
{
    const struct profile *profile = &revision->summary.profile;
    const struct run_record *run = profile->runs.count ? profile->runs.items : NULL;

    if (!string_equal(revision->name, revision->path))
        text_printf(text, "%s, ", revision->path);
    if (revision->is_binary)
        text_add(text, "compiled figures");
    else
        text_printf(text, "%zu run%s", profile->runs.count, units_plural(profile->runs.count));
    if (profile->devices.count && profile->devices.items[0].record.name)
        text_printf(text, " on %s", profile->devices.items[0].record.name);
    if (run && run->revision && strncmp(revision->name, run->revision, 7) != 0)
        text_printf(text, ", at %.12s%s", run->revision, run->dirty > 0 ? " with changes" : "");
    if (!revision->is_binary && revision_trouble(revision))
        text_add(text, revision->broken ? ", broken" : ", unlike the baseline");
}

void sheet_add_setting(struct text *text, const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    text_add(text, variant->arch ? variant->arch : "unknown architecture");
    if (launches)
        text_printf(text, ", grid %s, block %s", units_shape(launches->grid).text,
                    units_shape(launches->block).text);
    if (launches && launches->dynamic_shared_bytes)
        text_printf(text, ", %s dynamic shared", units_bytes(launches->dynamic_shared_bytes).text);
}

static void add_failure(struct text *text, const struct sheet *sheet,
                        const struct judgement *failure)
{
    const struct comparison *comparison = sheet->comparison;
    const struct lineage *lineage = failure->lineage;
    enum metric metric = failure->rule->metric;
    bool is_outranked = gate_rule_outcome(sheet->gate, failure->rule) != failure->outcome;

    if (lineage) {
        const struct variant *variant = lineage->versions[failure->revision].variant;

        sheet_add_setting(text, variant ? variant : lineage->latest);
        text_add(text, ", ");
    }
    text_printf(text, "in %s: ", comparison->revisions[failure->revision].name);
    if (failure->reason || !lineage) {
        text_add(text, is_outranked ? "cannot be judged: " : "");
        if (failure->concerns_baseline)
            text_printf(text, "%s lacks the figure: ", comparison->revisions[0].name);
        text_add(text, failure->reason);
        return;
    }
    if (figure_known(failure->after))
        text_add(text, sheet_value_cell(metric, failure->after).text);
    else
        text_add(text, "not launched");
    if (failure->includes_callees)
        text_add(text, " with its callees'");
    if (figure_known(failure->before))
        text_printf(text, ", was %s", sheet_value_cell(metric, failure->before).text);
}

static const char *name_of(const struct sheet *sheet, const struct lineage *lineage)
{
    return lineage ? sheet->names[lineage - sheet->comparison->lineages.items] : NULL;
}

void sheet_failures(const struct sheet *sheet, const struct rule *rule, struct output *out,
                    sheet_item_writer say)
{
    size_t room = sheet->all ? SIZE_MAX : FAILURES_SHOWN;
    struct text text = {0};
    size_t count = 0;

    array_each (failure, &sheet->gate->failures) {
        if (failure->rule != rule || count++ >= room)
            continue;
        add_failure(&text, sheet, failure);
        say(out, name_of(sheet, failure->lineage), text_string(&text));
        text_clear(&text);
    }
    if (count > room) {
        text_printf(&text, "and %s more", units_count(count - room).text);
        say(out, NULL, text_string(&text));
    }
    text_free(&text);
}

void sheet_tables(const struct sheet *sheet, struct output *out,
                  void (*write)(struct output *out, const struct sheet *sheet,
                                const struct lineage *lineage, const char *name))
{
    size_t count = 0;

    array_each (lineage, &sheet->comparison->lineages)
        if (sheet_has_table(sheet, lineage) && count++ < sheet->top)
            write(out, sheet, lineage, name_of(sheet, lineage));
}

void sheet_unpaired(const struct sheet *sheet, struct output *out, const char *heading,
                    sheet_item_writer say)
{
    const struct comparison *comparison = sheet->comparison;
    struct text fate = {0};
    size_t count = 0;

    for (size_t i = 0; i < comparison->lineages.count; i++) {
        const struct lineage *lineage = &comparison->lineages.items[i];
        size_t only = 0;

        if (count_versions(comparison, lineage) > 1 || count++ >= sheet->top)
            continue;
        while (!lineage->versions[only].variant)
            only++;
        text_clear(&fate);
        if (only == 0)
            text_add(&fate, "vanished (");
        else
            text_printf(&fate, "added in %s (", comparison->revisions[only].name);
        sheet_add_setting(&fate, lineage->latest);
        text_add(&fate, ")");
        output_add(out, count == 1 ? heading : "");
        say(out, sheet->names[i], text_string(&fate));
    }
    if (count > sheet->top) {
        text_clear(&fate);
        text_printf(&fate, "and %s more added or vanished", units_count(count - sheet->top).text);
        say(out, NULL, text_string(&fate));
    }
    text_free(&fate);
}
