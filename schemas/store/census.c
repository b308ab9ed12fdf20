#include "schemas/store/census.h"

#include "schemas/store/database.h"

bool census_take(const char *path, struct census *census, struct error *err)
{
    sqlite3 *db = database_open_immutable(path, err);
    /* Launches are numbered from 1, so the last id counts them without reading them. */
    bool ok = db && sql_integer(db, "SELECT max(id) FROM launch", &census->launches, err) &&
              sql_integer(db, "SELECT count(*) FROM process", &census->processes, err) &&
              sql_integer(db, "SELECT count(*) FROM process WHERE NOT complete",
                          &census->incomplete_processes, err) &&
              sql_integer(db, "SELECT count(*) FROM kernel", &census->kernels, err) &&
              sql_integer(db, "SELECT count(*) FROM note", &census->notes, err);

    sqlite3_close(db);
    return ok;
}
