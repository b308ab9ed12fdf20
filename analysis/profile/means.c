#include "analysis/profile/means.h"

#include <math.h>
#include <stdlib.h>

#define UNLIKE_SHARE 0.01

/* A number for first launches, and one for later ones. */
struct split {
    double first, later;
};

/* A sample of a first launch also stands for the later ones that repeated it exactly. */
static struct split launches_of(const struct sample_row *sample)
{
    double first = sample->cold ? 1 : 0;

    return (struct split){first, (double)MAX(sample->weight, sample->represents) - first};
}

static bool has_values(const struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (figure_known(figures->of[metric]))
            return true;
    return false;
}

static bool add_to_sums(struct sums **sums, const struct figures *figures, double launches)
{
    if (launches == 0)
        return true;
    if (!*sums && !(*sums = calloc(1, sizeof **sums)))
        return false;
    if (has_values(figures)) {
        /* Why other launches were not sampled says nothing of what this sample lacks. */
        if ((*sums)->launches == 0)
            **sums = (struct sums){0};
        (*sums)->launches += launches;
    } else if ((*sums)->launches > 0) {
        return true;
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure *sum = &(*sums)->figures.of[metric];
        struct figure term = figure_scaled(figures->of[metric], launches);

        if (figure_known(term)) {
            *sum = figure_known(*sum) ? figure_sum(*sum, term) : term;
            (*sums)->weights[metric] += launches;
        } else if (!figure_known(*sum) && !sum->cause) {
            *sum = term;
        }
    }
    return true;
}

static bool add_extremes(struct means *means, const struct sample_row *sample,
                         const struct figures *figures)
{
    bool is_first = !means->extremes;

    if (is_first && !(means->extremes = calloc(1, sizeof *means->extremes)))
        return false;

    struct extremes *extremes = means->extremes;

    extremes->represented += (double)sample->represents;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        double value = figures->of[metric].value;

        extremes->least[metric] = is_first ? value : fmin(extremes->least[metric], value);
        extremes->most[metric] = fmax(extremes->most[metric], value);
    }
    return true;
}

bool means_add(struct means *means, const struct sample_row *sample, const struct figures *figures)
{
    struct split launches = launches_of(sample);

    if (has_values(figures)) {
        means->sampled += (double)sample->weight;
        means->sampled_cold += launches.first;
        if (sample->represents && !add_extremes(means, sample, figures))
            return false;
    }
    return add_to_sums(&means->first, figures, launches.first) &&
           add_to_sums(&means->later, figures, launches.later);
}

static const struct sums *or_empty(const struct sums *sums)
{
    static const struct sums empty;

    return sums ? sums : &empty;
}

/* On a GPU. The simulator's cache always starts empty. */
static bool warms_up(enum metric metric)
{
    return metric == METRIC_DURATION_NS || metric == METRIC_DRAM_READ_BYTES ||
           metric == METRIC_DRAM_WRITE_BYTES;
}

/* The part of all launches that are first launches, given how many of each kind were sampled. */
static double first_share(struct split sampled, uint64_t launches)
{
    if (sampled.later == 0)
        return 1;
    return sampled.first / MAX((double)launches, sampled.first + sampled.later);
}

static struct figure mean_of(const struct sums *sums, enum metric metric)
{
    return figure_divided(sums->figures.of[metric], MAX(sums->weights[metric], 1));
}

static struct figure weighted_mean(const struct means *means, enum metric metric, uint64_t launches)
{
    struct figure first = mean_of(or_empty(means->first), metric);
    struct figure later = mean_of(or_empty(means->later), metric);

    if (!figure_known(first) && !figure_known(later))
        return means_are_cold(means) || !later.cause ? first : later;
    if (!figure_known(later))
        return first;
    if (!figure_known(first) || (later.source == SOURCE_MEASURED && warms_up(metric)))
        return later;

    double share = first_share(
        (struct split){means->first->weights[metric], means->later->weights[metric]}, launches);
    struct figure mean = figure_sum(figure_scaled(first, share), figure_scaled(later, 1 - share));

    /* In this form, launches that agree give their value without a rounding error. */
    mean.value = later.value + share * (first.value - later.value);
    return mean;
}

/* The launches that were not sampled may lie anywhere among those that were. */
static struct figure widened(struct figure mean, const struct extremes *extremes,
                             enum metric metric, double unsampled_share)
{
    if (mean.bound == BOUND_EXACT || (extremes && !figure_has_range(mean)))
        mean.low = mean.high = mean.value;
    mean.bound = BOUND_ESTIMATE;
    if (extremes) {
        mean.low = fmax(mean.low - unsampled_share * (mean.value - extremes->least[metric]), 0);
        mean.high += unsampled_share * (extremes->most[metric] - mean.value);
    }
    return mean;
}

struct figure means_figure(const struct means *means, enum metric metric, uint64_t launches)
{
    const struct extremes *extremes = means->extremes;
    struct figure mean = weighted_mean(means, metric, launches);
    double unsampled_share = 1 - means->sampled / (double)MAX(launches, 1);

    if (unsampled_share <= 0 && mean.cause == CAUSE_UNSEEN_LAUNCHES)
        mean.cause = CAUSE_NONE;
    if (unsampled_share <= 0 || !figure_known(mean) || mean.source == SOURCE_COMPILED ||
        metric == METRIC_DURATION_NS)
        return mean;
    if (mean.bound == BOUND_AT_LEAST) {
        mean.value -= extremes ? unsampled_share * fdim(mean.value, extremes->least[metric]) : 0;
        return mean;
    }
    if (extremes && extremes->represented < (double)launches)
        figure_doubt_other_launches(&mean);
    if (mean.cause == CAUSE_UNSEEN_LAUNCHES ||
        (extremes && extremes->least[metric] < extremes->most[metric]))
        return widened(mean, extremes, metric, unsampled_share);
    return mean;
}

double means_share(const struct means *means, const struct sample_row *sample, uint64_t launches)
{
    struct split sampled = {or_empty(means->first)->launches, or_empty(means->later)->launches};
    struct split own = launches_of(sample);
    double share = first_share(sampled, launches);

    return share * own.first / MAX(sampled.first, 1) +
           (1 - share) * own.later / MAX(sampled.later, 1);
}

double means_launches(const struct means *means)
{
    return means->sampled;
}

bool means_are_cold(const struct means *means)
{
    return means->sampled > 0 && means->sampled == means->sampled_cold;
}

bool means_mix_unlike_first(const struct means *means, enum metric metric)
{
    struct figure first = mean_of(or_empty(means->first), metric);
    struct figure later = mean_of(or_empty(means->later), metric);

    return first.source == SOURCE_SIMULATED && figure_known(later) &&
           fabs(first.value - later.value) > UNLIKE_SHARE * later.value;
}

void means_free(struct means *means)
{
    free(means->first);
    free(means->later);
    free(means->extremes);
}
