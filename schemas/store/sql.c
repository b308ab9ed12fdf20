#include "schemas/store/sql.h"

#include <string.h>

bool sql_failed(sqlite3 *db, struct error *err)
{
    int code = sqlite3_errcode(db) & 0xff;
    int reason = sqlite3_system_errno(db);

    /* A failed commit leaves its reason with the file alone. */
    if (code == SQLITE_IOERR && !reason)
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &reason);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && reason)
        return error_set(err, "%s", strerror(reason));
    return error_set(err, "%s", sqlite3_errmsg(db));
}

bool sql_execute(sqlite3 *db, const char *sql, struct error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || sql_failed(db, err);
}

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, struct error *err)
{
    sqlite3_stmt *statement = NULL;

    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        sql_failed(db, err);
    return statement;
}

bool sql_integer(sqlite3 *db, const char *sql, int64_t *value, struct error *err)
{
    sqlite3_stmt *statement = sql_prepare(db, sql, err);

    if (!statement)
        return false;
    int result = sqlite3_step(statement);
    bool ok = result == SQLITE_ROW || result == SQLITE_DONE || sql_failed(db, err);

    *value = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return ok;
}
