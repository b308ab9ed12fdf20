/* Spills, and arrays in local memory. */
#include "analysis/profile/findings/finders.h"

/* printf takes a small frame that is seldom touched. */
#define LEAST_UNSEEN_ARRAY_BYTES 64

/* The compiled site of either kind that is in a loop, or failing that the largest. */
static const struct site_record *heaviest(const struct kernel_record *kernel, enum site_kind store,
                                          enum site_kind load)
{
    const struct site_record *worst = NULL;

    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct site_record *site = &kernel->sites[i];

        if (site->kind != store && site->kind != load)
            continue;
        if (!worst ||
            (site->in_loop != worst->in_loop ? site->in_loop : site->bytes > worst->bytes))
            worst = site;
    }
    return worst;
}

double spill_traffic_bytes(const struct variant *variant)
{
    enum { SECTOR_BYTES = 32 };
    double loaded, stored;

    costliest(variant, SITE_SPILL_LOAD, sectors_at, &loaded);
    costliest(variant, SITE_SPILL_STORE, sectors_at, &stored);
    return SECTOR_BYTES * (loaded + stored);
}

bool find_spills(const struct variant *variant, struct finding *finding)
{
    finding->site = heaviest(variant->kernel, SITE_SPILL_STORE, SITE_SPILL_LOAD);
    finding->source = SOURCE_COMPILED;
    return variant_spill_bytes(variant) > 0;
}

bool find_local_array(const struct variant *variant, struct finding *finding)
{
    struct figure loads = variant_figure(variant, METRIC_LOCAL_LOAD_REQUESTS);
    double bytes = variant_value(variant, METRIC_LOCAL_ARRAY_BYTES), sectors;

    /* Where spills have no marks, the whole frame only might be arrays. */
    if (variant_figure(variant, METRIC_LOCAL_ARRAY_BYTES).bound == BOUND_AT_MOST &&
        !heaviest(variant->kernel, SITE_LOCAL_STORE, SITE_LOCAL_LOAD))
        return false;
    finding->site = costliest(variant, SITE_LOCAL_LOAD, sectors_at, &sectors);
    finding->source = finding->site ? SOURCE_SIMULATED : SOURCE_COMPILED;
    if (finding->site)
        return variant_value(variant, METRIC_STACK_BYTES) > 0;
    finding->site = heaviest(variant->kernel, SITE_LOCAL_STORE, SITE_LOCAL_LOAD);
    /* Without spills, every counted local load is from an array. With none, no array is read. */
    if (figure_known(loads) && (variant_spill_bytes(variant) == 0 || loads.value == 0)) {
        finding->source = loads.source;
        return loads.value > 0 && bytes > 0;
    }
    return bytes - variant_value(variant, METRIC_TRIG_STACK_BYTES) >= LEAST_UNSEEN_ARRAY_BYTES;
}
