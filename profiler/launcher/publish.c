#include "profiler/launcher/publish.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/parts.h"
#include "schemas/session/ranks.h"

/* A directory, since mkdir is atomic even where file locks fail. */
#define LOCK "publishing"
/* Past this its holder is taken for dead. The parts then stay, and `report` reads them. */
#define LOCK_PATIENCE_NS (300 * SECOND_NS)

struct lock_path {
    char text[PATH_MAX];
};

static struct lock_path lock_path(const struct destination *destination)
{
    struct lock_path path;

    snprintf(path.text, sizeof path.text, "%s/" LOCK, destination->session);
    return path;
}

static enum merge_role count_ranks(const struct destination *destination, int *ended)
{
    struct rank_count count = ranks_count(destination->session);

    *ended = count.ended;
    if (!count.started || count.ended < count.started)
        return MERGES_NOTHING;
    return *ended == destination->job.world_size ? MERGES_ALL : MERGES_PART;
}

enum merge_role publish_take_turn(const struct destination *destination, int *ranks_ended)
{
    int64_t deadline_ns = clock_monotonic_ns() + LOCK_PATIENCE_NS;

    if (!destination->shared)
        return MERGES_ALL;
    ranks_leave(destination->session, &destination->job);
    while (count_ranks(destination, ranks_ended) != MERGES_NOTHING) {
        if (mkdir(lock_path(destination).text, 0777) == 0) {
            enum merge_role role = count_ranks(destination, ranks_ended);

            if (role == MERGES_NOTHING)
                publish_end_turn(destination);
            return role;
        }
        if (errno != EEXIST || clock_monotonic_ns() > deadline_ns)
            break;
        clock_sleep_ns(20 * MILLISECOND_NS);
    }
    return MERGES_NOTHING;
}

void publish_end_turn(const struct destination *destination)
{
    rmdir(lock_path(destination).text);
    parts_remove_if_empty(destination->session);
}

bool publish_parts(const struct destination *destination, struct publication *publication,
                   struct error *err)
{
    string_list parts = {0};
    bool ok = parts_list(destination->session, &publication->arena, &parts, err);

    publication->merged.count = publication->running = 0;
    array_each (part, &parts) {
        if (string_ends(*part, PART_LIVE) && parts_writer_runs(*part))
            publication->running++;
        else
            ok = ok && (array_push(&publication->merged, (struct merge_input){*part}) ||
                        error_no_memory(err));
    }
    array_free(&parts);
    return ok && merge_to_file(&publication->merged, destination->file, MERGE_REPLACE_ANY, err);
}

void publish_tidy(const struct destination *destination, const struct publication *publication)
{
    struct arena arena = {0};
    string_list paths = {0};

    array_each (input, &publication->merged)
        parts_remove(input->path);
    file_list(destination->session, &arena, &paths, NULL);
    array_each (path, &paths)
        if (!string_starts(path_name(*path), PART_PROCESS) ||
            (string_ends(*path, PART_NEW) && !parts_writer_runs(*path)))
            parts_remove(*path);
    array_free(&paths);
    arena_free(&arena);
}

void publication_free(struct publication *publication)
{
    array_free(&publication->merged);
    arena_free(&publication->arena);
}
