#include "schemas/store/merge.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/parts.h"
#include "schemas/store/database.h"
#include "schemas/store/replace.h"
#include "schemas/store/secrets.h"
#include "schemas/store/snapshot.h"

extern const char merge_sql[];

struct merger {
    sqlite3 *db;
    struct arena arena;
    char *scratch; /* a private directory, made when an input must be copied */
};

static const char *scratch_file(struct merger *merger, struct error *err)
{
    if (!merger->scratch) {
        char *pattern =
            arena_printf(&merger->arena, "%s/warpstat-XXXXXX", file_temporary_directory());

        merger->scratch = pattern ? mkdtemp(pattern) : NULL;
    }
    const char *path =
        merger->scratch ? arena_printf(&merger->arena, "%s/copy", merger->scratch) : NULL;

    if (!path)
        error_format(err, "cannot write in %s: %s", file_temporary_directory(), strerror(errno));
    return path;
}

static bool upgrade(const char *copy, int format_version, struct error *err)
{
    sqlite3 *db = database_open(copy, false, err);
    bool ok = db && database_migrate(db, format_version, err);

    sqlite3_close(db);
    return ok;
}

/* The input, or a copy of it, as a still file of today's format. NULL on failure. */
static const char *readable_form(struct merger *merger, const char *path, struct error *err)
{
    const char *copy = NULL;
    int version;

    if (string_ends(path, PART_LIVE)) {
        copy = scratch_file(merger, err);
        if (!copy)
            return NULL;
        if (!snapshot_take(path, copy, err)) {
            /* Its writer may have finished, and renamed it, since it was listed. */
            path = arena_printf(&merger->arena, "%.*s" PART_DONE,
                                (int)(strlen(path) - strlen(PART_LIVE)), path);
            if (!path || !file_exists(path))
                return NULL;
            copy = NULL;
        }
    }
    if (!database_check(copy ? copy : path, &version, err))
        return NULL;
    if (version == PROFILE_FORMAT_VERSION)
        return copy ? copy : path;
    if (!copy && !((copy = scratch_file(merger, err)) && file_copy(path, copy, err)))
        return NULL;
    return upgrade(copy, version, err) ? copy : NULL;
}

static bool attach(struct merger *merger, const char *path, struct error *err)
{
    const char *uri = database_immutable_uri(&merger->arena, path);
    char *sql = uri ? sqlite3_mprintf("ATTACH %Q AS part", uri) : NULL;
    bool ok = sql ? sql_execute(merger->db, sql, err) : error_no_memory(err);

    sqlite3_free(sql);
    return ok;
}

static bool append_attached(sqlite3 *db, bool leftover, struct error *err)
{
    int64_t processes, known_processes, known_runs;

    if (!sql_integer(db, "SELECT count(*) FROM part.process", &processes, err) ||
        !sql_integer(
            db, "SELECT count(*) FROM part.process WHERE key IN (SELECT key FROM main.process)",
            &known_processes, err) ||
        !sql_integer(db, "SELECT count(*) FROM part.run WHERE key IN (SELECT key FROM main.run)",
                     &known_runs, err))
        return false;
    if ((leftover && !known_runs) || (processes && known_processes == processes))
        return true;
    if (known_processes)
        return error_set(err, "some of its processes are in an earlier input too");
    return sql_execute(db, "BEGIN", err) && sql_execute(db, merge_sql, err) &&
           sql_execute(db, "COMMIT", err);
}

static bool append(struct merger *merger, const struct merge_input *input, struct error *err)
{
    const char *path = readable_form(merger, input->path, err);

    if (!path)
        return false;
    if (attach(merger, path, err) && append_attached(merger->db, input->leftover, err) &&
        sql_execute(merger->db, "DETACH part", err))
        return true;
    return error_wrap(err, "cannot merge %s", input->path);
}

/* Most runs have one process. Its part is then the start of the result, and needs only copying. */
static const struct merge_input *sole_finished_process(const merge_inputs *inputs)
{
    const struct merge_input *found = NULL;
    int version = 0;

    array_each (input, inputs) {
        if (string_starts(path_name(input->path), PART_LAUNCHER))
            continue;
        if (found || !string_starts(path_name(input->path), PART_PROCESS) ||
            !string_ends(input->path, PART_DONE))
            return NULL;
        found = input;
    }
    if (found)
        database_check(found->path, &version, NULL);
    return version == PROFILE_FORMAT_VERSION ? found : NULL;
}

/* masked(command), for merge.sql. */
static void masked(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    struct arena arena = {0};
    const char *command = (const char *)sqlite3_value_text(arguments[0]);

    (void)count;
    sqlite3_result_text(call, secrets_mask(&arena, command), -1, SQLITE_TRANSIENT);
    arena_free(&arena);
}

static bool begin(sqlite3 *db, bool is_empty, struct error *err)
{
    /* No journal: a failed merge is thrown away whole. */
    static const char settings[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                                   "PRAGMA temp_store = MEMORY; BEGIN";

    if (sqlite3_create_function(db, "masked", 1, SQLITE_UTF8, NULL, masked, NULL, NULL) !=
        SQLITE_OK)
        return sql_failed(db, err);
    return sql_execute(db, settings, err) && (!is_empty || database_create_schema(db, err)) &&
           sql_execute(db, "COMMIT", err);
}

static sqlite3 *merge(const merge_inputs *inputs, const char *path, struct error *err)
{
    const struct merge_input *base = *path ? sole_finished_process(inputs) : NULL;

    if (base && !file_copy(base->path, path, err))
        return NULL;
    struct merger merger = {database_open(path, true, err)};
    bool ok = merger.db && begin(merger.db, !base, err);

    array_each (input, inputs)
        ok = ok && (input == base || append(&merger, input, err));
    if (merger.scratch)
        file_remove_tree(merger.scratch);
    arena_free(&merger.arena);
    if (ok && sql_execute(merger.db, "PRAGMA temp_store = DEFAULT", err))
        return merger.db;
    sqlite3_close(merger.db);
    return NULL;
}

sqlite3 *merge_to_temporary(const merge_inputs *inputs, struct error *err)
{
    return merge(inputs, "", err);
}

/* `merge -o rank-*.db`, with the output's name forgotten, would destroy the first rank. */
static bool loses_no_rank(sqlite3 *merged, const char *replaced, struct error *err)
{
    static const char first_lost[] =
        "SELECT ifnull(min(rank), -1) FROM part.process JOIN part.run ON run.id = run_id"
        " WHERE run.key IN (SELECT key FROM main.run)"
        " AND rank NOT IN (SELECT rank FROM main.process WHERE rank IS NOT NULL)";
    struct merger merger = {merged};
    int64_t rank;
    int version;

    if (!database_check(replaced, &version, NULL))
        return true;
    bool ok = attach(&merger, replaced, err) && sql_integer(merged, first_lost, &rank, err);

    arena_free(&merger.arena);
    return ok && (rank < 0 || error_set(err,
                                        "it holds rank %d of this job, which the inputs lack; "
                                        "name a new file after -o",
                                        (int)rank));
}

bool merge_to_file(const merge_inputs *inputs, const char *path, enum merge_replacing replacing,
                   struct error *err)
{
    struct arena arena = {0};
    const char *draft =
        arena_printf(&arena, "%s/.warpstat-%s" PART_NEW, path_directory(&arena, path),
                     parts_unique_name(&arena, clock_wall_ns()));

    if (arena.failed) {
        arena_free(&arena);
        return error_no_memory(err);
    }
    sqlite3 *db = replace_begin(draft, path, err) ? merge(inputs, draft, err) : NULL;
    bool ok = db && (replacing == MERGE_REPLACE_ANY || loses_no_rank(db, path, err));

    sqlite3_close(db);
    ok = ok && replace_finish(draft, path, err);
    if (!ok) {
        unlink(draft);
        error_prepend(err, "%s was not written", path);
    }
    arena_free(&arena);
    return ok;
}
