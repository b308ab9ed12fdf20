#include "analysis/profile/compare/ranges.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

struct range range_stated(struct figure figure)
{
    struct range range = {figure.value, figure.value};

    if (figure_has_range(figure))
        range = (struct range){figure.low, figure.high};
    if (figure.bound == BOUND_AT_MOST && figure.source != SOURCE_MEASURED)
        range.low = 0;
    if (figure.bound == BOUND_AT_LEAST)
        range.high = INFINITY;
    return range;
}

/* No block can use a kind of memory that the kernel does not have. */
static bool is_ruled_out(const struct variant *variant, enum metric metric)
{
    struct figure stack = variant_figure(variant, METRIC_STACK_BYTES);
    const char *key = metric_table[metric].key;

    if (string_starts(key, "local_"))
        return figure_known(stack) && stack.bound == BOUND_EXACT && stack.value == 0;
    return string_starts(key, "shared_") &&
           launches_lack_shared_memory(variant->launches, variant->figures);
}

struct range range_possible(const struct variant *variant, enum metric metric, struct figure figure)
{
    /* The floor bounds the time. As a figure of its own, it is as sure as the counts behind it. */
    if (metric == METRIC_FLOOR_NS && figure_known(figure) && !figure.cause)
        figure.bound = BOUND_ESTIMATE;

    bool is_sampled = figure.source == SOURCE_SIMULATED && figure.bound != BOUND_EXACT &&
                      variant->launches && variant->launches->skipped_blocks;
    bool is_open = variant->launches && cause_may_hide_work(figure.cause);

    if (!is_open && (!is_sampled || figure_has_range(figure)))
        return range_stated(figure);
    if (figure.value == 0 && is_ruled_out(variant, metric))
        return (struct range){0, 0};
    if (is_open && figure_has_range(figure))
        return (struct range){figure.low, INFINITY};
    /* At worst, one block of the sample stood for the whole grid. */
    return (struct range){figure.value / launches_blocks(variant->launches), INFINITY};
}

static bool ran_machine_code(const struct variant *variant)
{
    return variant->launches->simulation.executed == EXECUTED_MACHINE_CODE;
}

bool variants_share_model(const struct variant *a, const struct variant *b)
{
    return ran_machine_code(a) == ran_machine_code(b) &&
           string_equal(variant_device_name(a), variant_device_name(b));
}

double variants_shared_sample(const struct variant *a, const struct variant *b)
{
    const struct launches *x = a->launches, *y = b->launches;

    if (!x || !y || !x->skipped_blocks || !variants_share_model(a, b) ||
        x->simulation.blocks_sampled != y->simulation.blocks_sampled ||
        memcmp(x->grid, y->grid, sizeof x->grid) != 0)
        return 0;
    return (double)x->simulation.blocks_sampled / launches_blocks(x);
}

/* A lower bound without a cause is one by definition, and not for want of counting. */
bool figure_is_fully_simulated(const struct variant *variant, struct figure figure)
{
    return figure.source == SOURCE_SIMULATED && variant->launches &&
           !variant->launches->skipped_blocks && !cause_may_hide_work(figure.cause) &&
           !(figure.bound == BOUND_AT_LEAST && figure.cause);
}
