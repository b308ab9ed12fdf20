#include "schemas/session/parts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/store/database.h"

#define JOURNAL "-journal"
#define SNAPSHOT_ATTEMPTS 50
/* Longer than a tick of the clock behind file times, so that a write in progress shows. */
#define SETTLE_NS (20 * MILLISECOND_NS)

const char *parts_host(struct arena *arena)
{
    struct utsname system;

    uname(&system);
    for (char *letter = system.nodename; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("-.", *letter))
            *letter = '_';
    return arena_strdup(arena, system.nodename);
}

char *parts_unique_name(struct arena *arena, int64_t time_ns)
{
    const char *host = parts_host(arena);

    return host ? arena_printf(arena, "%s-%d-%" PRId64, host, getpid(), time_ns) : NULL;
}

bool parts_writer_runs(const char *part)
{
    struct arena arena = {0};
    struct text status = {0};
    const char *prefix = arena_printf(&arena, PART_PROCESS "%s-", parts_host(&arena));
    const char *name = path_name(part);
    bool runs = false;

    if (prefix && string_starts(name, prefix)) {
        const char *pid = name + strlen(prefix);
        const char *path = arena_printf(&arena, "/proc/%.*s/status", (int)strcspn(pid, "-"), pid);

        runs = path && file_read(path, MIB, &status, NULL) &&
               !strstr(text_string(&status), "\nState:\tZ");
    }
    text_free(&status);
    arena_free(&arena);
    return runs;
}

bool parts_list(const char *session, struct arena *arena, string_list *parts, struct error *err)
{
    string_list paths = {0};
    bool ok = file_list(session, arena, &paths, err);

    array_each (path, &paths)
        if (ok && (string_ends(*path, PART_DONE) || string_ends(*path, PART_LIVE)))
            ok = array_push(parts, *path) || error_no_memory(err);
    array_free(&paths);
    return ok;
}

void parts_remove(const char *part)
{
    char journal[PATH_MAX];

    unlink(part);
    if (snprintf(journal, sizeof journal, "%s" JOURNAL, part) < (int)sizeof journal)
        unlink(journal);
}

void parts_remove_if_empty(const char *session)
{
    struct arena arena = {0};
    const char *folder = path_directory(&arena, session);

    rmdir(session);
    if (folder)
        rmdir(folder);
    arena_free(&arena);
}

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

bool parts_snapshot(const char *part, const char *copy, struct error *err)
{
    struct arena arena = {0};
    const char *journal = arena_printf(&arena, "%s" JOURNAL, part);
    const char *journal_copy = arena_printf(&arena, "%s" JOURNAL, copy);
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
