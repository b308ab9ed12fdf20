#include "analysis/profile/means.h"

#include <stdlib.h>

/* A number for first launches, and one for later ones. */
struct split {
    double first, later;
};

/* A sample of a first launch also stands for the later ones that repeated it exactly. */
static struct split launches_of(const struct sample_row *sample)
{
    double first = sample->cold ? 1 : 0;

    return (struct split){first, (double)sample->weight - first};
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

bool means_add(struct means *means, const struct sample_row *sample, const struct figures *figures)
{
    struct split launches = launches_of(sample);

    return add_to_sums(&means->first, figures, launches.first) &&
           add_to_sums(&means->later, figures, launches.later);
}

static const struct sums *or_empty(const struct sums *sums)
{
    static const struct sums empty;

    return sums ? sums : &empty;
}

static bool warms_up(enum metric metric)
{
    return metric == METRIC_DURATION_NS || metric == METRIC_DRAM_READ_BYTES ||
           metric == METRIC_DRAM_WRITE_BYTES || metric == METRIC_DRAM_BYTES_LOW ||
           metric == METRIC_DRAM_BYTES_HIGH;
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

struct figure means_figure(const struct means *means, enum metric metric, uint64_t launches)
{
    struct figure first = mean_of(or_empty(means->first), metric);
    struct figure later = mean_of(or_empty(means->later), metric);

    if (!figure_known(first) && !figure_known(later))
        return means_are_cold(means) || !later.cause ? first : later;
    if (!figure_known(later))
        return first;
    if (!figure_known(first) || warms_up(metric))
        return later;

    double share = first_share(
        (struct split){means->first->weights[metric], means->later->weights[metric]}, launches);
    struct figure mean = figure_sum(figure_scaled(first, share), figure_scaled(later, 1 - share));

    /* In this form, launches that agree give their value without a rounding error. */
    mean.value = later.value + share * (first.value - later.value);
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
    return or_empty(means->first)->launches + or_empty(means->later)->launches;
}

bool means_are_cold(const struct means *means)
{
    return or_empty(means->first)->launches > 0 && or_empty(means->later)->launches == 0;
}

void means_free(struct means *means)
{
    free(means->first);
    free(means->later);
}
