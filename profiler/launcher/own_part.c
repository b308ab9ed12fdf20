#include "profiler/launcher/own_part.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "schemas/session/parts.h"

bool own_part_begin(struct own_part *part, const char *session, const struct run_record *run,
                    struct arena *arena, struct error *err)
{
    const char *stem = arena_printf(arena, "%s/" PART_LAUNCHER "%s", session,
                                    parts_unique_name(arena, clock_wall_ns()));

    *part = (struct own_part){.draft = arena_printf(arena, "%s" PART_NEW, stem),
                              .path = arena_printf(arena, "%s" PART_DONE, stem)};
    if (arena->failed)
        return error_no_memory(err);
    if (file_make_directories(session, err))
        part->writer = profile_begin(part->draft, true, 0, err);
    if (!part->writer) {
        parts_remove(part->draft);
        return false;
    }
    profile_put_run(part->writer, run);
    return true;
}

bool own_part_finish(struct own_part *part, struct error *err)
{
    if (!profile_commit(part->writer, err)) {
        parts_remove(part->draft);
        return false;
    }
    return rename(part->draft, part->path) == 0 || error_set(err, "%s", strerror(errno));
}
