/* Stands in for the GPU's memory once a launch has gone: it has addresses, and no contents. */
#pragma once

#include "injection/shadow/snapshot.h"

/*
 * Reading it fails, or gives zeros. Also gives the module's variables addresses. Borrows the
 * snapshot. NULL when memory runs out.
 */
struct sim_memory *absent_memory_open(const struct snapshot *snapshot, struct sim_module *module,
                                      bool reads_zeros);
