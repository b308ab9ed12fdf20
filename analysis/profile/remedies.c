#include "analysis/profile/remedies.h"

#include <math.h>

#include "analysis/binary/occupancy.h"
#include "analysis/profile/author.h"

/*
 * A swizzle costs arithmetic at every access, and the compiler may no longer join neighbouring
 * ones, so it must leave this share of a pad's wavefronts or less to be put first.
 */
#define MOST_OF_A_PAD 0.85

uint32_t blocks_that_fit(const struct variant *variant, double registers, double added_bytes)
{
    const struct launches *launches = variant->launches;
    struct arch arch = {0};
    const struct arch_limits *limits =
        launches->device->arch && arch_parse(launches->device->arch, &arch)
            ? arch_limits(arch.number)
            : NULL;
    double shared_bytes =
        variant_value(variant, METRIC_SHARED_BYTES) + launches->dynamic_shared_bytes + added_bytes;
    struct occupancy_request request = {
        .block_threads = launches->block[0] * launches->block[1] * launches->block[2],
        .registers = (uint32_t)fmin(fmax(registers, 0), UINT16_MAX),
        .shared_bytes = (uint64_t)fmin(fmax(shared_bytes, 0), UINT32_MAX),
        .barriers = (uint32_t)fmin(fmax(variant_value(variant, METRIC_BARRIERS), 0), UINT16_MAX),
    };

    return limits ? occupancy_at(limits, request).blocks_per_sm : 0;
}

/* The test was of one launch, and a report is of their mean. */
static void scale_to_mean(const struct variant *variant, struct fix *fix)
{
    const struct figures *simulated = variant->launches->simulated;
    double mean = simulated && figure_known(simulated->of[METRIC_SHARED_WAVEFRONTS])
                      ? simulated->of[METRIC_SHARED_WAVEFRONTS].value
                      : variant_value(variant, METRIC_SHARED_WAVEFRONTS);

    if (mean < 1 || mean > 0x1p62)
        return;
    fix->wavefronts_after =
        llround(mean * (double)fix->wavefronts_after / (double)fix->wavefronts_before);
    fix->wavefronts_before = llround(mean);
}

static struct remedy weigh(const struct variant *variant, struct fix fix)
{
    const struct launches *launches = variant->launches;
    uint32_t rows = DIVIDE_UP(fix.tile.bytes, fix.layout.row_bytes);
    double registers = variant_value(variant, METRIC_REGISTERS);
    double static_bytes = variant_value(variant, METRIC_SHARED_BYTES);
    struct remedy remedy = {fix, (double)rows * fix.layout.pad_bytes};
    /* Blocks beyond those that the grid has for each multiprocessor are never missed. */
    double most = fmin(ceil(launches_blocks(launches) / MAX(launches->device->sm_count, 1)), 64);

    scale_to_mean(variant, &remedy.fix);
    remedy.blocks_before = MIN(blocks_that_fit(variant, registers, 0), (uint32_t)most);
    remedy.blocks_after =
        MIN(blocks_that_fit(variant, registers, remedy.added_bytes), (uint32_t)most);
    remedy.needs_dynamic = fix.tile.bytes <= static_bytes &&
                           static_bytes + remedy.added_bytes > ARCH_DEFAULT_BLOCK_SHARED_BYTES;
    return remedy;
}

static void propose(struct remedies *remedies, const struct remedy *remedy)
{
    bool cannot_launch = remedy->blocks_before > 0 && remedy->blocks_after == 0;

    if (remedy->fix.kind != FIX_NONE && !cannot_launch)
        remedies->items[remedies->count++] = *remedy;
}

/* Where both help. A pad that does much less is a distraction, as is a swizzle that adds little. */
static void choose(struct remedies *remedies, const struct remedy *pad,
                   const struct remedy *swizzle)
{
    double padded = (double)pad->fix.wavefronts_after;
    double swizzled = (double)swizzle->fix.wavefronts_after;

    if (swizzled <= MOST_OF_A_PAD * padded) {
        propose(remedies, swizzle);
    } else if (remedy_costs_occupancy(pad) || pad->needs_dynamic) {
        propose(remedies, swizzle);
        propose(remedies, pad);
    } else {
        propose(remedies, pad);
        if (swizzled == padded)
            propose(remedies, swizzle);
    }
}

struct remedies remedies_of(const struct variant *variant, const struct finding *finding)
{
    struct remedy tested[FIX_KIND_COUNT] = {0};
    const struct remedy *pad = &tested[FIX_PAD], *swizzle = &tested[FIX_SWIZZLE];
    struct remedies remedies = {0};
    enum author author = author_of(variant, finding->site);
    const char *lines = finding->site ? finding->site->fixes : NULL;

    if (!finding_is_of_conflicts(finding->kind) || author == AUTHOR_TRITON ||
        author == AUTHOR_LIBRARY)
        return remedies;
    for (struct fix fix; fix_read(&lines, &fix);) {
        remedies.tested = true;
        remedies.tile = fix.tile;
        if (fix.kind != FIX_NONE)
            tested[fix.kind] = weigh(variant, fix);
    }
    if (pad->fix.kind == FIX_PAD && swizzle->fix.kind == FIX_SWIZZLE) {
        choose(&remedies, pad, swizzle);
    } else {
        propose(&remedies, pad);
        propose(&remedies, swizzle);
    }
    return remedies;
}

/*
 * A wide load serves twice as many where they read in pairs, which its count of wavefronts shows.
 */
unsigned lanes_per_wavefront(const struct site_record *site)
{
    enum { BANK_ROW_BYTES = 128, WIDEST_BYTES = 16 };
    unsigned lanes = BANK_ROW_BYTES / MIN(MAX(site->width_bytes, 4), WIDEST_BYTES), groups = 0;
    uint32_t active = lane_addresses_read(site->lane_addresses).active;

    if (lanes == REQUEST_LANES)
        return lanes;
    for (unsigned first = 0; first < REQUEST_LANES; first += lanes)
        if (active >> first & ((1U << lanes) - 1))
            groups++;
    return 2 * (site->wavefronts - site->conflicts) <= groups * site->requests ? 2 * lanes : lanes;
}
