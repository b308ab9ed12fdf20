#include "profiler/launcher/stuck.h"

#include <sys/stat.h>
#include <unistd.h>

#include "profiler/cli/cli.h"
#include "schemas/session/parts.h"

#define SUSPICIOUS_SECONDS 10

/* Calls `visit` with the path and the content of each mark of one kind that this host made. */
static void each_mark(const char *session, const char *suffix,
                      void (*visit)(const char *, const char *, void *), void *context)
{
    struct arena arena = {0};
    const char *prefix = arena_printf(&arena, PART_PROCESS "%s-", parts_host(&arena));
    string_list paths = {0};

    if (prefix)
        file_list(session, &arena, &paths, NULL);
    array_each (path, &paths) {
        struct text content = {0};

        if (string_starts(path_name(*path), prefix) && string_ends(*path, suffix) &&
            file_read(*path, MIB, &content, NULL))
            visit(*path, text_string(&content), context);
        text_free(&content);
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
    each_mark(((struct stuck_watch *)watch)->session, PART_SAMPLING, count_second, watch);
}

static void record_launch(const char *mark, const char *kernel, void *writer)
{
    struct text detail = {0};

    if (parts_writer_runs(mark) || unlink(mark) != 0)
        return;
    text_printf(&detail, "The kernel was %s.", kernel);
    profile_put_note(writer,
                     &(struct note_record){CAUSE_SAMPLED_LAUNCH_STUCK, .detail = detail.data});
    text_free(&detail);
}

static void record_call(const char *mark, const char *content, void *writer)
{
    struct arena arena = {0};
    const char *name = strrchr(mark, '-') + 1;
    const char *call = arena_printf(&arena, "%.*s", (int)strcspn(name, "."), name);

    (void)content;
    if (call && !parts_writer_runs(mark) && unlink(mark) == 0)
        profile_put_note(writer, &(struct note_record){
                                     CAUSE_DIED_IN_CALL,
                                     .detail = arena_printf(&arena, "The call was %s.", call)});
    arena_free(&arena);
}

void stuck_record(const char *session, struct profile_writer *writer)
{
    each_mark(session, PART_CALLING, record_call, writer);
    each_mark(session, PART_SAMPLING, record_launch, writer);
}
