/* Chooses the handler for an instruction. */
#pragma once

#include "simulator/ops/vector_build.h"

/*
 * Sets the op's handler and attributes, and adds the instruction's sites and traits to the
 * executable. One that cannot run gets a handler that faults. False when memory runs out.
 */
bool select_handler(struct executable *executable, const struct vector_build *build,
                    const struct ir_function *function, const struct ir_instruction *instruction,
                    struct op *op);

/* Makes a load or store use the pattern of an earlier one, which had the same addresses. */
void share_pattern(const struct vector_build *build, struct op *op, uint32_t pattern);
