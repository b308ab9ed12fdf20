/*
 * What each value may point into. An origin is a variable or a kernel parameter, and a set of
 * them is 64 bits, which several origins may share. Pointers of different origins are taken not to
 * overlap; one that was loaded from memory may point anywhere.
 */
#pragma once

#include "simulator/ir/ir.h"

typedef uint64_t origin_set;

#define ANY_ORIGIN UINT64_MAX

/* One set for each value; empty for what seems no pointer. NULL when memory runs out. */
origin_set *origins_find(const struct ir_function *function, struct arena *arena);
