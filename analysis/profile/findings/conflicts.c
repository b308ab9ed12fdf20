/* Bank conflicts. */
#include "analysis/profile/findings/finders.h"

/* Hardware counts lost arbitration as conflicts, up to 26% more wavefronts in clean kernels. */
#define LEAST_MEASURED_WAYS 1.3
#define LEAST_CONFLICT_SHARE 0.1 /* of all shared wavefronts */
#define LEAST_CONFLICT_SHARE_OF_FLOOR 0.1

static uint64_t conflicts_at(const struct site_record *site)
{
    return site->conflicts;
}

static const struct shared_access {
    enum site_kind kind;
    enum metric wavefronts, conflicts;
} shared_accesses[] = {
    {SITE_SHARED_LOAD, METRIC_SHARED_LOAD_WAVEFRONTS, METRIC_SHARED_LOAD_CONFLICTS},
    {SITE_SHARED_STORE, METRIC_SHARED_STORE_WAVEFRONTS, METRIC_SHARED_STORE_CONFLICTS},
    {SITE_SHARED_ATOMIC, METRIC_SHARED_ATOMIC_WAVEFRONTS, METRIC_SHARED_ATOMIC_CONFLICTS},
    {SITE_SHARED_COPY, METRIC_SHARED_COPY_WAVEFRONTS, METRIC_SHARED_COPY_CONFLICTS},
};

/* The kind of access with the most conflicts answers for those of all four. */
static double conflicts_charged_to(const struct variant *variant,
                                   const struct shared_access *access)
{
    double own = variant_value(variant, access->conflicts);

    for (size_t i = 0; i < COUNT_OF(shared_accesses); i++)
        if (variant_value(variant, shared_accesses[i].conflicts) > own)
            return own;
    return variant_value(variant, METRIC_SHARED_CONFLICTS);
}

struct conflicts conflicts_of(const struct variant *variant, enum site_kind kind)
{
    const struct shared_access *access = shared_accesses;

    while (access->kind != kind)
        access++;

    struct conflicts conflicts = {kind, variant_figure(variant, access->conflicts), .ways = 1};
    double wavefronts = variant_value(variant, access->wavefronts);
    double least = LEAST_CONFLICT_SHARE * variant_value(variant, METRIC_SHARED_WAVEFRONTS);

    if (conflicts.count.value <= 0 || wavefronts <= conflicts.count.value)
        return conflicts;
    conflicts.ways = wavefronts / (wavefronts - conflicts.count.value);
    conflicts.significant =
        conflicts_charged_to(variant, access) >= least &&
        (conflicts.count.source != SOURCE_MEASURED || conflicts.ways >= LEAST_MEASURED_WAYS);
    return conflicts;
}

struct conflicts conflicts_worst(const struct variant *variant)
{
    struct conflicts worst = conflicts_of(variant, shared_accesses[0].kind);

    for (size_t i = 1; i < COUNT_OF(shared_accesses); i++) {
        struct conflicts next = conflicts_of(variant, shared_accesses[i].kind);

        if (next.significant != worst.significant ? next.significant
                                                  : next.count.value > worst.count.value)
            worst = next;
    }
    return worst;
}

/* Conflicts lengthen only L1's work. Without a floor, any might matter. */
static bool conflicts_can_matter(const struct variant *variant)
{
    const struct floor *floor = &variant->launches->floor;
    double conflicts = variant_value(variant, METRIC_SHARED_CONFLICTS);
    double wavefronts = variant_value(variant, METRIC_L1_WAVEFRONTS);

    if (floor->ns[RESOURCE_L1] == 0)
        return true;
    return may_limit(variant, RESOURCE_L1) && floor->ns[RESOURCE_L1] * conflicts / wavefronts >=
                                                  LEAST_CONFLICT_SHARE_OF_FLOOR * floor_ns(floor);
}

bool find_conflicts(const struct variant *variant, struct finding *finding)
{
    struct conflicts conflicts = conflicts_of(variant, finding_accesses[finding->kind]);
    double total;

    finding->site = costliest(variant, conflicts.access, conflicts_at, &total);
    finding->source = finding->site ? SOURCE_SIMULATED : conflicts.count.source;
    return conflicts.significant && variant->launches && conflicts_can_matter(variant);
}
