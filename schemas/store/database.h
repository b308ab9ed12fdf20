/*
 * A profile as a SQLite file: its identity, its version, and how it is opened. No connection uses
 * locks or shared memory, which NFS and Lustre may lack; each file has one writer instead.
 */
#pragma once

#include "base/arena.h"
#include "schemas/store/sql.h"

#define PROFILE_APPLICATION_ID 0x57535441 /* "WSTA" */
#define PROFILE_FORMAT_VERSION 2

/* Opens to write; "" is a temporary file that vanishes on closing. NULL on failure. */
sqlite3 *database_open(const char *path, bool create, struct error *err);

/* Opens a file that nobody is writing, and cannot change it. */
sqlite3 *database_open_immutable(const char *path, struct error *err);
char *database_immutable_uri(struct arena *arena, const char *path);

/* Fills an empty database with the schema and the metric table. */
bool database_create_schema(sqlite3 *db, struct error *err);

/*
 * From the header alone. Refuses a foreign, truncated or newer file with a message that names it.
 */
bool database_check(const char *path, int *format_version, struct error *err);
bool database_is_sqlite(const char *path);

/* Brings a private copy of an older profile up to PROFILE_FORMAT_VERSION. */
bool database_migrate(sqlite3 *db, int format_version, struct error *err);
