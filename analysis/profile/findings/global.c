/* How a kernel uses global memory. */
#include "analysis/profile/findings/finders.h"

/* A merely misaligned row takes 5 sectors for 4. */
#define LEAST_SECTORS_PER_IDEAL 2
#define LEAST_WASTED_SECTOR_SHARE 0.25
/* Where the cache model's scenarios agree, its range ends a tenth below its estimate. */
#define LEAST_LOW_SHARE 0.85
/* Halos and ragged tiles stay under this. */
#define LEAST_TIMES_READ 1.5
#define LEAST_REREAD_BYTES (1 * MIB)
/* Flags and a few results belong in host memory. */
#define LEAST_HOST_BYTES (64 * KIB)

static uint64_t reread_bytes_at(const struct site_record *site)
{
    return site->reread_bytes;
}

static uint64_t host_sectors_at(const struct site_record *site)
{
    return site->in_host_memory ? site->sectors : 0;
}

uint64_t wasted_sectors_at(const struct site_record *site)
{
    bool wasteful = site->sectors / LEAST_SECTORS_PER_IDEAL >= site->ideal_sectors;

    return wasteful && site->ideal_sectors > 0 ? site->sectors - site->ideal_sectors : 0;
}

bool find_uncoalesced(const struct variant *variant, struct finding *finding)
{
    double all = variant_sum(variant, METRIC_GLOBAL_LOAD_SECTORS, METRIC_GLOBAL_STORE_SECTORS),
           wasted;

    finding->site = costliest(variant, finding_accesses[finding->kind], wasted_sectors_at, &wasted);
    finding->source = SOURCE_SIMULATED;
    return finding->site && wasted >= LEAST_WASTED_SECTOR_SHARE * all;
}

bool find_near_peak(const struct variant *variant, struct finding *finding)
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

bool find_rereads(const struct variant *variant, struct finding *finding)
{
    double reread;

    finding->site = costliest_read(variant, reread_bytes_at, &reread);
    finding->source = SOURCE_SIMULATED;
    return matters(variant) && may_limit(variant, RESOURCE_DRAM) && reread >= LEAST_REREAD_BYTES &&
           times_read(variant) >= LEAST_TIMES_READ;
}

bool find_host_memory(const struct variant *variant, struct finding *finding)
{
    double sectors;

    finding->site = costliest_read(variant, host_sectors_at, &sectors)
                        ?: costliest(variant, SITE_GLOBAL_STORE, host_sectors_at, &sectors);
    finding->source = SOURCE_SIMULATED;
    return variant_value(variant, METRIC_HOST_MEMORY_BYTES) >= LEAST_HOST_BYTES;
}
