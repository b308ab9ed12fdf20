/* How the work is divided among threads, blocks and launches. */
#include <math.h>

#include "analysis/binary/arch.h"
#include "analysis/profile/findings/finders.h"
#include "base/clock.h"

#define LEAST_TIMES_LOADED 8
#define LEAST_FLOPS_PER_VALUE 0.5 /* below that it is searching or sorting, and not computing */
#define LEAST_RELOADING_SHARE 0.3
#define LEAST_IDLE_SHARE 0.3
/* A launch that is shorter is mostly overhead, however it is designed. */
#define LEAST_REDESIGNED_NS (10 * MICROSECOND_NS)
/* Where the floor explains this much of the time, warps are not waiting for want of others. */
#define MOST_EXPLAINED_SHARE 0.6
#define MOST_LOW_OCCUPANCY 0.25
#define MOST_SHORT_LAUNCH_NS (5 * MICROSECOND_NS)
#define LEAST_SHORT_LAUNCHES 100

/* As if every lane were active. */
static uint64_t lane_bytes_at(const struct site_record *site)
{
    return site->requests * site->width_bytes * ARCH_WARP_THREADS;
}

static uint64_t requests_at(const struct site_record *site)
{
    return site->requests;
}

static double total_of(const struct variant *variant, enum site_kind kind,
                       uint64_t (*cost)(const struct site_record *))
{
    double total;

    costliest(variant, kind, cost, &total);
    return total;
}

struct reuse reuse_of(const struct variant *variant)
{
    enum { VALUE_BYTES = 4 };
    bool is_shared = total_of(variant, SITE_SHARED_LOAD, requests_at) >
                     total_of(variant, SITE_GLOBAL_LOAD, requests_at);
    struct reuse reuse = {is_shared ? SITE_SHARED_LOAD : SITE_GLOBAL_LOAD};
    double loaded = total_of(variant, reuse.access, lane_bytes_at);
    double distinct = is_shared ? total_of(variant, SITE_SHARED_STORE, lane_bytes_at) +
                                      total_of(variant, SITE_SHARED_COPY, lane_bytes_at)
                                : variant_value(variant, METRIC_FOOTPRINT_READ_BYTES);

    if (loaded > 0 && distinct > 0) {
        reuse.times_loaded = loaded / distinct;
        reuse.flops_per_value = variant_value(variant, METRIC_FLOPS) * VALUE_BYTES / loaded;
    }
    return reuse;
}

static bool is_worth_redesigning(const struct variant *variant)
{
    return matters(variant) && fmax(variant_value(variant, METRIC_DURATION_NS),
                                    floor_ns(&variant->launches->floor)) >= LEAST_REDESIGNED_NS;
}

bool find_little_reuse(const struct variant *variant, struct finding *finding)
{
    if (!is_worth_redesigning(variant))
        return false;

    struct reuse reuse = reuse_of(variant);
    double requests;

    finding->site = costliest(variant, reuse.access, requests_at, &requests);
    finding->source = SOURCE_SIMULATED;
    return reuse.times_loaded >= LEAST_TIMES_LOADED &&
           reuse.flops_per_value >= LEAST_FLOPS_PER_VALUE &&
           share_spent_reloading(variant) >= LEAST_RELOADING_SHARE;
}

double launches_idle_share(const struct launches *launches)
{
    double rounds = launches_blocks(launches) / MAX(launches->device->sm_count, 1);

    return rounds > 0 ? 1 - rounds / ceil(rounds) : 0;
}

bool find_small_grid(const struct variant *variant, struct finding *finding)
{
    if (!is_worth_redesigning(variant))
        return false;

    const struct floor *floor = &variant->launches->floor;
    bool is_timed = figure_known(variant_figure(variant, METRIC_DURATION_NS));

    finding->source = is_timed ? SOURCE_MEASURED : SOURCE_SIMULATED;
    /* Without a time, only the floor can say that DRAM or L2 would not keep more blocks waiting. */
    return launches_idle_share(variant->launches) >= LEAST_IDLE_SHARE &&
           (is_timed ? variant_value(variant, METRIC_DRAM_PERCENT_OF_PEAK) < LEAST_PERCENT_OF_PEAK
                     : floor_ns(floor) > floor->gpu_wide_ns);
}

/* Large tiles in registers or shared memory are how arithmetic is kept busy. */
static bool is_busy_enough(const struct variant *variant)
{
    const struct floor *floor = &variant->launches->floor;
    double duration = variant_value(variant, METRIC_DURATION_NS);

    if (!floor_is_known(floor))
        return false;
    if (duration > 0)
        return floor_ns(floor) >= MOST_EXPLAINED_SHARE * duration;
    return floor->busiest != RESOURCE_DRAM && floor->busiest != RESOURCE_L2;
}

bool find_low_occupancy(const struct variant *variant, struct finding *finding)
{
    struct figure occupancy = variant_figure(variant, METRIC_OCCUPANCY);

    finding->source = occupancy.source;
    if (!matters(variant) || !figure_known(occupancy) || occupancy.value > MOST_LOW_OCCUPANCY)
        return false;
    /* A kernel that spills has no registers to give up. */
    if (is_busy_enough(variant) ||
        (variant_spill_bytes(variant) > 0 && string_equal(variant->occupancy_limiter, "registers")))
        return false;

    /* More resident blocks help neither a grid that has no more, nor a kernel that DRAM limits. */
    return launches_blocks(variant->launches) > MAX(variant->launches->device->sm_count, 1) &&
           variant_value(variant, METRIC_DRAM_PERCENT_OF_PEAK) < LEAST_PERCENT_OF_PEAK;
}

bool find_short_launches(const struct variant *variant, struct finding *finding)
{
    const struct launches *launches = variant->launches;

    finding->source = SOURCE_MEASURED;
    return matters(variant) && launches->traced.launches > 0 &&
           launches->traced.median_ns < MOST_SHORT_LAUNCH_NS &&
           launches->count - launches->in_graphs >= LEAST_SHORT_LAUNCHES;
}
