#include "analysis/profile/order.h"

#include <math.h>
#include <string.h>

const char *const order_names[ORDER_COUNT + 1] = {
    [ORDER_TIME] = "time",         [ORDER_MEDIAN] = "median",
    [ORDER_LAUNCHES] = "launches", [ORDER_REGISTERS] = "registers",
    [ORDER_SPILLS] = "spills",     [ORDER_CONFLICTS] = "conflicts",
    [ORDER_DRAM] = "dram",         [ORDER_OCCUPANCY] = "occupancy",
    [ORDER_NAME] = "name",         [ORDER_FIRST_LAUNCH] = "first-launch",
};

static double value_or_last(const struct variant *variant, enum metric metric, double sign)
{
    struct figure figure = variant_figure(variant, metric);

    return figure_known(figure) ? sign * figure.value : -INFINITY;
}

static double sum_or_last(const struct variant *variant, enum metric first, enum metric second)
{
    return figure_known(variant_figure(variant, first)) ? variant_sum(variant, first, second)
                                                        : -INFINITY;
}

/* The highest comes first. */
static double score(const struct variant *variant, enum order order)
{
    switch (order) {
    case ORDER_MEDIAN:
        return value_or_last(variant, METRIC_DURATION_NS, 1);
    case ORDER_LAUNCHES:
        return variant->launches ? (double)variant->launches->count : 0;
    case ORDER_REGISTERS:
        return value_or_last(variant, METRIC_REGISTERS, 1);
    case ORDER_SPILLS:
        return figure_known(variant_figure(variant, METRIC_SPILL_STORE_BYTES))
                   ? variant_spill_bytes(variant)
                   : -INFINITY;
    case ORDER_CONFLICTS:
        return value_or_last(variant, METRIC_SHARED_CONFLICTS, 1);
    case ORDER_DRAM:
        return value_or_last(variant, METRIC_DRAM_BYTES_PER_SECOND, 1);
    case ORDER_OCCUPANCY:
        return value_or_last(variant, METRIC_OCCUPANCY, -1);
    default:
        return 0;
    }
}

static int compare_first_launches(const struct variant *left, const struct variant *right)
{
    return COMPARE(left->launches ? left->launches->first_start_ns : INT64_MAX,
                   right->launches ? right->launches->first_start_ns : INT64_MAX);
}

static int compare_bytes(const struct variant *left, const struct variant *right)
{
    return COMPARE(sum_or_last(right, METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES),
                   sum_or_last(left, METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES));
}

static int compare_variants(const void *a, const void *b, void *context)
{
    const struct variant *left = a, *right = b;
    enum order order = *(enum order *)context;
    int result = COMPARE(score(right, order), score(left, order));

    if (order == ORDER_NAME)
        result = strcmp(left->kernel->name, right->kernel->name);
    if (order == ORDER_FIRST_LAUNCH)
        result = compare_first_launches(left, right);
    if (order == ORDER_DRAM && !result)
        result = compare_bytes(left, right);
    if (!result)
        result = COMPARE(variant_total_ns(right), variant_total_ns(left));
    if (!result)
        result = COMPARE(variant_work(right), variant_work(left));
    if (!result)
        result = compare_first_launches(left, right);
    if (!result)
        result = COMPARE(score(right, ORDER_SPILLS), score(left, ORDER_SPILLS));
    return result ? result : strcmp(left->kernel->name, right->kernel->name);
}

void summary_sort(struct summary *summary, enum order order)
{
    if (summary->variants.count > 1)
        qsort_r(summary->variants.items, summary->variants.count, sizeof *summary->variants.items,
                compare_variants, &order);
}
