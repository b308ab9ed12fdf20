/* Finds a kernel at another launch shape, where a revision lacks it at its own. */
#include "analysis/profile/compare/steps.h"
#include "base/map.h"

static struct map_entry *entry_of_name(struct map *kernels, const struct variant *variant,
                                       struct text *key)
{
    text_clear(key);
    text_printf(key, "%s %s", variant->arch ? variant->arch : "", variant->kernel->name);
    return key->failed ? NULL : map_insert(kernels, key->data, key->length);
}

/* A name that stands for several versions of code has no namesake. */
bool comparison_find_namesakes(struct comparison *comparison, size_t revision)
{
    static struct variant several;
    struct map kernels = {0};
    struct text key = {0};
    bool ok = true;

    array_each (variant, &comparison->revisions[revision].summary.variants) {
        struct map_entry *known = entry_of_name(&kernels, variant, &key);
        const struct variant *other = known ? known->pointer : NULL;

        ok = ok && known;
        if (known)
            known->pointer = other && other->kernel != variant->kernel ? &several : variant;
    }
    array_each (lineage, &comparison->lineages) {
        struct version *version = &lineage->versions[revision];
        struct map_entry *known =
            version->variant ? NULL : entry_of_name(&kernels, lineage->latest, &key);

        if (known && known->pointer != &several)
            version->namesake = known->pointer;
    }
    map_free(&kernels);
    text_free(&key);
    return ok;
}
