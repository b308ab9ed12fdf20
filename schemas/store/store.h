/* Opens what the user names as one profile, for reading. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schemas/store/database.h"

struct store;

/*
 * Each path is a profile, a directory of profiles, or the name of one whose run was killed and
 * left its parts in PATH.d. Several files are merged into a temporary one. No input is ever
 * changed; a foreign, damaged or newer one is an error that names it. NULL on failure.
 */
struct store *store_open(const char *const *paths, size_t count, struct error *err);

/* Accepts NULL. */
void store_close(struct store *store);

/* For the readers in schemas/. */
sqlite3 *store_database(struct store *store);

/* Whether the path names a profile in any of those ways, rather than a binary, say. */
bool store_recognizes(const char *path);

/* The newest profile in the current directory, finished or not. NULL if there is none. */
const char *store_newest(struct arena *arena, struct error *err);
