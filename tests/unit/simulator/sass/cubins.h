/* kernels.cu, compiled for an old architecture and a new one. */
#pragma once

#include "base/text.h"
#include "simulator/machine_code.h"
#include "tests/unit/unit.h"

#define CUBIN_COUNT 2

struct loaded_cubin {
    struct text bytes;
    struct sim_machine_code *code;
};

struct loaded_cubin cubin_load(unsigned index);
void cubin_unload(struct loaded_cubin *cubin);
