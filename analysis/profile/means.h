/*
 * The mean launch of a kernel and shape, from the samples of one source. A first launch is always
 * sampled and may be unlike the rest, so it stands for itself alone, and the later samples stand
 * for all other launches, each for as many as it says. DRAM bytes and time warm up: they leave
 * first launches out if they can.
 */
#pragma once

#include "schemas/store/profile_read.h"

/* Some launches' figures, added up. */
struct sums {
    double launches; /* those that have any figure */
    struct figures figures;
    double weights[METRIC_COUNT]; /* the launches that have each */
};

/* Of samples that say how many launches they stand for. */
struct extremes {
    double represented;
    double least[METRIC_COUNT], most[METRIC_COUNT];
};

/* Zeroed, it has no samples. */
struct means {
    struct sums *first, *later; /* NULL until there is such a sample */
    struct extremes *extremes;  /* the same */
    double sampled,
        sampled_cold; /* launches whose figures are known, and the first ones of those */
};

/* False when memory runs out. */
bool means_add(struct means *means, const struct sample_row *sample, const struct figures *figures);

/* `launches` counts those that were not sampled too. Where they may differ, it is an estimate. */
struct figure means_figure(const struct means *means, enum metric metric, uint64_t launches);
/* The sample's part in the mean of a count, from 0 to 1. */
double means_share(const struct means *means, const struct sample_row *sample, uint64_t launches);

/* How many launches were sampled, and whether all of those were first launches. */
double means_launches(const struct means *means);
bool means_are_cold(const struct means *means);

/* Whether the mean takes in first launches whose figure is unlike the later ones'. */
bool means_mix_unlike_first(const struct means *means, enum metric metric);
void means_free(struct means *means);
