/* What a finding costs, as a part of some resource's least time. */
#include <math.h>

#include "analysis/profile/findings/finders.h"

#define SECTOR_BYTES 32
#define WORD_BYTES 4
/* PCIe 5 moves no more. */
#define HOST_BYTES_PER_NS 64
/* Less of the busiest resource is put down to another, if that suffers more. */
#define LEAST_SHARE_OF_BUSIEST 0.05

/* The share of each resource's work that would go with the fault. */
struct shares {
    double of[RESOURCE_COUNT];
};

static double share_of(double part, double whole)
{
    return whole > 0 ? fmax(fmin(part / whole, 1), 0) : 0;
}

struct site_totals {
    double instructions, conflicts, sectors, ideal_sectors, reread_bytes;
};

static struct site_totals total_of(const struct launches *launches, enum site_kind first,
                                   enum site_kind last)
{
    struct site_totals sum = {0};

    for (size_t i = 0; i < launches->site_count; i++) {
        const struct site_record *site = &launches->sites[i];

        if (site->kind < first || site->kind > last)
            continue;
        /* Of local memory, which takes a request for each word. */
        sum.instructions +=
            (double)site->requests / fmax((double)site->width_bytes / WORD_BYTES, 1);
        sum.conflicts += (double)site->conflicts;
        sum.sectors += (double)site->sectors;
        sum.ideal_sectors += (double)site->ideal_sectors;
        sum.reread_bytes += (double)site->reread_bytes;
    }
    return sum;
}

static struct site_totals total_of_all(const struct launches *launches)
{
    return total_of(launches, 0, SITE_KIND_COUNT - 1);
}

static double dram_bytes(const struct variant *variant)
{
    return variant_sum(variant, METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES);
}

/* Global and local wavefronts are known only in total, so they are shared out by sectors. */
static double l1_share_of_sectors(const struct variant *variant, double sectors)
{
    struct site_totals all = total_of_all(variant->launches);
    double wavefronts = variant_value(variant, METRIC_L1_WAVEFRONTS);

    return share_of(sectors, all.sectors) *
           (1 - share_of(variant_value(variant, METRIC_SHARED_WAVEFRONTS), wavefronts));
}

/* What DRAM moves beyond global data is put down to local memory. */
static struct shares shares_of_local(const struct variant *variant, struct site_totals own)
{
    struct site_totals global = total_of(variant->launches, SITE_GLOBAL_LOAD, SITE_GLOBAL_ATOMIC);
    double local_sectors = total_of_all(variant->launches).sectors - global.sectors;
    double of_global = global.reread_bytes + variant_sum(variant, METRIC_FOOTPRINT_READ_BYTES,
                                                         METRIC_FOOTPRINT_WRITE_BYTES);
    double local_bytes = fmin(dram_bytes(variant) - of_global, SECTOR_BYTES * local_sectors);

    return (struct shares){{
        [RESOURCE_L1] = l1_share_of_sectors(variant, own.sectors),
        [RESOURCE_LOAD_STORE] =
            share_of(own.instructions, variant_value(variant, METRIC_LOAD_STORE_INSTRUCTIONS)),
        [RESOURCE_DRAM] =
            share_of(local_bytes, dram_bytes(variant)) * share_of(own.sectors, local_sectors),
    }};
}

/* Beyond L1, a wasted sector costs only if no other request wanted it too. */
static struct shares shares_of_waste(const struct variant *variant, enum site_kind kind)
{
    struct site_totals own = total_of(variant->launches, kind, kind);
    struct site_totals global = total_of(variant->launches, SITE_GLOBAL_LOAD, SITE_GLOBAL_ATOMIC);
    double wasted = own.sectors - own.ideal_sectors;
    double l2_sectors = variant_sum(variant, METRIC_L2_READ_SECTORS, METRIC_L2_WRITE_SECTORS);
    double dram_sectors = dram_bytes(variant) / SECTOR_BYTES;

    return (struct shares){{
        [RESOURCE_L1] = l1_share_of_sectors(variant, wasted),
        [RESOURCE_L2] = share_of(fmin(wasted, l2_sectors - global.ideal_sectors), l2_sectors),
        [RESOURCE_DRAM] = share_of(fmin(wasted, dram_sectors - global.ideal_sectors), dram_sectors),
    }};
}

/* Conflicts and wasted sectors are findings of their own, and are taken off first. */
double share_spent_reloading(const struct variant *variant)
{
    const struct floor *floor = &variant->launches->floor;
    struct site_totals all = total_of_all(variant->launches);
    double waste = share_of(all.conflicts, variant_value(variant, METRIC_L1_WAVEFRONTS)) +
                   l1_share_of_sectors(variant, all.sectors - all.ideal_sectors);
    double loading = fmax(floor->ns[RESOURCE_L1] * (1 - waste), floor->ns[RESOURCE_LOAD_STORE]);
    double needed = fmax(fmax(floor->ns[RESOURCE_FP32], floor->ns[RESOURCE_FP64]),
                         fmax(floor->ns[RESOURCE_TENSOR], floor->ns[RESOURCE_DRAM]));

    if (floor->busiest != RESOURCE_L1 && floor->busiest != RESOURCE_LOAD_STORE)
        return 0;
    return share_of(loading - needed, floor_ns(floor));
}

static struct shares shares_of(const struct variant *variant, enum finding_kind kind)
{
    const struct launches *launches = variant->launches;
    enum site_kind access = finding_accesses[kind];
    struct shares shares = {0};

    if (finding_is_of_conflicts(kind))
        shares.of[RESOURCE_L1] = share_of(total_of(launches, access, access).conflicts,
                                          variant_value(variant, METRIC_L1_WAVEFRONTS));
    else if (kind == FINDING_SPILLS)
        shares = shares_of_local(variant, total_of(launches, SITE_SPILL_STORE, SITE_SPILL_LOAD));
    else if (kind == FINDING_LOCAL_ARRAY)
        shares = shares_of_local(variant, total_of(launches, SITE_LOCAL_LOAD, SITE_LOCAL_STORE));
    else if (kind == FINDING_UNCOALESCED_LOADS || kind == FINDING_UNCOALESCED_STORES)
        shares = shares_of_waste(variant, access);
    else if (kind == FINDING_REREADS)
        shares.of[RESOURCE_DRAM] =
            share_of(total_of(launches, SITE_GLOBAL_LOAD, SITE_GLOBAL_ATOMIC).reread_bytes,
                     dram_bytes(variant));
    else if (kind == FINDING_LITTLE_REUSE)
        shares.of[launches->floor.busiest] = share_spent_reloading(variant);
    return shares;
}

struct finding_cost cost_of(const struct variant *variant, const struct finding *finding)
{
    const struct launches *launches = variant->launches;
    struct finding_cost cost = {0};

    if (!launches || !floor_is_known(&launches->floor))
        return cost;

    const struct floor *floor = &launches->floor;
    struct shares shares = shares_of(variant, finding->kind);

    if (finding->kind == FINDING_HOST_MEMORY)
        cost.ns = variant_value(variant, METRIC_HOST_MEMORY_BYTES) / HOST_BYTES_PER_NS;
    else if (finding->kind == FINDING_SMALL_GRID)
        cost.ns = fmin(launches_idle_share(launches) * floor_ns(floor),
                       floor_ns(floor) - floor->gpu_wide_ns);
    cost.lengthens_floor = cost.ns > 0;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        double share = shares.of[resource];
        struct finding_cost own = {share * floor->ns[resource], false, resource, share};

        own.lengthens_floor = resource == floor->busiest && share >= LEAST_SHARE_OF_BUSIEST;
        if (own.lengthens_floor)
            return own;
        if (own.ns > cost.ns)
            cost = own;
    }
    return cost;
}
