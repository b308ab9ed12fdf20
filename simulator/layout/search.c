/* Every candidate is screened on a few requests, and only the best is replayed on them all. */
#include "simulator/layout/search.h"

#include <math.h>

#define MOST_ROWS_PER_PHASE 32
#define SCREENED_REQUESTS 256
#define LEAST_SCREENED_OF_A_SITE 2
/* More than this after the last column is taken for data that the witnesses did not touch. */
#define MOST_PAD_TO_DROP 32
/* Scattered addresses gain a little under some layout by chance. */
#define LEAST_GAIN 0.1 /* of the array's wavefronts */
#define LEAST_GAIN_AT_RISK 0.4
#define LEAST_REMOVED 0.2 /* of its conflicts */
#define WORTH_MORE 0.02   /* of its wavefronts, for a larger pad or a longer swizzle */

struct search {
    const struct shared_array *array;
    cost_function *cost_of;
    struct tile_layout best;
    double least_wavefronts;
};

static unsigned conflicts_under(const struct search *search, const struct tile_layout *layout,
                                const struct access *access, const struct kept_request *request)
{
    uint32_t start = search->array->tile.start;
    uint64_t addresses[WARP_LANES] = {0};

    each_lane (lane, request->mask)
        addresses[lane] = start + tile_place(layout, request->addresses[lane] - start);
    return search->cost_of(access->rule, addresses, request->mask).conflicts;
}

/* The site's wavefronts in the whole launch, judged by at most `most` of its kept requests. */
static double replay_access(const struct search *search, const struct tile_layout *layout,
                            const struct access *access, size_t most)
{
    const struct sim_counts *counts = &access->site->counts;
    double needed = (double)(counts->wavefronts - counts->conflicts);
    double kept_needed = 0, before = 0, after = 0;
    /* An odd step does not fall in with a loop's period. */
    size_t step = access->requests.count <= most ? 1 : access->requests.count / most | 1;

    for (size_t i = 0; i < access->requests.count; i += step) {
        const struct kept_request *request = access->requests.items[i];

        kept_needed += request->wavefronts - request->conflicts;
        before += request->conflicts;
        after += conflicts_under(search, layout, access, request);
    }
    if (after < before)
        return needed + (double)counts->conflicts * after / before;
    return (double)counts->wavefronts + needed * (after - before) / kept_needed;
}

static double replay_array(const struct search *search, const struct tile_layout *layout,
                           size_t most_of_a_site)
{
    double wavefronts = 0;

    for (size_t i = 0; i < search->array->access_count; i++)
        wavefronts += replay_access(search, layout, &search->array->accesses[i], most_of_a_site);
    return wavefronts;
}

/* Candidates come simplest first. */
static void screen(struct search *search, struct tile_layout layout)
{
    const struct shared_array *array = search->array;
    double margin = WORTH_MORE * search->least_wavefronts;

    if (search->least_wavefronts - margin <= (double)(array->wavefronts - array->conflicts))
        return;

    double wavefronts = replay_array(
        search, &layout, MAX(SCREENED_REQUESTS / array->access_count, LEAST_SCREENED_OF_A_SITE));

    if (wavefronts < search->least_wavefronts - margin) {
        search->best = layout;
        search->least_wavefronts = wavefronts;
    }
}

/* The bytes at the end of each row that look like a pad: nothing touches them. */
static uint32_t present_pad(const struct shared_array *array, uint32_t row_bytes)
{
    uint32_t used = 0;

    for (size_t i = 0; i < array->access_count; i++) {
        const struct access *access = &array->accesses[i];

        array_each (request, &access->requests)
            each_lane (lane, (*request)->mask)
                used = MAX(used, ((*request)->addresses[lane] - array->tile.start) % row_bytes +
                                     access->rule.lane_bytes);
    }

    uint32_t pad = row_bytes - MIN(used, row_bytes);

    return pad <= MOST_PAD_TO_DROP && 2 * pad <= used && used % MOST_PAD_TO_DROP == 0 ? pad : 0;
}

static uint32_t grain_of(const struct shared_array *array)
{
    return MAX(array->tile.access_bytes, WORD_BYTES);
}

static void screen_pads(struct search *search, uint32_t row_bytes, uint32_t present)
{
    uint32_t grain = grain_of(search->array);

    for (uint32_t pad = grain; pad < BANK_ROW_BYTES && 2 * pad <= row_bytes; pad += grain) {
        screen(search, (struct tile_layout){row_bytes, (int32_t)pad});
        if (pad <= present)
            screen(search, (struct tile_layout){row_bytes, -(int32_t)pad});
    }
}

static void screen_swizzles(struct search *search, uint32_t row_bytes, uint32_t present)
{
    uint32_t used = row_bytes - present;

    for (uint32_t rows = 1; rows <= MOST_ROWS_PER_PHASE; rows *= 2)
        for (uint32_t chunk = grain_of(search->array); chunk < BANK_ROW_BYTES; chunk *= 2)
            for (uint32_t phases = 2; chunk * phases <= BANK_ROW_BYTES; phases *= 2)
                if (used % (chunk * phases) == 0)
                    screen(search,
                           (struct tile_layout){row_bytes, -(int32_t)present, chunk, rows, phases});
}

/* Zeroed unless the best that was screened helps on every kept request together. */
static struct sim_fix confirm(const struct search *search, double least_gain,
                              uint64_t launch_wavefronts)
{
    const struct shared_array *array = search->array;

    if (!search->best.row_bytes)
        return (struct sim_fix){0};

    double gain = (double)array->wavefronts - replay_array(search, &search->best, SIZE_MAX);

    if (gain < least_gain * (double)array->wavefronts ||
        gain < LEAST_REMOVED * (double)array->conflicts)
        return (struct sim_fix){0};
    return (struct sim_fix){search->best, launch_wavefronts - (uint64_t)llround(gain)};
}

/*
 * A 16-byte load may be one that the compiler joined, and it may not see through an XOR to
 * join it again. ldmatrix is as wide as it was written.
 */
static bool may_fall_apart(const struct shared_array *array)
{
    for (size_t i = 0; i < array->access_count; i++) {
        const struct access *access = &array->accesses[i];

        if (access->rule.lane_bytes > 2 * WORD_BYTES && access->rule.traffic == SIM_SHARED_LOAD &&
            !access_is_of_matrix(access))
            return true;
    }
    return false;
}

void search_layouts(const struct shared_array *array, cost_function *cost_of, uint64_t wavefronts,
                    struct sim_layout_trial *replay)
{
    /* An array without rows is padded or swizzled at each round of the banks, as scans' are. */
    uint32_t row_bytes = array->tile.row_bytes ?: BANK_ROW_BYTES;
    uint32_t present = array->tile.row_bytes ? present_pad(array, row_bytes) : 0;
    struct search pads = {array, cost_of, .least_wavefronts = (double)array->wavefronts};
    struct search swizzles = pads;

    screen_pads(&pads, row_bytes, present);
    screen_swizzles(&swizzles, row_bytes, present);
    replay->pad = confirm(&pads, LEAST_GAIN, wavefronts);
    replay->swizzle =
        confirm(&swizzles, may_fall_apart(array) ? LEAST_GAIN_AT_RISK : LEAST_GAIN, wavefronts);
}
