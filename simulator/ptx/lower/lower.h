/* From PTX to the IR. */
#pragma once

#include "simulator/ir/ir.h"
#include "simulator/ptx/ptx.h"

/*
 * Fills a kernel that has only its symbols, which are the module's functions. `variable_numbers`
 * gives the module variable for each ptx_variable.index. An instruction that cannot be lowered
 * becomes an unsupported one, and is no failure.
 */
bool ptx_lower(const struct ptx_module *module, const struct ptx_function *function,
               const uint32_t *variable_numbers, struct ir_kernel *kernel, struct error *err);

/* The chain, without compiler-made code, in `arena`. NULL where nothing is left. */
const struct sim_location *ptx_copy_locations(const struct ptx_module *module,
                                              const struct ptx_location *location,
                                              struct arena *arena);
