/* How much a profile holds, for a launcher that must decide what to say about it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct census {
    int64_t processes, incomplete_processes, kernels, launches, notes;
};

bool census_take(const char *path, struct census *census, struct error *err);
