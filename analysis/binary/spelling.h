/* The ways in which people see and type the name of one kernel. */
#pragma once

#include "base/arena.h"

enum { SPELLING_COUNT = 7 };

/*
 * A demangled name whole, without its return type, without its signature and without template
 * arguments, and the last three without namespaces too. False when memory runs out.
 */
bool spellings_of(struct arena *arena, const char *name, const char *spellings[SPELLING_COUNT]);

/*
 * The name less what sources, demanglers and people write differently: blanks, `const`, casts of
 * template arguments and the suffixes of numbers. NULL when memory runs out.
 */
char *spelling_squeeze(struct arena *arena, const char *name);

/* Whether `typed` is one of the demangled name's spellings, where ".." is a table's gap. */
bool name_is_spelled(const char *name, const char *typed);
