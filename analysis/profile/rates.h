/* From DRAM bytes to bandwidth. */
#pragma once

#include "analysis/profile/variant.h"

/* Fills the DRAM rates. `counted_duration` is the mean time of the launches that counters read. */
void rates_derive(struct figures *figures, const struct launches *launches,
                  struct figure counted_duration);

/* Read and written together. */
struct figure dram_bytes(const struct figures *figures);
