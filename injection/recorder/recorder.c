/*
 * Callers add to one batch under a lock. The writer thread swaps it for an empty one and commits
 * it. The pump thread drains the source and carries out endings, since a thread that is ending the
 * process may be in a signal handler, holding any lock.
 */
#include "injection/recorder/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/thread.h"
#include "injection/preload/endings.h"
#include "injection/recorder/part.h"
#include "injection/recorder/threads.h"

#define PERIOD_NS (250 * MILLISECOND_NS)
#define COMMIT_EARLY_BYTES (1 * MIB)
#define BATCH_LIMIT_BYTES (3 * MIB)
#define MOST_NOTES 10000
/* The program may be about to abort over a note's cause, so this many are stored at once. */
#define MOST_URGENT_NOTES 16
#define URGENT_PATIENCE_NS (5 * SECOND_NS)
#define ENDING_PATIENCE_NS (20 * SECOND_NS)
#define ENDING_POLL_NS (200 * MICROSECOND_NS)
/* In a signal handler, an ending gives up once both threads have slept for this many polls. */
#define MOST_STALLED_POLLS 500

static struct recorder {
    atomic_bool running;
    pid_t pid;
    struct recorder_source source;
    struct part part;

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_room;
    struct batch batch;
    struct process_record process;
    bool process_changed;
    uint64_t commits_asked, commits_done;
    uint32_t last_id[RECORD_KIND_COUNT];
    struct map notes;
    struct error unstored_failure;

    pthread_cond_t has_committed;
    sem_t pump_wakeup;
    atomic_uint endings_asked, endings_done;
    _Atomic int64_t ending_deadline_ns;
    atomic_bool exec_failed, is_aborting, pump_ended;
    struct thread_state pump_state, writer_state;
    atomic_int states_known;
} recorder;

static void warn(const struct error *reason)
{
    dprintf(STDERR_FILENO, "warpstat: recording stopped, and the program goes on: %s\n",
            reason->message);
}

static void stop(const struct error *reason)
{
    bool stored = part_abandon(&recorder.part, reason);

    pthread_mutex_lock(&recorder.lock);
    if (!stored)
        recorder.unstored_failure = *reason;
    recorder.running = false;
    pthread_cond_broadcast(&recorder.has_room);
    pthread_cond_broadcast(&recorder.has_committed);
    pthread_mutex_unlock(&recorder.lock);
}

/* With the lock held. Nothing is written behind a complete process: it may vanish at any moment. */
static void await_work(void)
{
    int64_t deadline_ns = clock_monotonic_ns() + PERIOD_NS;

    while (recorder.commits_asked == recorder.commits_done) {
        size_t bytes = recorder.process.complete ? 0 : batch_bytes(&recorder.batch);

        if (bytes >= COMMIT_EARLY_BYTES)
            return;
        if (thread_wait_until(&recorder.has_work, &recorder.lock, deadline_ns))
            continue;
        if (bytes || (recorder.process_changed && !recorder.process.complete))
            return;
        deadline_ns = clock_monotonic_ns() + PERIOD_NS;
    }
}

static void *write_batches(void *unused)
{
    struct batch writing = {0};
    struct error err;

    recorder.writer_state = threads_own_state();
    recorder.states_known++;
    part_isolate_descriptors();
    for (bool ok = true; ok;) {
        pthread_mutex_lock(&recorder.lock);
        await_work();
        struct batch emptied = writing;
        struct process_record process = recorder.process;
        uint64_t asked = recorder.commits_asked;

        writing = recorder.batch;
        recorder.batch = emptied;
        recorder.process_changed = false;
        pthread_cond_broadcast(&recorder.has_room);
        pthread_mutex_unlock(&recorder.lock);

        process.ended_ns = clock_wall_ns();
        ok = part_commit(&recorder.part, &process, &writing, &err);
        batch_clear(&writing);
        if (!ok)
            stop(&err);

        pthread_mutex_lock(&recorder.lock);
        recorder.commits_done = asked;
        pthread_cond_broadcast(&recorder.has_committed);
        pthread_mutex_unlock(&recorder.lock);
    }
    array_free(&writing.entries);
    array_free(&writing.launches);
    array_free(&writing.copies);
    return unused;
}

/* With the lock held. */
static void commit_and_wait(int64_t patience_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + patience_ns;
    uint64_t asked = ++recorder.commits_asked;

    pthread_cond_signal(&recorder.has_work);
    while (recorder.running && recorder.commits_done < asked &&
           thread_wait_until(&recorder.has_committed, &recorder.lock, deadline_ns))
        continue;
}

static void commit_as(bool complete, int64_t patience_ns)
{
    pthread_mutex_lock(&recorder.lock);
    recorder.process.complete = complete;
    commit_and_wait(patience_ns);
    pthread_mutex_unlock(&recorder.lock);
}

/* What libc does when a process's last thread ends, with signals that are waiting let through. */
static void *exit_for_program(void *unused)
{
    sigset_t none;

    (void)unused;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    exit(0);
}

/* The exit handlers wait for the pump, so they need another thread. It counts as the program's. */
static void end_with_program(void)
{
    pthread_t thread;

    if (threads_only_ours_remain() && !thread_start(&thread, "exit", exit_for_program, NULL))
        _exit(0);
}

static void *pump(void *unused)
{
    recorder.pump_state = threads_own_state();
    recorder.states_known++;
    for (bool ended = false; recorder.running; end_with_program()) {
        struct timespec deadline = clock_timespec(clock_wall_ns() + PERIOD_NS);

        sem_timedwait(&recorder.pump_wakeup, &deadline);
        unsigned asked = recorder.endings_asked;
        bool ending = asked != recorder.endings_done;

        if (atomic_exchange(&recorder.exec_failed, false)) {
            ended = false;
            commit_as(false, ENDING_PATIENCE_NS);
        }
        /* After an ending, the driver may be tearing itself down. */
        if (!ended && recorder.source.drain)
            recorder.source.drain(ending);
        if (ending) {
            ended = true;
            commit_as(!recorder.is_aborting, ENDING_PATIENCE_NS);
            if (recorder.running)
                recorder.endings_done = asked;
        }
    }
    /* The writer has no standard error of its own. */
    if (*recorder.unstored_failure.message)
        warn(&recorder.unstored_failure);
    recorder.pump_ended = true;
    /* Other threads of ours may outlive the recording. */
    for (;; end_with_program())
        clock_sleep_ns(PERIOD_NS);
    return unused;
}

void recorder_prolong_ending(void)
{
    recorder.ending_deadline_ns = clock_monotonic_ns() + ENDING_PATIENCE_NS;
}

static bool both_threads_sleep(void)
{
    return recorder.states_known == 2 && threads_is_asleep(&recorder.pump_state) &&
           threads_is_asleep(&recorder.writer_state);
}

/*
 * The code that a signal interrupted may hold a lock of ours, of malloc or of CUPTI, and our
 * threads would then wait for good. The process is left incomplete instead, as if it had been
 * killed.
 */
static void await_ending(void)
{
    recorder_prolong_ending();

    bool may_hold_locks = threads_may_be_in_handler();
    unsigned asked = ++recorder.endings_asked;
    int stalled_polls = 0;

    sem_post(&recorder.pump_wakeup);
    while (recorder.endings_done < asked && !recorder.pump_ended &&
           stalled_polls < MOST_STALLED_POLLS &&
           clock_monotonic_ns() < recorder.ending_deadline_ns) {
        clock_sleep_ns(ENDING_POLL_NS);
        if (may_hold_locks && both_threads_sleep())
            stalled_polls++;
    }
}

/* Safe in a signal handler. A child of vfork shares this memory, but not the PID. */
static void on_ending(enum ending ending)
{
    int saved_errno = errno;

    if (recorder.pid != getpid())
        return;
    if (ending == ENDING_EXEC_FAILED) {
        recorder.exec_failed = true;
        sem_post(&recorder.pump_wakeup);
    } else {
        await_ending();
    }
    errno = saved_errno;
}

static void on_exit_call(void)
{
    on_ending(ENDING_EXIT);
}

/* Stores what waits, leaves the process incomplete, and lets it die as it would have. */
static void on_abort(int number)
{
    recorder.is_aborting = true;
    on_ending(ENDING_EXIT);
    signal(number, SIG_DFL);
    raise(number);
}

/* A failed assertion or an uncaught exception is how many programs reject their own results. */
static void watch_for_abort(void)
{
    struct sigaction action;

    if (sigaction(SIGABRT, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, NULL);
}

static void on_fork_in_child(void)
{
    recorder.running = false;
    recorder.pid = 0;
}

static void watch_for_endings(void)
{
    __auto_type subscribe =
        __extension__(__typeof__(warpstat_on_ending) *) dlsym(RTLD_DEFAULT, "warpstat_on_ending");

    if (subscribe)
        subscribe(on_ending);
    atexit(on_exit_call);
    at_quick_exit(on_exit_call);
    pthread_atfork(NULL, NULL, on_fork_in_child);
}

static bool start_thread(const char *name, void *(*body)(void *), struct error *err)
{
    pthread_t thread;

    if (!thread_start(&thread, name, body, NULL))
        return error_set(err, "cannot start a thread");
    pthread_detach(thread);
    return true;
}

bool recorder_start(const struct recorder_source *source)
{
    int saved_errno = errno;
    struct error err;

    if (recorder.pid == getpid())
        return recorder.running;
    recorder_settings();
    /* What a forked child inherited may be half-changed, so it is dropped and not freed. */
    recorder =
        (struct recorder){.pid = getpid(), .source = *source, .lock = PTHREAD_MUTEX_INITIALIZER};
    thread_condition_init(&recorder.has_work);
    thread_condition_init(&recorder.has_room);
    thread_condition_init(&recorder.has_committed);
    sem_init(&recorder.pump_wakeup, 0, 0);
    bool ok = part_prepare(&recorder.part, &recorder.process, &err);

    recorder.process.simulated = source->simulated;
    recorder.running = ok;
    ok = ok && start_thread("warpstat-write", write_batches, &err) &&
         start_thread("warpstat-pump", pump, &err);
    if (ok) {
        watch_for_endings();
        /* CUPTI cannot be trusted to flush in a process that has failed. */
        if (source->simulated)
            watch_for_abort();
        /* A process that crashes in its first moments has still used CUDA. */
        commit_as(false, URGENT_PATIENCE_NS);
    } else {
        recorder.running = false;
        recorder.pump_ended = true;
        warn(&err);
    }
    errno = saved_errno;
    return ok;
}

bool recorder_running(void)
{
    return recorder.running;
}

/* Takes the lock once the batch has room. False, without the lock, if nothing is being recorded. */
static bool enter(int *saved_errno)
{
    if (!recorder.running)
        return false;
    *saved_errno = errno;
    pthread_mutex_lock(&recorder.lock);
    while (recorder.running && !recorder.process.complete &&
           batch_bytes(&recorder.batch) >= BATCH_LIMIT_BYTES)
        pthread_cond_wait(&recorder.has_room, &recorder.lock);
    return true;
}

static void leave(int saved_errno)
{
    if (batch_bytes(&recorder.batch) >= COMMIT_EARLY_BYTES)
        pthread_cond_signal(&recorder.has_work);
    pthread_mutex_unlock(&recorder.lock);
    errno = saved_errno;
}

/* With an `id` of 0 the record gets the next of its kind. */
static uint32_t add(enum record_kind kind, uint32_t id, const void *record)
{
    int saved_errno;

    if (!enter(&saved_errno))
        return 0;
    if (!id)
        id = ++recorder.last_id[kind];
    batch_add(&recorder.batch, kind, id, record);
    leave(saved_errno);
    return id;
}

uint32_t recorder_add_device(const struct device_record *device)
{
    return add(RECORD_DEVICE, 0, device);
}

uint32_t recorder_add_kernel(const struct kernel_record *kernel)
{
    return add(RECORD_KERNEL, 0, kernel);
}

uint32_t recorder_add_shape(const struct shape_record *shape)
{
    return add(RECORD_SHAPE, 0, shape);
}

uint32_t recorder_add_range(const char *path)
{
    return add(RECORD_RANGE, 0, path);
}

uint32_t recorder_add_sample(const struct sample_record *sample)
{
    return add(RECORD_SAMPLE, 0, sample);
}

void recorder_repeat_sample(uint32_t sample_id)
{
    if (sample_id)
        add(RECORD_SAMPLE_WEIGHT, sample_id, NULL);
}

void recorder_weigh_sample(uint32_t sample_id, uint64_t weight, uint64_t represents)
{
    add(RECORD_SAMPLE_SHARE, sample_id, &(struct share_record){weight, represents});
}

void recorder_add_activity(const struct activity_record *activity)
{
    add(RECORD_ACTIVITY, 0, activity);
}

void recorder_add_fact(const char *key, const char *value)
{
    add(RECORD_FACT, 0, &(struct fact_record){key, value});
}

void recorder_add_launches(const struct launch_record *launches, size_t count)
{
    int saved_errno;

    if (!enter(&saved_errno))
        return;
    batch_add_launches(&recorder.batch, launches, count);
    leave(saved_errno);
}

void recorder_add_copy(const struct copy_record *copy)
{
    int saved_errno;

    if (!enter(&saved_errno))
        return;
    batch_add_copy(&recorder.batch, copy);
    leave(saved_errno);
}

/* With the lock held. Past MOST_NOTES, only the first note of each cause is new. */
static bool is_new_note(const struct note_record *note)
{
    size_t known = recorder.notes.count;
    struct text key = {0};

    text_printf(&key, "%d", note->cause);
    if (known < MOST_NOTES)
        text_printf(&key, " %u %d %s %s", note->kernel_id, note->code, note->call ? note->call : "",
                    note->detail ? note->detail : "");
    map_insert_string(&recorder.notes, text_string(&key));
    text_free(&key);
    return recorder.notes.count > known;
}

void recorder_add_note(const struct note_record *note)
{
    int saved_errno;

    if (!enter(&saved_errno))
        return;
    if (is_new_note(note)) {
        batch_add(&recorder.batch, RECORD_NOTE, 0, note);
        if (recorder.notes.count <= MOST_URGENT_NOTES && !recorder.process.complete)
            commit_and_wait(URGENT_PATIENCE_NS);
    }
    leave(saved_errno);
}

void recorder_set_versions(int driver_version, int cupti_version, const char *cupti_path)
{
    int saved_errno;

    if (!enter(&saved_errno))
        return;
    recorder.process.driver_version = driver_version;
    recorder.process.cupti_version = cupti_version;
    recorder.process.cupti_path = arena_strdup(&recorder.part.arena, cupti_path);
    recorder.process_changed = true;
    leave(saved_errno);
}

void recorder_count_losses(uint64_t dropped_records, uint64_t untimed_records)
{
    int saved_errno;

    if (!(dropped_records || untimed_records) || !enter(&saved_errno))
        return;
    recorder.process.dropped_records += dropped_records;
    recorder.process.untimed_records += untimed_records;
    recorder.process_changed = true;
    leave(saved_errno);
}

/* A file, written at once, because the process may never get to run our threads again. */
void recorder_sampling_begin(const char *kernel_name)
{
    int saved_errno = errno;

    if (recorder.running)
        file_write(recorder.part.sampling_path, kernel_name, strlen(kernel_name), NULL);
    errno = saved_errno;
}

void recorder_sampling_end(void)
{
    int saved_errno = errno;

    if (recorder.pid && recorder.part.sampling_path)
        unlink(recorder.part.sampling_path);
    errno = saved_errno;
}
