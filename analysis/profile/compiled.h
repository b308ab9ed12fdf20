/* The kernels of binaries in the form of a profile's summary, so that both share their writers. */
#pragma once

#include "analysis/binary/inventory.h"
#include "analysis/profile/summary.h"

/*
 * Fills a zeroed summary, with notes for what could not be read. It borrows from the inventory,
 * and each variant's `kernel` is the start of a struct inventory_kernel. False when memory runs
 * out.
 */
bool summary_from_inventory(struct summary *summary, const struct inventory *inventory);
