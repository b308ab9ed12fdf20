/* The little that SQLite's API leaves to its callers. For schemas/ alone. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"

/* Sets err from the connection's last failure, with the system's reason, and returns false. */
bool sql_failed(sqlite3 *db, struct error *err);

/* Runs any number of statements. */
bool sql_execute(sqlite3 *db, const char *sql, struct error *err);

/* The caller finalizes the result. NULL on failure. */
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, struct error *err);

/* The first column of the first row; 0 where there is no row. */
bool sql_integer(sqlite3 *db, const char *sql, int64_t *value, struct error *err);

/* Valid until the next step. NULL for NULL. */
static inline const char *sql_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static inline int64_t sql_integer_or(sqlite3_stmt *row, int column, int64_t if_null)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? if_null
                                                           : sqlite3_column_int64(row, column);
}
