#pragma once

#include "base/arena.h"
#include "schemas/tables/record.h"

/* Fills in the run's git revision and whether its tree is dirty, where those can be learned. */
void revision_describe(struct run_record *run, struct arena *arena);
