#include "injection/recorder/part.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/destination.h"
#include "schemas/session/environment.h"
#include "schemas/session/parts.h"

#define LONGEST_COMMAND (2 * MIB)

/* Linux 5.9's, with the same number on every architecture; older headers lack them. */
#define CLOSE_RANGE_CALL 436
#define CLOSE_RANGE_AFTER_UNSHARING 2

static const char *own_command(struct arena *arena)
{
    struct text words = {0}, command = {0};

    /* /proc/self is the main thread's, which may have ended; some sandboxes have only that. */
    if (!file_read("/proc/thread-self/cmdline", LONGEST_COMMAND, &words, NULL))
        file_read("/proc/self/cmdline", LONGEST_COMMAND, &words, NULL);
    for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1) {
        text_add(&command, at ? " " : "");
        text_add_shell_word(&command, words.data + at);
    }
    const char *result = command.length ? arena_strdup(arena, command.data) : NULL;

    text_free(&words);
    text_free(&command);
    return result;
}

static bool prepare_without_launcher(struct part *part, const struct process_record *process,
                                     struct error *err)
{
    struct destination destination;
    char directory[PATH_MAX];

    if (!destination_name(environment_value(ENV_OUTPUT), &part->arena, &destination, err) ||
        !destination_claim_alone(&destination, &part->arena, err))
        return false;
    part->without_launcher = true;
    part->session = destination.session;
    part->done_path = destination.file;
    part->run.key = destination.key;
    part->run.command = process->command;
    part->run.directory = arena_strdup(&part->arena, getcwd(directory, sizeof directory));
    part->run.started_ns = process->started_ns;
    return true;
}

bool part_prepare(struct part *part, struct process_record *process, struct error *err)
{
    struct arena *arena = &part->arena;
    struct job job = job_from_environment();
    int64_t now_ns = clock_wall_ns();

    *process = (struct process_record){
        .key = parts_unique_name(arena, now_ns),
        .host = parts_host(arena),
        .command = own_command(arena),
        .job = arena_strdup(arena, job.id),
        .pid = getpid(),
        .rank = job.rank,
        .local_rank = job.local_rank,
        .world_size = job.world_size,
        .started_ns = now_ns,
    };
    part->run = (struct run_record){arena_strdup(arena, environment_value(ENV_RUN)), .dirty = -1,
                                    .repetition = -1, .exit_code = -1};
    part->session = arena_strdup(arena, environment_value(ENV_PARTS));
    if (!(part->session && part->run.key) && !prepare_without_launcher(part, process, err))
        return false;
    const char *stem = arena_printf(arena, "%s/" PART_PROCESS "%s", part->session, process->key);

    part->new_path = arena_printf(arena, "%s" PART_NEW, stem);
    part->live_path = arena_printf(arena, "%s" PART_LIVE, stem);
    part->sampling_path = arena_printf(arena, "%s" PART_SAMPLING, stem);
    if (!part->without_launcher)
        part->done_path = arena_printf(arena, "%s" PART_DONE, stem);
    return !arena->failed || error_no_memory(err);
}

static bool move(struct part *part, const char *to, struct error *err)
{
    if (part->path != to && rename(part->path, to) != 0)
        return error_set(err, "%s", strerror(errno));
    part->path = to;
    return true;
}

static bool commit(struct part *part, const struct process_record *process,
                   const struct batch *batch, struct error *err)
{
    bool first = !part->path;

    /* A daemon may start after the launcher has tidied up, and an exec may have failed. */
    if (part->path != part->live_path && !file_make_directories(part->session, err))
        return false;
    if (first)
        part->path = part->new_path;
    else if (!move(part, part->live_path, err))
        return false;
    /* Opened anew each time: a vanished file shows, and a forked child inherits nothing. */
    struct profile_writer *writer = profile_begin(part->path, first, process->started_ns, err);

    if (!writer)
        return false;
    if (first)
        profile_put_run(writer, &part->run);
    profile_put_process(writer, process);
    batch_write(batch, writer);
    if (!profile_commit(writer, err) ||
        !move(part, process->complete ? part->done_path : part->live_path, err))
        return false;
    if (process->complete && part->without_launcher)
        parts_remove_if_empty(part->session);
    return true;
}

bool part_commit(struct part *part, const struct process_record *process, const struct batch *batch,
                 struct error *err)
{
    if (batch->failed)
        return error_no_memory(err);
    return commit(part, process, batch, err) ||
           error_wrap(err, "cannot write in %s", part->session);
}

bool part_abandon(struct part *part, const struct error *reason)
{
    char detail[sizeof reason->message + 32];
    struct note_record note = {CAUSE_RECORDING_STOPPED, .detail = detail};

    snprintf(detail, sizeof detail, "The error was: %s.", reason->message);
    if (part->path == part->new_path)
        parts_remove(part->path);
    return part->path == part->live_path && profile_put_last_note(part->path, &note);
}

static void close_listed_descriptors(DIR *listing)
{
    for (struct dirent *entry; (entry = readdir(listing));) {
        uint64_t descriptor;

        if (string_to_count(entry->d_name, &descriptor) && (int)descriptor != dirfd(listing))
            close((int)descriptor);
    }
    closedir(listing);
}

void part_isolate_descriptors(void)
{
    static const char descriptors[] = "/proc/thread-self/fd";

    /* ThreadSanitizer follows descriptors by number, and would see races between the two sets. */
    if (dlsym(RTLD_DEFAULT, "__tsan_init") ||
        syscall(CLOSE_RANGE_CALL, 0, ~0U, CLOSE_RANGE_AFTER_UNSHARING) == 0)
        return;
    /* The copies must be closed, or the program's pipes would never reach their end. */
    if (!file_exists(descriptors) || unshare(CLONE_FILES) != 0)
        return;
    close(STDIN_FILENO); /* so that there is a descriptor to spare */
    DIR *listing = opendir(descriptors);

    if (listing)
        close_listed_descriptors(listing);
}
