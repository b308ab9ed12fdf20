#include "schemas/store/snapshot.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "schemas/session/parts.h"
#include "schemas/store/database.h"

#define SNAPSHOT_ATTEMPTS 50
/* Longer than a tick of the clock behind file times, so that a write in progress shows. */
#define SETTLE_NS (20 * MILLISECOND_NS)

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat now;

    return stat(path, &now) == 0 && now.st_size == before->st_size &&
           now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/* Opening a file to write makes SQLite undo the commit that its journal describes. */
static bool roll_back(const char *path, struct error *err)
{
    sqlite3 *db = database_open(path, false, err);
    bool ok = db && sql_execute(db, "PRAGMA synchronous = OFF; SELECT 1 FROM sqlite_master", err);

    sqlite3_close(db);
    return ok;
}

bool snapshot_take(const char *part, const char *copy, struct error *err)
{
    struct arena arena = {0};
    const char *journal = arena_printf(&arena, "%s" PART_JOURNAL, part);
    const char *journal_copy = arena_printf(&arena, "%s" PART_JOURNAL, copy);
    bool ok = !arena.failed || error_no_memory(err), steady = false;

    /* A file that stood still while it and its journal were copied is consistent with it. */
    for (int attempt = 0; ok && !steady && attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        struct stat before = {0};

        parts_remove(copy);
        stat(part, &before);
        if (clock_wall_ns() - before.st_mtim.tv_sec * SECOND_NS < 2 * SECOND_NS)
            clock_sleep_ns(SETTLE_NS);
        ok = file_copy(part, copy, err) &&
             (file_copy(journal, journal_copy, err) || errno == ENOENT);
        steady = is_unchanged(part, &before);
    }
    if (ok && !steady)
        ok = error_set(err, "%s is growing too fast to be read; try again when its process ends",
                       part);
    ok = ok && (roll_back(copy, err) || error_wrap(err, "%s is damaged", part));
    arena_free(&arena);
    return ok;
}
