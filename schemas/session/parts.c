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

bool parts_is_local(const char *unique_name)
{
    struct arena arena = {0};
    const char *prefix = arena_printf(&arena, "%s-", parts_host(&arena));
    const char *rest =
        prefix && string_starts(unique_name, prefix) ? unique_name + strlen(prefix) : "";
    /* Only PID-TIME may follow, or the host "node" would own the names of "node-2". */
    bool local = strchr(rest, '-') && strchr(rest, '-') == strrchr(rest, '-');

    arena_free(&arena);
    return local;
}

bool parts_process_runs(const char *unique_name)
{
    if (!parts_is_local(unique_name))
        return false;

    struct arena arena = {0};
    struct text status = {0};
    const char *time = strrchr(unique_name, '-');
    const char *pid = memrchr(unique_name, '-', (size_t)(time - unique_name));
    const char *path = arena_printf(&arena, "/proc/%ld/status", strtol(pid + 1, NULL, 10));
    /* A process whose first thread has left is shown as a zombie while its others run. */
    bool runs = path && file_read(path, MIB, &status, NULL) &&
                !(strstr(text_string(&status), "\nState:\tZ") &&
                  strstr(text_string(&status), "\nThreads:\t1\n"));

    text_free(&status);
    arena_free(&arena);
    return runs;
}

bool parts_writer_runs(const char *part)
{
    const char *name = path_name(part);

    return string_starts(name, PART_PROCESS) && parts_process_runs(name + strlen(PART_PROCESS));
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
