/* The values that a figure may stand for, and when two figures need no such allowance. */
#pragma once

#include "analysis/profile/variant.h"

struct range {
    double low, high;
};

/*
 * What the figure's bound or range allows. A hardware counter is taken as read: where it includes
 * more than it names, it does so alike in every revision.
 */
struct range range_stated(struct figure figure);

/* The same, but a sample of blocks that states no range says only what it saw. */
struct range range_possible(const struct variant *variant, enum metric metric,
                            struct figure figure);

/* Whether the same form of code was simulated on the same GPU, with the same model of its cache. */
bool variants_share_model(const struct variant *a, const struct variant *b);

/* The part of the grid that was sampled, if it was the same blocks in both; otherwise 0. */
double variants_shared_sample(const struct variant *a, const struct variant *b);

/* Whether the figure is simulated from every block and every access. */
bool figure_is_fully_simulated(const struct variant *variant, struct figure figure);
