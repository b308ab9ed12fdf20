#include "simulator/traffic/margins.h"

#include <math.h>

#include "simulator/traffic/request.h"

#define STANDARD_ERRORS 3
/*
 * A step between two neighbouring observations moves the mean by about this many of their shares.
 */
#define SHARES_OF_A_STEP 2
/* What n draws all missed is, 19 times in 20, rarer than 3 in n. */
#define RULE_OF_THREE 3

struct observations {
    double count, sum, squares, least, most;
};

/* One count, such as sectors, across a sample. A mirrored pair is one observation: its mean. */
struct survey {
    struct observations blocks, strata[SAMPLE_STRATA];
    double corners; /* the mean of the grid's first block and its last */
};

static void observe(struct observations *seen, double value)
{
    seen->least = seen->count ? fmin(seen->least, value) : value;
    seen->most = fmax(seen->most, value);
    seen->count++;
    seen->sum += value;
    seen->squares += value * value;
}

static double mean_of(const struct observations *seen)
{
    return seen->sum / fmax(seen->count, 1);
}

static double deviation_of(const struct observations *seen)
{
    if (seen->least == seen->most)
        return 0;
    return sqrt(fmax(seen->squares - seen->sum * mean_of(seen), 0) / (seen->count - 1));
}

static double count_at(const void *counts, size_t member)
{
    return (double)*(const uint64_t *)((const char *)counts + member);
}

/* `member` is the count's offset in struct block_totals. */
static struct survey take_survey(const struct sampled_blocks *seen, size_t member)
{
    const struct sampled_block *chosen = seen->sample->blocks;
    uint64_t count = MIN(seen->sample->count, MAX_COMPARED_BLOCKS);
    struct survey survey = {0};
    double previous = 0;

    for (uint64_t turn = 0; turn < count; turn++) {
        if (!seen->blocks[turn].has_run)
            continue;

        double value = count_at(&seen->blocks[turn], member);
        bool is_paired =
            turn + 1 < count && chosen[turn + 1].mirrors_previous && seen->blocks[turn + 1].has_run;

        observe(&survey.blocks, value);
        if (turn > 0 && turn < SAMPLE_BLOCKS_WITH_CORNERS)
            survey.corners += value / 2;
        if (chosen[turn].mirrors_previous && seen->blocks[turn - 1].has_run)
            observe(&survey.strata[chosen[turn].stratum], (previous + value) / 2);
        else if (!is_paired)
            observe(&survey.strata[chosen[turn].stratum], value);
        previous = value;
    }
    return survey;
}

/* How far the mean of `count` observations like these may lie from their stratum's. */
static double error_of_mean(const struct observations *like, double count)
{
    return STANDARD_ERRORS * deviation_of(like) / sqrt(count) +
           SHARES_OF_A_STEP * (like->most - like->least) / (count + 1);
}

static double sampling_error(const struct sampled_blocks *seen, const struct survey *survey)
{
    const struct observations *ends = &survey->strata[SAMPLE_ENDS];
    unsigned largest = seen->sample->blocks[0].stratum;
    struct observations inner = survey->strata[largest];
    double typical = mean_of(&inner), error = 0;

    if (seen->sample->sizes[SAMPLE_ENDS])
        observe(&inner, ends->count ? mean_of(ends) : survey->corners);
    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        const struct observations *own = &survey->strata[stratum];
        double unseen = (double)(seen->sample->sizes[stratum] - seen->finished[stratum]);

        if (!own->count)
            error += unseen * fmax(survey->blocks.most - typical, typical - survey->blocks.least);
        else if (stratum == largest || own->count < 2)
            error += unseen * error_of_mean(&inner, own->count);
        else
            error += unseen * error_of_mean(own, own->count);
    }
    return error;
}

static struct sim_amount with_ends(const struct sampled_blocks *seen, size_t member,
                                   double estimate, bool is_open)
{
    struct survey survey = take_survey(seen, member);
    double error = sampling_error(seen, &survey);
    double low = estimate - error, high = estimate + error, unseen = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
        unseen += (double)(seen->sample->sizes[stratum] - seen->finished[stratum]);
    if (is_open) {
        double unlike = unseen * fmin(RULE_OF_THREE / survey.blocks.count, 1);

        /* Such a block is taken to do nothing, or the most seen and one more for each thread. */
        low -= unlike * mean_of(&survey.blocks);
        high += unlike * (survey.blocks.most + (double)WARP_LANES * seen->block_warps);
    }
    return (struct sim_amount){estimate, floor(fmax(low, survey.blocks.sum)),
                               fmin(ceil(high), 0x1p63)};
}

void margins_of_counts(const struct sampled_blocks *seen, enum sim_traffic traffic,
                       const struct sim_counts *total, struct sim_range *range)
{
    for (size_t member = 0; member < sizeof *total; member += sizeof(uint64_t)) {
        struct sim_amount count =
            with_ends(seen, offsetof(struct block_totals, of[traffic]) + member,
                      count_at(total, member), range->is_open);

        *(uint64_t *)((char *)&range->low + member) = (uint64_t)count.low;
        *(uint64_t *)((char *)&range->high + member) = (uint64_t)count.high;
    }
}

void margins_of_bulk(const struct sampled_blocks *seen, enum sim_traffic traffic, bool is_open,
                     struct sim_amount *sectors)
{
    if (sectors->value > 0)
        *sectors = with_ends(seen, offsetof(struct block_totals, bulk_sectors[traffic]),
                             sectors->value, is_open);
}

void margins_of_work(const struct sampled_blocks *seen, enum sim_work kind,
                     struct sim_work_total *total)
{
    total->amount = with_ends(seen, offsetof(struct block_totals, work[kind]), total->amount.value,
                              total->is_open);
}
