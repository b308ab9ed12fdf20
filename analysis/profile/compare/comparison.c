#include "analysis/profile/compare/steps.h"
#include "analysis/profile/load.h"
#include "base/file.h"

#define SHORT_REVISION_LENGTH 12

static bool load_binary(struct revision *revision, const struct comparison_options *options,
                        struct error *err)
{
    const struct inventory_options selection = {
        .kernel = options->kernel,
        .arch = options->arch,
        .threads = options->threads,
    };
    const struct inventory *inventory = &revision->inventory;

    revision->is_binary = true;
    if (!inventory_take(&revision->inventory, &revision->path, 1, &selection, err))
        return false;
    if (!inventory->has_device_code && inventory->problems.count)
        return error_set(err, "%s", inventory->problems.items[0].message);
    if (!inventory->has_device_code)
        return error_set(err, "%s is not a profile, and holds no CUDA device code", revision->path);
    return summary_from_inventory(&revision->summary, inventory) || error_no_memory(err);
}

static bool load_revision(struct revision *revision, const struct comparison_options *options,
                          struct error *err)
{
    if (!store_recognizes(revision->path))
        return load_binary(revision, options, err);
    return summary_load(&revision->summary, &revision->path, 1,
                        &(struct summary_options){.kernel = options->kernel}, err);
}

typedef const char *(*naming)(struct arena *arena, const struct revision *revision, size_t index);

static const struct run_record *first_run(const struct revision *revision)
{
    return revision->summary.profile.runs.count ? revision->summary.profile.runs.items : NULL;
}

static const char *by_label(struct arena *arena, const struct revision *revision, size_t index)
{
    const struct run_record *run = first_run(revision);

    (void)arena, (void)index;
    return run && run->label && *run->label ? run->label : NULL;
}

static const char *by_commit(struct arena *arena, const struct revision *revision, size_t index)
{
    const struct run_record *run = first_run(revision);

    (void)index;
    if (!run || !run->revision)
        return NULL;
    return arena_printf(arena, "%.*s%s", SHORT_REVISION_LENGTH, run->revision,
                        run->dirty > 0 ? "-dirty" : "");
}

static const char *by_file(struct arena *arena, const struct revision *revision, size_t index)
{
    (void)arena, (void)index;
    return *path_name(revision->path) ? path_name(revision->path) : NULL;
}

static const char *by_path(struct arena *arena, const struct revision *revision, size_t index)
{
    (void)arena, (void)index;
    return revision->path;
}

static const char *by_position(struct arena *arena, const struct revision *revision, size_t index)
{
    return arena_printf(arena, "%s #%zu", revision->path, index + 1);
}

/* Each revision takes the first kind of name that it has and that no other revision shares. */
static bool name_revisions(struct comparison *comparison)
{
    static const naming namings[] = {by_label, by_commit, by_file, by_path, by_position};
    struct revision *revisions = comparison->revisions;
    size_t count = comparison->revision_count;
    const char **names = arena_new(&comparison->arena, const char *, count);

    for (size_t kind = 0; names && kind < COUNT_OF(namings); kind++) {
        for (size_t i = 0; i < count; i++)
            names[i] = revisions[i].name ? revisions[i].name
                                         : namings[kind](&comparison->arena, &revisions[i], i);
        for (size_t i = 0; i < count; i++) {
            size_t holders = 0;

            for (size_t j = 0; j < count; j++)
                holders += string_equal(names[i], names[j]);
            if (holders == 1 || kind + 1 == COUNT_OF(namings))
                revisions[i].name = names[i];
        }
    }
    return !comparison->arena.failed;
}

static bool order_lineages(struct comparison *comparison)
{
    __typeof__(comparison->lineages) ordered = {0};

    if (!array_reserve(&ordered, comparison->lineages.count))
        return false;
    for (int changed = 1; changed >= 0; changed--)
        array_each (lineage, &comparison->lineages)
            if (lineage->changed == changed)
                ordered.items[ordered.count++] = *lineage;
    array_free(&comparison->lineages);
    comparison->lineages = ordered;
    return true;
}

/* Two revisions that are both broken, as by a kernel that neither can simulate, still compare. */
static bool went_astray(const struct revision *revision, const struct revision *baseline)
{
    return !revision->is_binary &&
           (revision->unlike_baseline || (revision->broken && !baseline->broken));
}

bool comparison_load(struct comparison *comparison, const char *const *paths, size_t count,
                     const struct comparison_options *options, struct error *err)
{
    *comparison = (struct comparison){.least_effect = options->least_effect};
    comparison->revisions = arena_new(&comparison->arena, struct revision, count);
    if (!comparison->revisions)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        comparison->revisions[comparison->revision_count++].path = paths[i];
        if (!load_revision(&comparison->revisions[i], options, err))
            return false;
    }
    if (!comparison_examine_runs(comparison))
        return error_no_memory(err);
    if (!comparison_pair(comparison, options->renames, options->rename_count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!comparison_find_namesakes(comparison, i))
            return error_no_memory(err);
    array_each (lineage, &comparison->lineages) {
        for (size_t i = 0; i < count; i++) {
            lineage->versions[i].cut_short = comparison->revisions[i].broken != NULL;
            lineage->versions[i].went_astray =
                went_astray(&comparison->revisions[i], comparison->revisions);
        }
        if (!lineage_measure_times(lineage, count))
            return error_no_memory(err);
        lineage_judge(lineage, count, comparison->least_effect);
        lineage->changed = lineage_has_changed(comparison, lineage);
    }
    return (name_revisions(comparison) && order_lineages(comparison)) || error_no_memory(err);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->revision_count; i++) {
        summary_free(&comparison->revisions[i].summary);
        inventory_free(&comparison->revisions[i].inventory);
    }
    array_free(&comparison->lineages);
    arena_free(&comparison->arena);
}
