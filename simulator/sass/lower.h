/* From machine code to the IR. */
#pragma once

#include "simulator/ir/ir.h"
#include "simulator/machine_code.h"

/*
 * Fills a kernel that has only its symbols, which are the code's externals. An instruction that
 * cannot be lowered becomes an unsupported one, and is no failure.
 */
bool sass_lower(const struct sim_machine_code *code, const struct sim_code_kernel *kernel,
                struct ir_kernel *lowered, struct error *err);
