#include "schemas/session/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/parts.h"

#define STARTED ".started" /* holds the launcher's unique name */
#define ENDED ".ended"

/* A launcher on another host counts as killed after this; NFS caches file times for a minute. */
#define LONGEST_SILENCE_NS (90 * SECOND_NS)

/* The field of /proc/PID/stat, counted from the end of the process's name. */
enum { START_TIME_FIELD = 20 };

static const char *own_mark(struct arena *arena, const char *session, const struct job *job,
                            const char *suffix)
{
    return arena_printf(arena, "%s/rank-%d%s", session, job->rank, suffix);
}

static bool create_mark(const char *path, const char *content)
{
    int descriptor = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;

    if (descriptor < 0)
        return false;
    file_write_all(descriptor, content, strlen(content));
    return close(descriptor) == 0;
}

/* When this process was forked, rounded up. On a busy host that can be well before main. */
static int64_t own_start_ns(void)
{
    struct text stat = {0};
    int64_t age_ns = 0;

    file_read("/proc/self/stat", MIB, &stat, NULL);
    const char *field = strrchr(text_string(&stat), ')');

    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    int64_t ticks = field ? strtoll(field, NULL, 10) : 0;

    if (ticks > 0)
        age_ns = clock_read_ns(CLOCK_BOOTTIME) - (ticks + 1) * (SECOND_NS / sysconf(_SC_CLK_TCK));
    text_free(&stat);
    return clock_wall_ns() - MAX(age_ns, 0);
}

/* Whether the launcher that left this mark has run at any time since `since_ns`. */
static bool ran_since(const char *started, int64_t since_ns, struct arena *arena)
{
    int stem = (int)(strlen(started) - strlen(STARTED));
    struct text name = {0};

    file_read(started, MIB, &name, NULL);
    bool runs = parts_is_local(text_string(&name))
                    ? parts_process_runs(text_string(&name))
                    : file_modified_ns(started) > since_ns - LONGEST_SILENCE_NS;
    int64_t ended_ns = file_modified_ns(arena_printf(arena, "%.*s" ENDED, stem, started));

    text_free(&name);
    return ended_ns ? ended_ns >= since_ns : runs;
}

/* The ranks of one attempt run at the same time. */
static bool was_over_before_our_start(const char *session, struct arena *arena)
{
    int64_t start_ns = own_start_ns();
    string_list paths = {0};
    bool has_ranks = false, overlaps = false;

    file_list(session, arena, &paths, NULL);
    array_each (path, &paths) {
        if (!overlaps && string_ends(*path, STARTED)) {
            has_ranks = true;
            overlaps = ran_since(*path, start_ns, arena);
        }
    }
    array_free(&paths);
    return has_ranks && !overlaps;
}

bool ranks_join(const char *session, const struct job *job)
{
    struct arena arena = {0};
    const char *name = parts_unique_name(&arena, clock_wall_ns());
    int reason = 0;

    if (job->attempts_look_alike && was_over_before_our_start(session, &arena))
        reason = EEXIST;
    else if (!name || !create_mark(own_mark(&arena, session, job, STARTED), name))
        reason = errno;
    arena_free(&arena);
    errno = reason;
    return reason == 0;
}

void ranks_keep_alive(const char *session, const struct job *job)
{
    struct arena arena = {0};
    const char *mark = job->attempts_look_alike ? own_mark(&arena, session, job, STARTED) : NULL;

    if (mark)
        utimensat(AT_FDCWD, mark, NULL, 0);
    arena_free(&arena);
}

void ranks_leave(const char *session, const struct job *job)
{
    struct arena arena = {0};

    create_mark(own_mark(&arena, session, job, ENDED), "");
    arena_free(&arena);
}

struct rank_count ranks_count(const char *session)
{
    struct arena arena = {0};
    string_list paths = {0};
    struct rank_count count = {0};

    file_list(session, &arena, &paths, NULL);
    array_each (path, &paths) {
        count.started += string_ends(*path, STARTED);
        count.ended += string_ends(*path, ENDED);
    }
    array_free(&paths);
    arena_free(&arena);
    return count;
}
