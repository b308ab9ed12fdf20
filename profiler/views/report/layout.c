#include "profiler/views/report/layout.h"

#include <stdio.h>

#include "analysis/binary/names.h"

#define LEAST_NAME_BYTES 16
#define HASH_DIGITS 8

enum condition {
    IF_ANY_FIGURE,
    IF_LAUNCHED, /* even with every figure missing, since it is one of the three questions */
    IF_SHAPES_DIFFER,
    IF_UNTIMED,
    IF_RANKED,
};

static const struct candidate {
    struct kernel_column column;
    enum condition condition;
} candidates[LAYOUT_MOST_COLUMNS] = {
    {{{"grid, block", .drop_order = 1}, cell_shape}, IF_SHAPES_DIFFER},
    {{{"launches", .right = true, .drop_order = 3}, cell_launches}},
    {{{"median", .right = true, .drop_order = 2}, cell_median}},
    {{{"time", .right = true}, cell_time_share}},
    {{{"slowest rank", .drop_order = 4}, cell_slowest_rank}, IF_RANKED},
    {{{"regs", .right = true, .drop_order = 6}, cell_registers}},
    {{{"occupancy", .right = true, .drop_order = 7}, cell_occupancy}, IF_UNTIMED},
    {{{"spills"}, cell_spills}, IF_LAUNCHED},
    {{{"bank conflicts"}, cell_conflicts}, IF_LAUNCHED},
    {{{"DRAM"}, cell_dram}, IF_LAUNCHED},
    {{{"peak", .right = true, .drop_order = 5}, cell_peak}},
    {{{"busiest", .drop_order = 2}, cell_busiest}},
};

static const char *version_of(const struct variant *variant, const struct variant *twin,
                              struct arena *arena)
{
    const char *module = variant->kernel->module, *twin_module = twin->kernel->module;

    if (!string_equal(variant->arch, twin->arch))
        return variant->arch;
    if (!string_equal(variant_device_name(variant), variant_device_name(twin)))
        return variant_device_name(variant);
    if (variant->kernel == twin->kernel)
        return NULL;
    if (module && twin_module && !string_equal(path_name(module), path_name(twin_module)))
        return path_name(module);
    return arena_strndup(arena, code_hash_text(variant->kernel->code_hash).text, HASH_DIGITS);
}

/* Compares each row with the first of its name. Returns whether any two differ in shape. */
static bool tell_apart(const struct view *view, const char **versions, struct arena *arena)
{
    const struct variant *variants = view->summary->variants.items;
    struct map first_rows = {0};
    bool shapes_differ = false;

    for (size_t i = 0; i < view->shown; i++) {
        struct map_entry *known = map_insert_string(&first_rows, variants[i].kernel->name);

        if (known && known->number == 0)
            known->number = i + 1;

        size_t first = known ? known->number - 1 : i;
        shapes_differ |=
            !string_equal(cell_shape(&variants[i]).text, cell_shape(&variants[first]).text);
        versions[i] = version_of(&variants[i], &variants[first], arena);
        if (!versions[first])
            versions[first] = version_of(&variants[first], &variants[i], arena);
    }
    /* Further shapes of a first row's kernel are of its version. */
    for (size_t i = 0; i < view->shown; i++) {
        struct map_entry *known = map_find_string(&first_rows, variants[i].kernel->name);

        if (known && !versions[i])
            versions[i] = versions[known->number - 1];
    }
    map_free(&first_rows);
    return shapes_differ;
}

static bool applies(const struct candidate *candidate, const struct view *view, bool shapes_differ)
{
    const struct summary *summary = view->summary;
    const bool allowed[] = {
        [IF_ANY_FIGURE] = true,
        [IF_LAUNCHED] = true,
        [IF_SHAPES_DIFFER] = shapes_differ,
        [IF_UNTIMED] = summary->total_ns == 0,
        [IF_RANKED] = summary->ranks.count > 1,
    };

    if (candidate->condition == IF_LAUNCHED && summary->launches > 0)
        return true;
    for (size_t i = 0; allowed[candidate->condition] && i < view->shown; i++)
        if (!candidate->column.cell(&summary->variants.items[i]).missing)
            return true;
    return false;
}

static void write_legend(struct layout *layout, const struct view *view)
{
    bool missing = false, under_counters = false, simulated = false;
    char legend[sizeof layout->legend];

    for (size_t i = 0; i < view->shown; i++) {
        for (size_t column = 0; column < layout->columns.count; column++) {
            struct cell cell =
                layout->columns.items[column].cell(&view->summary->variants.items[i]);

            missing |= string_equal(cell.text, MARK_MISSING);
            under_counters |= string_starts(cell.text, MARK_UNDER_COUNTERS);
            simulated |= strstr(cell.text, MARK_SIMULATED) != NULL;
        }
    }
    snprintf(legend, sizeof legend, "%s%s%s", missing ? ", " MARK_MISSING " missing" : "",
             under_counters ? ", " MARK_UNDER_COUNTERS " timed under counters" : "",
             simulated ? ", " MARK_SIMULATED " simulated" : "");
    snprintf(layout->legend, sizeof layout->legend, "%s", legend + strspn(legend, ", "));
}

bool layout_choose(struct layout *layout, const struct view *view, struct arena *arena)
{
    *layout = (struct layout){.versions = arena_new(arena, const char *, view->shown + 1)};
    if (!layout->versions)
        return false;

    bool shapes_differ = tell_apart(view, layout->versions, arena);
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct kernel_column column = candidates[i].column;

        if (column.cell == cell_dram && view->summary->total_ns == 0)
            column.format.heading = "DRAM per launch";
        if (applies(&candidates[i], view, shapes_differ))
            layout->columns.items[layout->columns.count++] = column;
    }
    write_legend(layout, view);
    return true;
}

const char **layout_names(const struct view *view, size_t width, struct arena *arena)
{
    const char **names = arena_new(arena, const char *, view->shown + 1);

    for (size_t i = 0; names && i < view->shown; i++)
        names[i] = view->summary->variants.items[i].kernel->name;
    return names ? names_shorten(arena, names, view->shown, MAX(width, LEAST_NAME_BYTES)) : NULL;
}

void layout_remainder(struct text *text, const struct view *view)
{
    const struct summary *summary = view->summary;
    size_t hidden = summary->variants.count - view->shown;
    double total_ns = 0;

    if (hidden == 0)
        return;
    for (size_t i = view->shown; i < summary->variants.count; i++)
        total_ns += variant_total_ns(&summary->variants.items[i]);
    text_printf(text, "and %s more %s%s", units_count((double)hidden).text,
                view->by_range ? "row" : "launch shape", units_plural(hidden));
    if (total_ns > 0)
        text_printf(text, ", with %s of the time",
                    units_percent(100 * total_ns / summary->total_ns).text);
    text_printf(text, " (`%s--all` lists them)", view->brief ? "warpstat report " : "");
}
