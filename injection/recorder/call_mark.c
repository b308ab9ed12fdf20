#include "injection/recorder/call_mark.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/environment.h"
#include "schemas/session/parts.h"

static _Thread_local struct {
    struct arena arena;
    const char *path; /* NULL without a mark */
} mark;

void call_mark_set(const char *call)
{
    int saved_errno = errno;
    const char *session = environment_value(ENV_PARTS);

    call_mark_clear();
    const char *process = session ? parts_unique_name(&mark.arena, clock_wall_ns()) : NULL;

    if (process)
        mark.path = arena_printf(&mark.arena, "%s/" PART_PROCESS "%s-%s" PART_CALLING, session,
                                 process, call);
    if (mark.path)
        mknod(mark.path, S_IFREG | 0666, 0);
    errno = saved_errno;
}

void call_mark_clear(void)
{
    int saved_errno = errno;

    if (mark.path)
        unlink(mark.path);
    mark.path = NULL;
    arena_free(&mark.arena);
    errno = saved_errno;
}
