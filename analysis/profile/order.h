/* The orders in which a summary's variants can stand. */
#pragma once

#include "analysis/profile/summary.h"

/* Each puts the worst or the largest first, but for names and the order of first launches. */
enum order {
    ORDER_TIME,
    ORDER_MEDIAN,
    ORDER_LAUNCHES,
    ORDER_REGISTERS,
    ORDER_SPILLS,
    ORDER_CONFLICTS,
    ORDER_DRAM,
    ORDER_OCCUPANCY,
    ORDER_NAME,
    ORDER_FIRST_LAUNCH,
    ORDER_COUNT
};

/* Ends with NULL. */
extern const char *const order_names[ORDER_COUNT + 1];

/* Variants that lack the figure come last. Ties go by time, then traffic, then first launch. */
void summary_sort(struct summary *summary, enum order order);
