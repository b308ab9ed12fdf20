/* What a reader must know to trust a table: how kernels were paired, and what was not compared. */
#include <stdarg.h>

#include "analysis/profile/compare/steps.h"
#include "base/map.h"
#include "profiler/views/diff/sheet.h"

struct speaker {
    const struct comparison *comparison;
    struct output *out;
    void (*say)(struct output *out, const char *remark);
    struct map said;
    struct arena arena;
};

/* Says each thing once. */
static void PRINTF_LIKE(2, 3) remark(struct speaker *speaker, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *text = arena_vprintf(&speaker->arena, format, arguments);
    struct map_entry *known = text ? map_insert_string(&speaker->said, text) : NULL;

    va_end(arguments);
    if (known && known->number++ == 0)
        speaker->say(speaker->out, text);
}

static void remark_on_identity(struct speaker *speaker, const struct lineage *lineage,
                               size_t revision)
{
    const char *name = speaker->comparison->revisions[revision].name;
    const struct variant *variant = lineage->versions[revision].variant;
    const struct variant *latest = lineage->latest;
    struct text setting = {0};

    if (!variant) {
        remark(speaker, "%s lacks this kernel", name);
        return;
    }
    if (!string_equal(variant->kernel->name, latest->kernel->name))
        remark(speaker, "in %s it was %s", name, variant->kernel->name);
    if (!variants_share_shape(variant, latest) || !string_equal(variant->arch, latest->arch)) {
        sheet_add_setting(&setting, variant);
        remark(speaker, "in %s it had %s", name, text_string(&setting));
    }
    text_free(&setting);
}

static void remark_on_figures(struct speaker *speaker, const struct sheet *sheet,
                              const struct lineage *lineage, size_t revision)
{
    const struct comparison *comparison = speaker->comparison;
    const char *name = comparison->revisions[revision].name;
    const struct version *version = &lineage->versions[revision];
    enum metric rows[METRIC_COUNT];
    size_t row_count = sheet_rows(sheet, lineage, rows);

    for (size_t i = 0; i < row_count; i++) {
        struct change change = comparison_change(comparison, lineage, revision, rows[i]);
        enum cause cause = change.figure.cause;

        if (change.obstacle)
            remark(speaker, "%s is not comparable with %s: %s", name, comparison->revisions[0].name,
                   change.obstacle);
        if (!figure_known(change.figure) && cause)
            remark(speaker, "%s lacks figures: %s", name, cause_table[cause].explanation);
    }
    if (version->launch_time.runs && version->time_kind != TIME_WARM)
        remark(speaker, "%s is timed by %s", name, time_kind_name(version->time_kind));
}

static void remark_on_marks(struct speaker *speaker, const struct sheet *sheet,
                            const struct lineage *lineage, size_t revision)
{
    enum metric rows[METRIC_COUNT];
    size_t row_count = sheet_rows(sheet, lineage, rows);

    for (size_t i = 0; i < row_count; i++) {
        struct figure figure =
            comparison_change(speaker->comparison, lineage, revision, rows[i]).figure;

        if (figure.source == SOURCE_SIMULATED)
            remark(speaker, "Figures marked " MARK_SIMULATED " are simulated.");
        if (figure.bound != BOUND_AT_MOST && figure.bound != BOUND_AT_LEAST)
            continue;
        if (figure.cause)
            remark(speaker, "Figures marked <= or >= are bounds. %s",
                   cause_table[figure.cause].explanation);
        else if (figure.source == SOURCE_MEASURED)
            remark(speaker,
                   "Conflicts marked <= are from a counter that includes lost arbitration.");
    }
}

static void remark_on_comparison(struct speaker *speaker, const struct sheet *sheet)
{
    const struct comparison *comparison = speaker->comparison;
    size_t tables = 0;

    array_each (lineage, &comparison->lineages) {
        if (!sheet_has_table(sheet, lineage) || tables++ >= sheet->top)
            continue;
        for (size_t i = 0; i < comparison->revision_count; i++) {
            if (comparison_change(comparison, lineage, i, METRIC_DURATION_NS).verdict ==
                VERDICT_TOO_FEW_RUNS)
                remark(speaker,
                       "Launches of one run are not independent, so a verdict on time "
                       "takes at least 3 runs of each revision: `warpstat run --repeat 5`.");
            remark_on_marks(speaker, sheet, lineage, i);
        }
    }
    if (tables > sheet->top)
        remark(speaker, "--all shows %s more table%s.", units_count(tables - sheet->top).text,
               units_plural(tables - sheet->top));
    for (size_t i = 0; i < comparison->revision_count; i++) {
        const struct revision *revision = &comparison->revisions[i];

        if (revision->broken)
            remark(speaker, "%s: %s", revision->name, revision->broken);
        if (revision->unlike_baseline)
            remark(speaker, "%s: %s", revision->name, revision->unlike_baseline);
        array_each (note, &revision->summary.notes)
            if (!revision->summary.variants.count)
                remark(speaker, "%s: %s%s%s", revision->name, note->diagnosis.explanation,
                       note->detail ? " " : "", note->detail ? note->detail : "");
    }
}

void sheet_remarks(const struct sheet *sheet, const struct lineage *lineage, struct output *out,
                   void (*say)(struct output *out, const char *remark))
{
    struct speaker speaker = {sheet->comparison, out, say};

    if (!lineage)
        remark_on_comparison(&speaker, sheet);
    for (size_t i = 0; lineage && i < sheet->comparison->revision_count; i++) {
        remark_on_identity(&speaker, lineage, i);
        remark_on_figures(&speaker, sheet, lineage, i);
    }
    map_free(&speaker.said);
    arena_free(&speaker.arena);
}
