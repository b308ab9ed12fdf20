/* What can still be said about a run that recorded no launch. */
#pragma once

#include "analysis/system/facts.h"
#include "schemas/store/census.h"
#include "schemas/store/profile_write.h"

/*
 * Stores why, unless a process has said so already, and the compiled figures of the program's
 * kernels.
 */
void empty_explain(struct profile_writer *writer, const struct census *census,
                   const struct facts *facts, const char *program);
