#include "analysis/profile/findings.h"

#include "analysis/profile/findings/finders.h"
#include "base/array.h"
#include "schemas/tables/fix.h"

/*
 * A floor explains about two thirds of a time, so a resource at half of it may be the real limit.
 */
#define LEAST_SHARE_OF_FLOOR 0.5
/* Bandwidth, occupancy and launch cost are no faults in themselves, so they need to matter. */
#define LEAST_TIME_SHARE 0.05

const char *const finding_kind_names[FINDING_KIND_COUNT] = {
    [FINDING_SPILLS] = "spills",
    [FINDING_LOCAL_ARRAY] = "local-array",
    [FINDING_LOAD_CONFLICTS] = "load-conflicts",
    [FINDING_STORE_CONFLICTS] = "store-conflicts",
    [FINDING_ATOMIC_CONFLICTS] = "atomic-conflicts",
    [FINDING_COPY_CONFLICTS] = "copy-conflicts",
    [FINDING_UNCOALESCED_LOADS] = "uncoalesced-loads",
    [FINDING_UNCOALESCED_STORES] = "uncoalesced-stores",
    [FINDING_NEAR_DRAM_PEAK] = "near-dram-peak",
    [FINDING_REREADS] = "rereads",
    [FINDING_HOST_MEMORY] = "host-memory",
    [FINDING_LITTLE_REUSE] = "little-reuse",
    [FINDING_SMALL_GRID] = "small-grid",
    [FINDING_LOW_OCCUPANCY] = "low-occupancy",
    [FINDING_SHORT_LAUNCHES] = "short-launches",
};

const enum site_kind finding_accesses[FINDING_KIND_COUNT] = {
    [FINDING_LOAD_CONFLICTS] = SITE_SHARED_LOAD,
    [FINDING_STORE_CONFLICTS] = SITE_SHARED_STORE,
    [FINDING_ATOMIC_CONFLICTS] = SITE_SHARED_ATOMIC,
    [FINDING_COPY_CONFLICTS] = SITE_SHARED_COPY,
    [FINDING_UNCOALESCED_LOADS] = SITE_GLOBAL_LOAD,
    [FINDING_UNCOALESCED_STORES] = SITE_GLOBAL_STORE,
};

uint64_t sectors_at(const struct site_record *site)
{
    return site->sectors;
}

const struct site_record *costliest(const struct variant *variant, enum site_kind kind,
                                    uint64_t (*cost)(const struct site_record *), double *total)
{
    const struct site_record *worst = NULL;

    *total = 0;
    for (size_t i = 0; variant->launches && i < variant->launches->site_count; i++) {
        const struct site_record *site = &variant->launches->sites[i];

        if (site->kind != kind)
            continue;
        *total += (double)cost(site);
        if (cost(site) > (worst ? cost(worst) : 0))
            worst = site;
    }
    return worst;
}

bool may_limit(const struct variant *variant, enum resource resource)
{
    const struct floor *floor = &variant->launches->floor;

    return floor->ns[resource] == 0 ||
           floor->ns[resource] >= LEAST_SHARE_OF_FLOOR * floor_ns(floor);
}

bool matters(const struct variant *variant)
{
    return variant->launches &&
           (variant_total_ns(variant) == 0 || variant->launches->time_share >= LEAST_TIME_SHARE);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->cost.lengthens_floor != b->cost.lengthens_floor)
        return a->cost.lengthens_floor ? -1 : 1;
    return a->cost.ns != b->cost.ns ? COMPARE(b->cost.ns, a->cost.ns) : COMPARE(a->kind, b->kind);
}

struct findings findings_of(const struct variant *variant)
{
    static finder *const finders[FINDING_KIND_COUNT] = {
        [FINDING_SPILLS] = find_spills,
        [FINDING_LOCAL_ARRAY] = find_local_array,
        [FINDING_LOAD_CONFLICTS] = find_conflicts,
        [FINDING_STORE_CONFLICTS] = find_conflicts,
        [FINDING_ATOMIC_CONFLICTS] = find_conflicts,
        [FINDING_COPY_CONFLICTS] = find_conflicts,
        [FINDING_UNCOALESCED_LOADS] = find_uncoalesced,
        [FINDING_UNCOALESCED_STORES] = find_uncoalesced,
        [FINDING_NEAR_DRAM_PEAK] = find_near_peak,
        [FINDING_REREADS] = find_rereads,
        [FINDING_HOST_MEMORY] = find_host_memory,
        [FINDING_LITTLE_REUSE] = find_little_reuse,
        [FINDING_SMALL_GRID] = find_small_grid,
        [FINDING_LOW_OCCUPANCY] = find_low_occupancy,
        [FINDING_SHORT_LAUNCHES] = find_short_launches,
    };
    struct findings findings = {0};

    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        struct finding finding = {kind};

        if (!finders[kind](variant, &finding))
            continue;
        finding.cost = cost_of(variant, &finding);
        findings.items[findings.count++] = finding;
    }
    array_sort(&findings, compare_findings);
    return findings;
}

/* One layout serves every access to an array, so it is proposed once. */
static bool has_same_fix(const struct findings *findings, const struct finding *finding)
{
    const char *fixes = finding->site ? finding->site->fixes : NULL;
    const char *rest = fixes;
    struct fix best;

    if (!fix_read(&rest, &best) || best.kind == FIX_NONE)
        return false;
    array_each (earlier, findings)
        if (earlier->site && string_equal(earlier->site->fixes, fixes))
            return true;
    return false;
}

struct findings findings_not_yet_told(const struct variant *variant, struct map *told)
{
    struct findings all = findings_of(variant), fresh = {0};

    for (size_t i = 0; i < all.count; i++) {
        const uintptr_t key[] = {(uintptr_t)variant->kernel, all.items[i].kind};
        struct map_entry *known = map_insert(told, key, sizeof key);

        if ((!known || known->number++ == 0) && !has_same_fix(&fresh, &all.items[i]))
            fresh.items[fresh.count++] = all.items[i];
    }
    return fresh;
}

static bool is_frugal(const struct site_record *site)
{
    return site->conflicts == 0 && wasted_sectors_at(site) == 0;
}

struct place finding_place(const struct variant *variant, const struct finding *finding,
                           struct arena *arena)
{
    if (!finding->site)
        return (struct place){0};
    if (!variant->launches || is_frugal(finding->site))
        return place_of(finding->site, arena);
    return place_at_fault(finding->site, variant->launches->sites, variant->launches->site_count,
                          is_frugal, arena);
}
