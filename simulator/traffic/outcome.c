#include "simulator/traffic/outcome.h"

#include <math.h>

#include "base/macros.h"

/*
 * What the scenarios leave out widens the range. ECC and earlier launches' data change all traffic;
 * L1 and L2's real policies change what goes beyond the footprint.
 */
#define LOW_MARGIN 1.1
#define HIGH_MARGIN 1.25
#define REPEAT_MARGIN 1.5
/* A GPU writes about this much of its own during a kernel that only reads, unless that is brief. */
#define BACKGROUND_WRITE_BYTES 2000000
#define BACKGROUND_WRITE_SHARE 0.1

uint64_t sectors_to_bytes(double sectors)
{
    return (uint64_t)fmin(round(fmax(sectors, 0)), 0x1p50) * SECTOR_BYTES;
}

struct sim_estimate estimate_exact(double sectors)
{
    uint64_t bytes = sectors_to_bytes(sectors);

    return (struct sim_estimate){bytes, bytes, bytes};
}

static struct sim_estimate estimate(const double sectors[SCENARIO_COUNT], double footprint)
{
    double least = sectors[0], most = sectors[0];

    for (unsigned i = 1; i < SCENARIO_COUNT; i++) {
        least = fmin(least, sectors[i]);
        most = fmax(most, sectors[i]);
    }
    return (struct sim_estimate){
        sectors_to_bytes(sectors[SCENARIO_LIKELY]),
        sectors_to_bytes(fmin(least, footprint) / LOW_MARGIN +
                         fdim(least, footprint) / REPEAT_MARGIN),
        sectors_to_bytes(fmin(most, footprint) * HIGH_MARGIN +
                         fdim(most, footprint) * REPEAT_MARGIN),
    };
}

void outcome_describe(const struct outcome *outcome, struct sim_dram *dram)
{
    dram->footprint_read = estimate_exact(outcome->footprint_read);
    dram->footprint_written = estimate_exact(outcome->footprint_written);
    dram->read = estimate(outcome->read, outcome->footprint_read);
    dram->written = estimate(outcome->written, outcome->footprint_written);
    /* Some GPUs write dirty lines back early, so none of them is sure to stay. */
    dram->written.high_bytes = MAX(dram->written.high_bytes, dram->footprint_written.bytes);
    dram->written.high_bytes +=
        sectors_to_bytes(fmin(BACKGROUND_WRITE_SHARE * outcome->read[SCENARIO_LIKELY],
                              (double)BACKGROUND_WRITE_BYTES / SECTOR_BYTES));
}
