#include "analysis/profile/rates.h"

#include "base/clock.h"
#include "base/macros.h"

/* dram_bytes_low and dram_bytes_high are of both directions, and all of the doubt may lie in one.
 */
static void give_range(struct figure *direction, double other_bytes, const struct figure *of)
{
    if (figure_has_range(*direction) || direction->bound != BOUND_ESTIMATE || direction->value == 0)
        return;
    direction->low = MAX(of[METRIC_DRAM_BYTES_LOW].value - other_bytes, 0);
    direction->high = of[METRIC_DRAM_BYTES_HIGH].value - other_bytes;
}

/* Bytes read and written together. */
static struct figure dram_bytes(struct figure *of)
{
    struct figure *read = &of[METRIC_DRAM_READ_BYTES], *written = &of[METRIC_DRAM_WRITE_BYTES];
    struct figure *low = &of[METRIC_DRAM_BYTES_LOW], *high = &of[METRIC_DRAM_BYTES_HIGH];
    struct figure bytes = figure_sum(*read, *written);

    /* The simulator's range says nothing about bytes that were measured. */
    if (read->source == SOURCE_MEASURED)
        *low = *high = (struct figure){0};
    if (!figure_known(bytes) || !figure_known(*low) || !figure_known(*high))
        return bytes;
    give_range(read, written->value, of);
    give_range(written, read->value, of);
    bytes.low = low->value;
    bytes.high = high->value;
    return bytes;
}

/* Bytes are a mean, so their time is a mean too: of first launches, or of the later ones. */
static struct figure mean_duration(const struct launches *launches, struct figure otherwise)
{
    struct spread alike = {0};

    for (const struct run_times *run = launches->runs; run < launches->runs + launches->run_count;
         run++) {
        const struct spread *spread = launches->sampled_cold ? &run->warm_up : &run->warm;

        alike.launches += spread->launches;
        alike.total_ns += spread->total_ns;
    }
    if (alike.launches == 0)
        alike = launches->traced;
    if (alike.launches == 0)
        return otherwise;
    return figure_exact(alike.total_ns / (double)alike.launches, SOURCE_MEASURED);
}

/* Counters time the very launches whose bytes they count. Any other rate is an estimate. */
static struct figure dram_rate(struct figures *figures, const struct launches *launches,
                               struct figure counted_duration)
{
    struct figure rate = dram_bytes(figures->of);
    struct figure duration = rate.source == SOURCE_MEASURED && figure_known(counted_duration)
                                 ? counted_duration
                                 : mean_duration(launches, figures->of[METRIC_DURATION_NS]);

    if (!figure_known(rate))
        return rate;
    if (!figure_known(duration) || duration.value <= 0)
        return figure_missing(duration.cause ? duration.cause : CAUSE_RECORDS_UNTIMED);
    if (rate.source == SOURCE_SIMULATED && rate.bound != BOUND_AT_LEAST) {
        rate.bound = BOUND_ESTIMATE;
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
        if (rate.value > peak)
            rate = figure_missing(CAUSE_SERVED_BY_CACHE);
    }

    struct figure percent = rate;

    if (figure_known(rate))
        percent = peak > 0 ? figure_divided(figure_scaled(rate, 100), peak)
                           : figure_missing(CAUSE_PEAK_UNKNOWN);
    figures->of[METRIC_DRAM_BYTES_PER_SECOND] = rate;
    figures->of[METRIC_DRAM_PERCENT_OF_PEAK] = percent;
}
