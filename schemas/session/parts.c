#include "schemas/session/parts.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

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
    if (snprintf(journal, sizeof journal, "%s" PART_JOURNAL, part) < (int)sizeof journal)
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
