/* What the fuzzers of both front ends do with a module. */
#pragma once

#include "simulator/simulator.h"

/* Places its variables, and runs its first few kernels briefly: whole, and for addresses only. */
void fuzz_launch(struct sim_module *module);
