#include "profiler/launcher/stuck.h"

#include <sys/stat.h>
#include <unistd.h>

#include "profiler/cli/cli.h"
#include "schemas/session/parts.h"

#define SUSPICIOUS_SECONDS 10

/* Calls `visit` with the path of each mark that this host made, and the kernel that it names. */
static void each_mark(const char *session, void (*visit)(const char *, const char *, void *),
                      void *context)
{
    struct arena arena = {0};
    const char *prefix = arena_printf(&arena, PART_PROCESS "%s-", parts_host(&arena));
    string_list paths = {0};

    if (prefix)
        file_list(session, &arena, &paths, NULL);
    array_each (path, &paths) {
        struct text kernel = {0};

        if (string_starts(path_name(*path), prefix) && string_ends(*path, PART_SAMPLING) &&
            file_read(*path, MIB, &kernel, NULL))
            visit(*path, text_string(&kernel), context);
        text_free(&kernel);
    }
    array_free(&paths);
    arena_free(&arena);
}

static void count_second(const char *mark, const char *kernel, void *context)
{
    struct stuck_watch *watch = context;
    struct stat status;

    if (stat(mark, &status) != 0)
        return;
    int64_t identity[] = {(int64_t)status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    struct map_entry *seen = map_insert(&watch->seconds_seen, identity, sizeof identity);

    if (seen && ++seen->number == SUSPICIOUS_SECONDS)
        cli_say("a sampled launch of %s has not returned after %d s. If the kernel waits for "
                "another, it never will: run with --counters off.",
                kernel, SUSPICIOUS_SECONDS);
}

void stuck_check(void *watch)
{
    each_mark(((struct stuck_watch *)watch)->session, count_second, watch);
}

static void record_mark(const char *mark, const char *kernel, void *writer)
{
    struct text detail = {0};

    if (parts_writer_runs(mark) || unlink(mark) != 0)
        return;
    text_printf(&detail, "The kernel was %s.", kernel);
    profile_put_note(writer,
                     &(struct note_record){CAUSE_SAMPLED_LAUNCH_STUCK, .detail = detail.data});
    text_free(&detail);
}

void stuck_record(const char *session, struct profile_writer *writer)
{
    each_mark(session, record_mark, writer);
}
