#include "analysis/profile/rates.h"

#include "base/clock.h"
#include "base/macros.h"

/* A figure has no way to say that its range is 0 to 0, which a sum would take for no range. */
struct figure dram_bytes(const struct figures *figures)
{
    struct figure read = figures->of[METRIC_DRAM_READ_BYTES];
    struct figure written = figures->of[METRIC_DRAM_WRITE_BYTES];
    struct figure sum = figure_sum(read, written);

    if (figure_known(sum) && cause_leaves_only_range(read.cause))
        sum.cause = read.cause;
    if (sum.bound == BOUND_ESTIMATE && (read.value == 0 || written.value == 0)) {
        sum.low = read.low + written.low;
        sum.high = read.high + written.high;
    }
    return sum;
}

/* Bytes are a mean, so their time is a mean too: of first launches, later ones, or all. */
static struct figure mean_duration(const struct launches *launches, struct figure otherwise)
{
    struct spread alike = {0};

    for (const struct run_times *run = launches->runs; run < launches->runs + launches->run_count;
         run++) {
        const struct spread *spread = launches->sampled_cold ? &run->warm_up : &run->warm;

        alike.launches += spread->launches;
        alike.total_ns += spread->total_ns;
    }
    if (alike.launches == 0 || launches->mixes_first)
        alike = launches->traced;
    if (alike.launches == 0)
        return otherwise;
    return figure_exact(alike.total_ns / (double)alike.launches, SOURCE_MEASURED);
}

/* Counters time the very launches whose bytes they count. Any other rate is an estimate. */
static struct figure dram_rate(const struct figures *figures, const struct launches *launches,
                               struct figure counted_duration)
{
    struct figure rate = dram_bytes(figures);
    struct figure duration = rate.source == SOURCE_MEASURED && figure_known(counted_duration)
                                 ? counted_duration
                                 : mean_duration(launches, figures->of[METRIC_DURATION_NS]);

    if (!figure_known(rate))
        return rate;
    if (!figure_known(duration) || duration.value <= 0)
        return figure_missing(duration.cause ? duration.cause : CAUSE_RECORDS_UNTIMED);
    if (rate.source == SOURCE_SIMULATED && rate.bound != BOUND_AT_LEAST) {
        rate.bound = BOUND_ESTIMATE;
        if (!cause_leaves_only_range(rate.cause) && !cause_may_hide_work(rate.cause))
            rate.cause = CAUSE_NONE;
    }
    return figure_divided(figure_scaled(rate, SECOND_NS), duration.value);
}

void rates_derive(struct figures *figures, const struct launches *launches,
                  struct figure counted_duration)
{
    struct figure rate = dram_rate(figures, launches, counted_duration);
    double peak = (double)launches->device->peak_bytes_per_second;

    if (rate.source == SOURCE_SIMULATED && peak > 0) {
        rate.high = MIN(rate.high, peak);
        if (cause_leaves_only_range(rate.cause) && rate.low <= peak)
            rate.value = MIN(rate.value, peak);
        if (rate.value > peak)
            rate = figure_missing(CAUSE_SERVED_BY_CACHE);
    }

    struct figure percent = rate;

    if (cause_leaves_only_range(rate.cause))
        percent = figure_missing(rate.cause);
    else if (figure_known(rate))
        percent = peak > 0 ? figure_divided(figure_scaled(rate, 100), peak)
                           : figure_missing(CAUSE_PEAK_UNKNOWN);
    /* The simulator's range says nothing about bytes that were measured. */
    if (figures->of[METRIC_DRAM_READ_BYTES].source == SOURCE_MEASURED)
        figures->of[METRIC_DRAM_BYTES_LOW] = figures->of[METRIC_DRAM_BYTES_HIGH] =
            (struct figure){0};
    figures->of[METRIC_DRAM_BYTES_PER_SECOND] = rate;
    figures->of[METRIC_DRAM_PERCENT_OF_PEAK] = percent;
}
