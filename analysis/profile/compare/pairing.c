/*
 * Recognizes kernels from one revision to the next. Each pass describes the kernels that are still
 * unpaired more loosely than the last, and pairs two only when no third fits the same description.
 */
#include "analysis/binary/names.h"
#include "analysis/binary/spelling.h"
#include "analysis/profile/compare/steps.h"
#include "base/map.h"

enum name_part {
    NAME_WHOLE,
    NAME_UNNUMBERED,
    NAME_WITHOUT_SIGNATURE,
    NAME_STEM,
    NAME_ARGUMENTS,
    NAME_NONE,
};
enum detail {
    BY_CODE = 1,
    BY_TARGET = 2,
    BY_BLOCK = 4,
    BY_GRID = 8,
    BY_DYNAMIC_SHARED = 16,
    BY_SHAPE = BY_BLOCK | BY_GRID | BY_DYNAMIC_SHARED,
};
enum side { EARLIER, LATER };

/* A sweep over block sizes outlives a change of grid more often than the other way round. */
static const unsigned detail_passes[] = {
    BY_CODE | BY_TARGET | BY_SHAPE,
    BY_TARGET | BY_SHAPE,
    BY_TARGET | BY_BLOCK | BY_GRID,
    BY_TARGET | BY_BLOCK | BY_DYNAMIC_SHARED,
    BY_TARGET | BY_BLOCK,
    BY_TARGET | BY_GRID,
    BY_TARGET,
    BY_SHAPE,
    BY_BLOCK,
    0,
};

struct candidate {
    const struct variant *variant;
    const char *names[NAME_NONE + 1];
    bool paired;
    struct candidate *next; /* in its group */
};

/* Those that fit one description. */
struct group {
    size_t count[2];
    struct candidate *first[2];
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
    enum pairing renamed_by;
    bool
        numbered_only; /* for lambdas whose code is the same, so that any two of a group may pair */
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

bool variant_is_numbered(const struct variant *variant)
{
    return name_is_numbered(variant->kernel->name);
}

static struct candidate make_candidate(struct arena *arena, const struct variant *variant)
{
    const char *name = variant->kernel->name;
    const char *bare = name_without_signature(arena, name);
    const char *stem = name_without_arguments(arena, name);

    return (struct candidate){variant,
                              {
                                  [NAME_WHOLE] = name,
                                  [NAME_UNNUMBERED] = name_without_numbers(arena, name),
                                  [NAME_WITHOUT_SIGNATURE] = bare,
                                  [NAME_STEM] = stem,
                                  [NAME_ARGUMENTS] = bare && stem ? bare + strlen(stem) : "",
                                  [NAME_NONE] = "",
                              }};
}

static bool is_called(const struct variant *variant, const char *name)
{
    return string_equal(name, variant->kernel->mangled_name) ||
           name_is_spelled(variant->kernel->name, name);
}

/* The old name of a rename may be any that the kernel has had, such as the baseline's. */
static bool was_called(const struct matcher *matcher, const struct candidate *candidate,
                       const struct pass *pass)
{
    const struct lineage *lineage =
        &matcher->comparison->lineages.items[candidate - matcher->candidates[EARLIER]];

    if (is_called(lineage->latest, pass->renamed[EARLIER]))
        return true;
    if (is_called(lineage->latest, pass->renamed[LATER]))
        return false;
    for (const struct version *version = lineage->versions;
         version < lineage->versions + matcher->revision; version++)
        if (version->variant && is_called(version->variant, pass->renamed[EARLIER]))
            return true;
    return false;
}

static bool takes_part(const struct matcher *matcher, const struct candidate *candidate,
                       const struct pass *pass, enum side side)
{
    const struct variant *variant = candidate->variant;

    if (candidate->paired)
        return false;
    if (pass->numbered_only)
        return variant->kernel->code_hash && variant_is_numbered(variant);
    if (!pass->renamed[side])
        return true;
    return side == EARLIER ? was_called(matcher, candidate, pass)
                           : is_called(variant, pass->renamed[LATER]);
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
    if (launches && pass->details & BY_BLOCK)
        text_append(key, launches->block, sizeof launches->block);
    if (launches && pass->details & BY_GRID)
        text_append(key, launches->grid, sizeof launches->grid);
    if (launches && pass->details & BY_DYNAMIC_SHARED)
        text_append(key, &launches->dynamic_shared_bytes, sizeof launches->dynamic_shared_bytes);
}

static enum pairing pairing_of(const struct pass *pass, const struct variant *earlier,
                               const struct variant *later)
{
    if (pass->renamed[EARLIER])
        return pass->renamed_by;
    if (string_equal(earlier->kernel->name, later->kernel->name))
        return variants_share_shape(earlier, later) ? PAIRED_EXACTLY : PAIRED_ACROSS_SHAPE;
    if (pass->name == NAME_UNNUMBERED)
        return PAIRED_ACROSS_NUMBER;
    return pass->name == NAME_STEM ? PAIRED_ACROSS_TEMPLATE : PAIRED_ACROSS_SIGNATURE;
}

static void pair(struct matcher *matcher, struct candidate *earlier, struct candidate *later,
                 const struct pass *pass)
{
    struct lineage *lineage =
        &matcher->comparison->lineages.items[earlier - matcher->candidates[EARLIER]];

    earlier->paired = later->paired = true;
    lineage->versions[matcher->revision] = (struct version){
        later->variant, .pairing = pairing_of(pass, lineage->latest, later->variant)};
    lineage->latest = later->variant;
}

static bool add_to_group(struct matcher *matcher, struct map *groups, const struct pass *pass,
                         enum side side, struct candidate *candidate)
{
    if (!takes_part(matcher, candidate, pass, side))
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
    candidate->next = group->first[side];
    group->first[side] = candidate;
    return true;
}

static bool run_pass(struct matcher *matcher, const struct pass *pass, size_t *paired)
{
    struct map groups = {0};
    bool grouped = true;

    for (enum side side = EARLIER; side <= LATER; side++)
        for (size_t i = 0; grouped && i < matcher->count[side]; i++)
            grouped = add_to_group(matcher, &groups, pass, side, &matcher->candidates[side][i]);
    map_each (known, &groups) {
        const struct group *group = known->pointer;

        if (!grouped ||
            (!pass->numbered_only && (group->count[EARLIER] > 1 || group->count[LATER] > 1)))
            continue;
        for (struct candidate *earlier = group->first[EARLIER], *later = group->first[LATER];
             earlier && later; earlier = earlier->next, later = later->next, ++*paired)
            pair(matcher, earlier, later, pass);
    }
    map_free(&groups);
    return grouped;
}

/* Adding or deleting one lambda renumbers those after it, so their code counts before a number. */
static bool pair_unchanged_lambdas(struct matcher *matcher, size_t *paired)
{
    static const struct pass passes[] = {
        {NAME_WHOLE, BY_CODE | BY_TARGET | BY_SHAPE, .numbered_only = true},
        {NAME_UNNUMBERED, BY_CODE | BY_TARGET | BY_SHAPE, .numbered_only = true},
    };

    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!run_pass(matcher, &passes[i], paired))
            return false;
    return true;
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

/* The mangled name of the only kernel that the revision launched, at any shape; or NULL. */
static const char *lone_kernel(const struct revision *revision)
{
    const char *name = NULL;

    array_each (variant, &revision->summary.variants) {
        if (!variant->launches)
            continue;
        if (name && !string_equal(name, variant->kernel->mangled_name))
            return NULL;
        name = variant->kernel->mangled_name;
    }
    return name;
}

/*
 * A revision may lack some shapes of a sweep, or have failed before its first launch. So each
 * description is tried on the revisions before it too, back to one that had several kernels.
 */
static bool pair_lone_kernels(struct matcher *matcher, size_t *paired)
{
    const struct revision *revisions = matcher->comparison->revisions;
    struct pass pass = {NAME_NONE, .renamed[LATER] = lone_kernel(&revisions[matcher->revision]),
                        .renamed_by = PAIRED_ALONE};

    for (size_t i = 0; pass.renamed[LATER] && i < COUNT_OF(detail_passes); i++) {
        pass.details = detail_passes[i];
        for (size_t earlier = matcher->revision; earlier-- > 0;) {
            if (!revisions[earlier].summary.variants.count)
                continue;
            pass.renamed[EARLIER] = lone_kernel(&revisions[earlier]);
            if (!pass.renamed[EARLIER])
                break;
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

/* With A=B and B=C, a shape that B lacked goes from A to C. */
static bool pair_through_renames(struct matcher *matcher, const struct rename *renames,
                                 size_t count, struct rename *last)
{
    struct pass pass = last->pass;

    for (size_t step = 1; step < matcher->revision; step++) {
        size_t i = 0;

        while (i < count && !string_equal(renames[i].pass.renamed[LATER], pass.renamed[EARLIER]))
            i++;
        if (i == count)
            break;
        pass.renamed[EARLIER] = renames[i].pass.renamed[EARLIER];
        if (!run_passes(matcher, pass, NAME_NONE, &last->paired))
            return false;
    }
    return true;
}

static bool pair_revision(struct comparison *comparison, size_t revision, struct rename *renames,
                          size_t rename_count)
{
    struct matcher matcher = {comparison, revision};
    size_t paired = 0;
    bool ok = list_candidates(&matcher);

    for (size_t i = 0; ok && revision > 0 && i < rename_count; i++)
        ok = run_passes(&matcher, renames[i].pass, NAME_NONE, &renames[i].paired);
    if (ok && revision > 0)
        ok = pair_unchanged_lambdas(&matcher, &paired) &&
             run_passes(&matcher, (struct pass){NAME_WHOLE}, NAME_STEM, &paired);
    for (size_t i = 0; ok && i < rename_count; i++)
        ok = pair_through_renames(&matcher, renames, rename_count, &renames[i]);
    ok = ok && pair_lone_kernels(&matcher, &paired) && start_lineages(&matcher);
    text_free(&matcher.key);
    arena_free(&matcher.arena);
    return ok;
}

static size_t count_called(const struct comparison *comparison, size_t first, size_t end,
                           const char *name)
{
    size_t count = 0;

    for (size_t i = first; i < end; i++)
        array_each (variant, &comparison->revisions[i].summary.variants)
            count += is_called(variant, name);
    return count;
}

static bool reject_rename(const struct comparison *comparison, const struct pass *pass,
                          struct error *err)
{
    size_t count = comparison->revision_count;
    size_t old = count_called(comparison, 0, count - 1, pass->renamed[EARLIER]);
    size_t new = count_called(comparison, 1, count, pass->renamed[LATER]);

    if (!old || !new)
        return error_set(err, "no %s revision has a kernel called '%s'", old ? "later" : "earlier",
                         pass->renamed[old ? LATER : EARLIER]);
    return error_set(err,
                     "the names stand for %zu and %zu launch shapes or versions, and no block size "
                     "or grid singles out one on each side",
                     old, new);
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
            .renamed_by = PAIRED_BY_USER,
        };
    }
    if (!parsed || arena->failed)
        return error_no_memory(err);
    for (size_t revision = 0; revision < comparison->revision_count; revision++)
        if (!pair_revision(comparison, revision, parsed, rename_count))
            return error_no_memory(err);
    for (size_t i = 0; i < rename_count; i++)
        if (!parsed[i].paired)
            return reject_rename(comparison, &parsed[i].pass, err) ||
                   error_wrap(err, "--pair %s pairs nothing", renames[i]);
    return true;
}

const char *pairing_name(enum pairing pairing)
{
    static const char *const names[] = {
        [PAIRED_EXACTLY] = "exact",
        [PAIRED_ACROSS_SHAPE] = "shape",
        [PAIRED_ACROSS_NUMBER] = "number",
        [PAIRED_ACROSS_SIGNATURE] = "signature",
        [PAIRED_ACROSS_TEMPLATE] = "template",
        [PAIRED_ALONE] = "alone",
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
