#pragma once

#include "simulator/layout/array.h"

/*
 * Finds the best pad and the best swizzle of an array, and keeps each in `replay` if it helps.
 * `wavefronts` are those of all the launch's shared accesses.
 */
void search_layouts(const struct shared_array *array, cost_function *cost_of, uint64_t wavefronts,
                    struct sim_layout_trial *replay);
