#include "analysis/profile/findings.h"

#include "base/clock.h"

/* Hardware counts lost arbitration as conflicts, up to 26% more wavefronts in clean kernels. */
#define LEAST_MEASURED_WAYS 1.3
#define LEAST_CONFLICT_SHARE 0.1 /* of all shared wavefronts */
/* A merely misaligned row takes 5 sectors for 4. */
#define LEAST_SECTORS_PER_IDEAL 2
#define LEAST_WASTED_SECTOR_SHARE 0.25
/* printf and the slow paths of sinf and cosf take a small frame that is seldom touched. */
#define LEAST_UNSEEN_ARRAY_BYTES 64
#define LEAST_PERCENT_OF_PEAK 80
/* Where the cache model's scenarios agree, its range ends a tenth below its estimate. */
#define LEAST_LOW_SHARE 0.85
/* Halos and ragged tiles stay under this. */
#define LEAST_TIMES_READ 1.5
#define LEAST_REREAD_BYTES (1 * MIB)
/* Flags and a few results belong in host memory. */
#define LEAST_HOST_BYTES (64 * KIB)
#define MOST_LOW_OCCUPANCY 0.25
#define MOST_SHORT_LAUNCH_NS (5 * MICROSECOND_NS)
#define LEAST_SHORT_LAUNCHES 100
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

static uint64_t conflicts_at(const struct site_record *site)
{
    return site->conflicts;
}

static uint64_t sectors_at(const struct site_record *site)
{
    return site->sectors;
}

static uint64_t reread_bytes_at(const struct site_record *site)
{
    return site->reread_bytes;
}

static uint64_t host_sectors_at(const struct site_record *site)
{
    return site->in_host_memory ? site->sectors : 0;
}

static uint64_t wasted_sectors_at(const struct site_record *site)
{
    bool wasteful = site->sectors / LEAST_SECTORS_PER_IDEAL >= site->ideal_sectors;

    return wasteful && site->ideal_sectors > 0 ? site->sectors - site->ideal_sectors : 0;
}

/* The simulated site of that kind that costs the most, and the cost of them all. */
static const struct site_record *costliest(const struct variant *variant, enum site_kind kind,
                                           uint64_t (*cost)(const struct site_record *),
                                           double *total)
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

static bool find_spills(const struct variant *variant, struct finding *finding)
{
    finding->site = heaviest(variant->kernel, SITE_SPILL_STORE, SITE_SPILL_LOAD);
    finding->source = SOURCE_COMPILED;
    return variant_spill_bytes(variant) > 0;
}

static bool find_local_array(const struct variant *variant, struct finding *finding)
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
    /* Without spills, every local load that was counted is from an array. */
    if (figure_known(loads) && variant_spill_bytes(variant) == 0) {
        finding->source = loads.source;
        return loads.value > 0 && bytes > 0;
    }
    return bytes >= LEAST_UNSEEN_ARRAY_BYTES;
}

static bool find_conflicts(const struct variant *variant, struct finding *finding)
{
    struct conflicts conflicts = conflicts_of(variant, finding_accesses[finding->kind]);
    double total;

    finding->site = costliest(variant, conflicts.access, conflicts_at, &total);
    finding->source = finding->site ? SOURCE_SIMULATED : conflicts.count.source;
    return conflicts.significant;
}

static bool find_uncoalesced(const struct variant *variant, struct finding *finding)
{
    double all = variant_sum(variant, METRIC_GLOBAL_LOAD_SECTORS, METRIC_GLOBAL_STORE_SECTORS),
           wasted;

    finding->site = costliest(variant, finding_accesses[finding->kind], wasted_sectors_at, &wasted);
    finding->source = SOURCE_SIMULATED;
    return finding->site && wasted >= LEAST_WASTED_SECTOR_SHARE * all;
}

static bool matters(const struct variant *variant)
{
    return variant->launches &&
           (variant_total_ns(variant) == 0 || variant->launches->time_share >= LEAST_TIME_SHARE);
}

static bool find_near_peak(const struct variant *variant, struct finding *finding)
{
    struct figure percent = variant_figure(variant, METRIC_DRAM_PERCENT_OF_PEAK);

    finding->source = percent.source;
    if (!matters(variant) || percent.value < LEAST_PERCENT_OF_PEAK)
        return false;
    if (percent.source == SOURCE_MEASURED)
        return true;
    if (figure_has_range(percent) && percent.low < LEAST_LOW_SHARE * percent.value)
        return false;

    /* The model starts cold, but an earlier launch may have left L2 full of this one's data. */
    double bytes = variant_sum(variant, METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES);
    double cache = (double)variant->launches->device->l2_bytes;
    return cache > 0 && percent.value * (bytes - cache) >= LEAST_PERCENT_OF_PEAK * bytes;
}

/* Of global loads and atomics together. */
static const struct site_record *costliest_read(const struct variant *variant,
                                                uint64_t (*cost)(const struct site_record *),
                                                double *total)
{
    double of_atomics;
    const struct site_record *load = costliest(variant, SITE_GLOBAL_LOAD, cost, total);
    const struct site_record *atomic = costliest(variant, SITE_GLOBAL_ATOMIC, cost, &of_atomics);

    *total += of_atomics;
    return !load || (atomic && cost(atomic) > cost(load)) ? atomic : load;
}

/* Local memory is in DRAM's bytes and not in the footprint, so the sites' rereads are summed. */
double times_read(const struct variant *variant)
{
    struct figure read = variant_figure(variant, METRIC_DRAM_READ_BYTES);
    double footprint = variant_value(variant, METRIC_FOOTPRINT_READ_BYTES), reread;

    if (!figure_known(read) || cause_leaves_only_range(read.cause) || footprint <= 0)
        return 0;
    costliest_read(variant, reread_bytes_at, &reread);
    if (read.source == SOURCE_MEASURED && variant_value(variant, METRIC_LOCAL_LOAD_REQUESTS) == 0)
        return read.value / footprint;
    return MIN(footprint + reread, read.value) / footprint;
}

static bool find_rereads(const struct variant *variant, struct finding *finding)
{
    double reread;

    finding->site = costliest_read(variant, reread_bytes_at, &reread);
    finding->source = SOURCE_SIMULATED;
    return matters(variant) && reread >= LEAST_REREAD_BYTES &&
           times_read(variant) >= LEAST_TIMES_READ;
}

static bool find_host_memory(const struct variant *variant, struct finding *finding)
{
    double sectors;

    finding->site = costliest_read(variant, host_sectors_at, &sectors)
                        ?: costliest(variant, SITE_GLOBAL_STORE, host_sectors_at, &sectors);
    finding->source = SOURCE_SIMULATED;
    return variant_value(variant, METRIC_HOST_MEMORY_BYTES) >= LEAST_HOST_BYTES;
}

static bool find_low_occupancy(const struct variant *variant, struct finding *finding)
{
    struct figure occupancy = variant_figure(variant, METRIC_OCCUPANCY);

    finding->source = occupancy.source;
    if (!matters(variant) || !figure_known(occupancy) || occupancy.value > MOST_LOW_OCCUPANCY)
        return false;

    /* More resident blocks help neither a grid that has no more, nor a kernel that DRAM limits. */
    return launches_blocks(variant->launches) > MAX(variant->launches->device->sm_count, 1) &&
           variant_value(variant, METRIC_DRAM_PERCENT_OF_PEAK) < LEAST_PERCENT_OF_PEAK;
}

static bool find_short_launches(const struct variant *variant, struct finding *finding)
{
    const struct launches *launches = variant->launches;

    finding->source = SOURCE_MEASURED;
    return matters(variant) && launches->traced.launches > 0 &&
           launches->traced.median_ns < MOST_SHORT_LAUNCH_NS &&
           launches->count - launches->in_graphs >= LEAST_SHORT_LAUNCHES;
}

struct findings findings_of(const struct variant *variant)
{
    static bool (*const finders[FINDING_KIND_COUNT])(const struct variant *, struct finding *) = {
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
        [FINDING_LOW_OCCUPANCY] = find_low_occupancy,
        [FINDING_SHORT_LAUNCHES] = find_short_launches,
    };
    struct findings findings = {0};

    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        struct finding finding = {kind};

        if (finders[kind](variant, &finding))
            findings.items[findings.count++] = finding;
    }
    return findings;
}

struct findings findings_not_yet_told(const struct variant *variant, struct map *told)
{
    struct findings all = findings_of(variant), fresh = {0};

    for (size_t i = 0; i < all.count; i++) {
        const uintptr_t key[] = {(uintptr_t)variant->kernel, all.items[i].kind};
        struct map_entry *known = map_insert(told, key, sizeof key);

        if (!known || known->number++ == 0)
            fresh.items[fresh.count++] = all.items[i];
    }
    return fresh;
}
