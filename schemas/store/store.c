#include "schemas/store/store.h"

#include "schemas/session/parts.h"
#include "schemas/store/locate.h"

struct store {
    sqlite3 *db;
};

static sqlite3 *open_inputs(const merge_inputs *inputs, struct error *err)
{
    const char *path = inputs->count == 1 ? inputs->items[0].path : NULL;
    int version;

    if (!path || string_ends(path, PART_LIVE))
        return merge_to_temporary(inputs, err);
    if (!database_check(path, &version, err))
        return NULL;
    if (version < PROFILE_FORMAT_VERSION)
        return merge_to_temporary(inputs, err);
    sqlite3 *db = database_open_immutable(path, err);

    if (db && sql_execute(db, "SELECT 1 FROM run, process, kernel, launch LIMIT 0", err))
        return db;
    error_prepend(err, "%s is damaged", path);
    sqlite3_close(db);
    return NULL;
}

struct store *store_open(const char *const *paths, size_t count, struct error *err)
{
    struct store *store = calloc(1, sizeof *store);
    struct arena arena = {0};
    merge_inputs inputs = {0};
    bool ok = store || error_no_memory(err);

    for (size_t i = 0; ok && i < count; i++)
        ok = locate_profile(paths[i], &arena, &inputs, err);
    ok = ok && (store->db = open_inputs(&inputs, err));
    array_free(&inputs);
    arena_free(&arena);
    if (ok)
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (store)
        sqlite3_close(store->db);
    free(store);
}

sqlite3 *store_database(struct store *store)
{
    return store->db;
}

bool store_recognizes(const char *path)
{
    struct arena arena = {0};
    merge_inputs inputs = {0};
    bool found = locate_profile(path, &arena, &inputs, NULL) && inputs.count &&
                 database_is_sqlite(inputs.items[0].path);

    array_free(&inputs);
    arena_free(&arena);
    return found;
}

const char *store_newest(struct arena *arena, struct error *err)
{
    return locate_newest(arena, err);
}
