#include "schemas/store/locate.h"

#include <string.h>

#include "schemas/session/parts.h"
#include "schemas/store/database.h"
#include "schemas/store/replace.h"

struct session {
    const char *path;
    int64_t modified_ns;
    bool has_launcher; /* merging removes the launcher's part, so the run was never merged */
};

typedef ARRAY(struct session) session_list;

/* The sessions in FILE.d that hold any part. */
static session_list list_sessions(const char *file, struct arena *arena)
{
    const char *folder = arena_printf(arena, "%s" PARTS_SUFFIX, file);
    session_list sessions = {0};
    string_list paths = {0};

    if (folder)
        file_list(folder, arena, &paths, NULL);
    array_each (path, &paths) {
        struct session session = {*path};
        string_list parts = {0};

        parts_list(*path, arena, &parts, NULL);
        array_each (part, &parts) {
            session.modified_ns = MAX(session.modified_ns, file_modified_ns(*part));
            session.has_launcher |= string_starts(path_name(*part), PART_LAUNCHER);
        }
        if (parts.count && !array_push(&sessions, session))
            arena->failed = true;
        array_free(&parts);
    }
    array_free(&paths);
    return sessions;
}

static bool add_session(const char *session, bool leftover, struct arena *arena,
                        merge_inputs *inputs, struct error *err)
{
    string_list parts = {0};
    bool ok = parts_list(session, arena, &parts, err);

    array_each (part, &parts)
        ok = ok &&
             (array_push(inputs, (struct merge_input){*part, leftover}) || error_no_memory(err));
    array_free(&parts);
    return ok;
}

static bool add_file(const char *file, struct arena *arena, merge_inputs *inputs, struct error *err)
{
    session_list sessions = list_sessions(file, arena);
    const struct session *unmerged = NULL;
    int64_t file_ns = file_modified_ns(file);
    bool ok;

    array_each (session, &sessions)
        if ((session->has_launcher || !file_ns) &&
            session->modified_ns > (unmerged ? unmerged->modified_ns : file_ns))
            unmerged = session;
    if (unmerged) {
        ok = add_session(unmerged->path, false, arena, inputs, err);
    } else {
        ok = array_push(inputs, (struct merge_input){file}) || error_no_memory(err);
        array_each (session, &sessions)
            if (!session->has_launcher)
                ok = ok && add_session(session->path, true, arena, inputs, err);
    }
    array_free(&sessions);
    return ok;
}

/* FILE for FILE.d, or NULL where the path is not a profile's folder of parts. */
static const char *owner_of_parts(const char *path, struct arena *arena, int64_t *newest_ns)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    char *file = arena_strndup(arena, path, length);

    if (!file || !string_ends(file, PARTS_SUFFIX))
        return NULL;
    file[length - strlen(PARTS_SUFFIX)] = '\0';
    session_list sessions = list_sessions(file, arena);
    bool found = sessions.count;

    array_each (session, &sessions)
        *newest_ns = MAX(*newest_ns, session->modified_ns);
    array_free(&sessions);
    return found ? file : NULL;
}

/*
 * The profile that an entry of a directory stands for, or NULL. A damaged file with a profile's
 * suffix counts, so that it is named rather than passed over.
 */
static const char *profile_at(const char *entry, struct arena *arena, int64_t *time_ns)
{
    int version;

    *time_ns = 0;
    if (file_is_directory(entry))
        return owner_of_parts(entry, arena, time_ns);
    *time_ns = file_modified_ns(entry);
    if (path_name(entry)[0] == '.' || string_ends(entry, PART_NEW) ||
        string_ends(entry, REPLACED_SUFFIX))
        return NULL;
    if (string_ends(entry, PART_LIVE) || string_ends(entry, PART_DONE))
        return entry;
    return database_check(entry, &version, NULL) ? entry : NULL;
}

static bool add_directory(const char *directory, struct arena *arena, merge_inputs *inputs,
                          struct error *err)
{
    size_t count_before = inputs->count;
    string_list entries = {0};
    bool ok = file_list(directory, arena, &entries, err);

    array_each (entry, &entries) {
        int64_t time_ns;
        const char *profile = ok ? profile_at(*entry, arena, &time_ns) : NULL;

        /* FILE.d is reached through FILE where both exist. */
        if (profile && (profile == *entry || !file_exists(profile)))
            ok = add_file(profile, arena, inputs, err);
    }
    array_free(&entries);
    return ok && (inputs->count > count_before || error_set(err, "%s holds no profile", directory));
}

bool locate_profile(const char *path, struct arena *arena, merge_inputs *inputs, struct error *err)
{
    int64_t time_ns = 0;
    const char *file = file_is_directory(path) ? owner_of_parts(path, arena, &time_ns) : path;
    bool ok = file ? add_file(file, arena, inputs, err) : add_directory(path, arena, inputs, err);

    return ok && (!arena->failed || error_no_memory(err));
}

const char *locate_newest(struct arena *arena, struct error *err)
{
    string_list entries = {0};
    const char *newest = NULL;
    int64_t newest_ns = 0;

    if (!file_list(".", arena, &entries, err))
        return NULL;
    array_each (entry, &entries) {
        int64_t time_ns;
        const char *profile = profile_at(*entry, arena, &time_ns);
        int version;

        if (profile && time_ns >= newest_ns &&
            (profile != *entry || database_check(profile, &version, NULL))) {
            newest = path_name(profile);
            newest_ns = time_ns;
        }
    }
    array_free(&entries);
    if (!newest)
        error_format(err,
                     "there is no profile in this directory; `warpstat run -- PROGRAM` makes one");
    return newest;
}
