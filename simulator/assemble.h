/* From a kernel's IR to ops that can run. */
#pragma once

#include "simulator/machine/executable.h"

/* Runs the passes over executable->ir, and fills in the rest. */
bool executable_assemble(struct executable *executable, enum sim_vectors vectors,
                         struct error *err);
/* Accepts NULL, and one that is half built. */
void executable_free(struct executable *executable);
