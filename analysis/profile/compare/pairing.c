/*
 * Recognizes kernels from one revision to the next. Each pass describes the kernels that are still
 * unpaired more loosely than the last, and pairs two only when no third fits the same description.
 */
#include "analysis/binary/names.h"
#include "analysis/profile/compare/steps.h"
#include "base/map.h"

enum name_part { NAME_WHOLE, NAME_WITHOUT_SIGNATURE, NAME_STEM, NAME_ARGUMENTS, NAME_NONE };
enum detail { BY_CODE = 1, BY_TARGET = 2, BY_SHAPE = 4 };
enum side { EARLIER, LATER };

static const unsigned detail_passes[] = {
    BY_CODE | BY_TARGET | BY_SHAPE, BY_TARGET | BY_SHAPE, BY_TARGET, BY_SHAPE, 0,
};

struct candidate {
    const struct variant *variant;
    const char *names[NAME_NONE + 1];
    bool paired;
};

/* Those that fit one description. */
struct group {
    size_t count[2];
    size_t index[2];
};

struct matcher {
    struct comparison *comparison;
    size_t revision;
    struct candidate *candidates[2]; /* EARLIER has one for each lineage */
    size_t count[2];
    struct arena arena;
    struct text key;
};

/* One pass's description. With a rename, it covers only the kernels that the rename names. */
struct pass {
    enum name_part name;
    unsigned details;
    const char *renamed[2];
};

bool variants_share_shape(const struct variant *a, const struct variant *b)
{
    const struct launches *x = a->launches;
    const struct launches *y = b->launches;

    if (!x || !y)
        return true;
    return memcmp(x->grid, y->grid, sizeof x->grid) == 0 &&
           memcmp(x->block, y->block, sizeof x->block) == 0 &&
           x->dynamic_shared_bytes == y->dynamic_shared_bytes;
}

const char *variant_device_name(const struct variant *variant)
{
    return variant->launches && variant->launches->device ? variant->launches->device->name : NULL;
}

static struct candidate make_candidate(struct arena *arena, const struct variant *variant)
{
    const char *name = variant->kernel->name;
    const char *bare = name_without_signature(arena, name);
    const char *stem = name_without_arguments(arena, name);

    return (struct candidate){variant,
                              {name, bare, stem, bare && stem ? bare + strlen(stem) : "", ""}};
}

static bool is_called(const struct candidate *candidate, const char *name)
{
    return string_equal(name, candidate->variant->kernel->mangled_name) ||
           string_equal(name, candidate->names[NAME_WHOLE]) ||
           string_equal(name, candidate->names[NAME_WITHOUT_SIGNATURE]) ||
           string_equal(name, candidate->names[NAME_STEM]);
}

static void add_field(struct text *key, const char *field)
{
    text_append(key, field ? field : "", field ? strlen(field) + 1 : 1);
}

static void describe(struct text *key, const struct candidate *candidate, const struct pass *pass)
{
    const struct variant *variant = candidate->variant;
    const struct launches *launches = variant->launches;

    text_clear(key);
    add_field(key, candidate->names[pass->name]);
    if (pass->details & BY_CODE)
        text_append(key, &variant->kernel->code_hash, sizeof variant->kernel->code_hash);
    if (pass->details & BY_TARGET) {
        add_field(key, variant->arch);
        add_field(key, variant_device_name(variant));
    }
    if (pass->details & BY_SHAPE && launches) {
        text_append(key, launches->grid, sizeof launches->grid);
        text_append(key, launches->block, sizeof launches->block);
        text_append(key, &launches->dynamic_shared_bytes, sizeof launches->dynamic_shared_bytes);
    }
}

static enum pairing pairing_of(const struct pass *pass, const struct variant *earlier,
                               const struct variant *later)
{
    if (pass->renamed[EARLIER])
        return PAIRED_BY_USER;
    if (pass->name != NAME_WHOLE)
        return pass->name == NAME_STEM ? PAIRED_ACROSS_TEMPLATE : PAIRED_ACROSS_SIGNATURE;
    return variants_share_shape(earlier, later) ? PAIRED_EXACTLY : PAIRED_ACROSS_SHAPE;
}

static void pair(struct matcher *matcher, const struct group *group, const struct pass *pass)
{
    struct lineage *lineage = &matcher->comparison->lineages.items[group->index[EARLIER]];
    struct candidate *later = &matcher->candidates[LATER][group->index[LATER]];
    enum pairing pairing = pairing_of(pass, lineage->latest, later->variant);

    matcher->candidates[EARLIER][group->index[EARLIER]].paired = later->paired = true;
    lineage->versions[matcher->revision] = (struct version){later->variant, pairing};
    lineage->latest = later->variant;
}

static bool add_to_group(struct matcher *matcher, struct map *groups, const struct pass *pass,
                         enum side side, size_t index)
{
    const struct candidate *candidate = &matcher->candidates[side][index];

    if (candidate->paired || (pass->renamed[side] && !is_called(candidate, pass->renamed[side])))
        return true;
    describe(&matcher->key, candidate, pass);

    struct map_entry *known =
        matcher->key.failed ? NULL : map_insert(groups, matcher->key.data, matcher->key.length);

    if (known && !known->pointer)
        known->pointer = arena_new(&matcher->arena, struct group, 1);
    if (!known || !known->pointer)
        return false;

    struct group *group = known->pointer;

    group->count[side]++;
    group->index[side] = index;
    return true;
}

static bool run_pass(struct matcher *matcher, const struct pass *pass, size_t *paired)
{
    struct map groups = {0};
    bool grouped = true;

    for (enum side side = EARLIER; side <= LATER; side++)
        for (size_t i = 0; grouped && i < matcher->count[side]; i++)
            grouped = add_to_group(matcher, &groups, pass, side, i);
    map_each (known, &groups) {
        const struct group *group = known->pointer;

        if (grouped && group->count[EARLIER] == 1 && group->count[LATER] == 1) {
            pair(matcher, group, pass);
            ++*paired;
        }
    }
    map_free(&groups);
    return grouped;
}

/* Loosens the details within each name part from `pass.name` to `last`. */
static bool run_passes(struct matcher *matcher, struct pass pass, enum name_part last,
                       size_t *paired)
{
    for (; pass.name <= last; pass.name++) {
        for (size_t i = 0; i < COUNT_OF(detail_passes); i++) {
            pass.details = detail_passes[i];
            if (!run_pass(matcher, &pass, paired))
                return false;
        }
    }
    return true;
}

static bool list_candidates(struct matcher *matcher)
{
    const struct comparison *comparison = matcher->comparison;
    const struct summary *summary = &comparison->revisions[matcher->revision].summary;
    struct arena *arena = &matcher->arena;
    struct candidate *earlier = arena_new(arena, struct candidate, comparison->lineages.count + 1);
    struct candidate *later = arena_new(arena, struct candidate, summary->variants.count + 1);

    if (!earlier || !later)
        return false;
    matcher->candidates[EARLIER] = earlier;
    matcher->candidates[LATER] = later;
    array_each (lineage, &comparison->lineages)
        earlier[matcher->count[EARLIER]++] = make_candidate(arena, lineage->latest);
    array_each (variant, &summary->variants)
        later[matcher->count[LATER]++] = make_candidate(arena, variant);
    return !arena->failed;
}

static bool start_lineages(struct matcher *matcher)
{
    struct comparison *comparison = matcher->comparison;

    for (size_t i = 0; i < matcher->count[LATER]; i++) {
        const struct candidate *candidate = &matcher->candidates[LATER][i];

        if (candidate->paired)
            continue;

        struct version *versions =
            arena_new(&comparison->arena, struct version, comparison->revision_count);

        if (!versions ||
            !array_push(&comparison->lineages, (struct lineage){candidate->variant, versions}))
            return false;
        versions[matcher->revision].variant = candidate->variant;
    }
    return true;
}

struct rename {
    struct pass pass;
    size_t paired;
};

static bool pair_revision(struct comparison *comparison, size_t revision, struct rename *renames,
                          size_t rename_count)
{
    struct matcher matcher = {comparison, revision};
    size_t paired = 0;
    bool ok = list_candidates(&matcher);

    for (size_t i = 0; ok && revision > 0 && i < rename_count; i++)
        ok = run_passes(&matcher, renames[i].pass, NAME_NONE, &renames[i].paired);
    if (ok && revision > 0)
        ok = run_passes(&matcher, (struct pass){NAME_WHOLE}, NAME_STEM, &paired);
    ok = ok && start_lineages(&matcher);
    text_free(&matcher.key);
    arena_free(&matcher.arena);
    return ok;
}

bool comparison_pair(struct comparison *comparison, const char *const *renames, size_t rename_count,
                     struct error *err)
{
    struct arena *arena = &comparison->arena;
    struct rename *parsed = arena_new(arena, struct rename, rename_count + 1);

    for (size_t i = 0; parsed && i < rename_count; i++) {
        const char *equals = strchr(renames[i], '=');

        if (!equals || equals == renames[i] || !equals[1])
            return error_set(err, "--pair takes OLD=NEW, not '%s'", renames[i]);
        parsed[i].pass = (struct pass){
            .name = NAME_ARGUMENTS,
            .renamed = {arena_strndup(arena, renames[i], equals - renames[i]), equals + 1},
        };
    }
    if (!parsed || arena->failed)
        return error_no_memory(err);
    for (size_t revision = 0; revision < comparison->revision_count; revision++)
        if (!pair_revision(comparison, revision, parsed, rename_count))
            return error_no_memory(err);
    for (size_t i = 0; i < rename_count; i++)
        if (!parsed[i].paired)
            return error_set(err,
                             "--pair %s pairs nothing: OLD must name one kernel of an earlier "
                             "revision, and NEW one of a later",
                             renames[i]);
    return true;
}

const char *pairing_name(enum pairing pairing)
{
    static const char *const names[] = {
        [PAIRED_EXACTLY] = "exact",
        [PAIRED_ACROSS_SHAPE] = "shape",
        [PAIRED_ACROSS_SIGNATURE] = "signature",
        [PAIRED_ACROSS_TEMPLATE] = "template",
        [PAIRED_BY_USER] = "user",
    };

    return names[pairing];
}

const char *lineage_status(const struct lineage *lineage, size_t revision)
{
    bool in_baseline = lineage->versions[0].variant;

    if (!lineage->versions[revision].variant)
        return in_baseline ? "vanished" : "absent";
    if (revision == 0)
        return "present";
    return in_baseline ? "paired" : "added";
}
