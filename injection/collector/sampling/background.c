#include "injection/collector/sampling/background.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/simulated.h"
#include "injection/gpu/deadline.h"
#include "injection/shadow/budget.h"
#include "injection/shadow/shadow.h"

#define LOWEST_PRIORITY 19
/* Half of each limit is kept for kernels that have no figure yet. */
#define MOST_JOBS 8192
#define MOST_WAITING_BYTES (16 * MIB)
#define PROGRESS_PERIOD_NS SECOND_NS

struct queued_job {
    struct background_job job;
    struct shadow *shadow; /* once it has run, unless memory ran out */
    unsigned runners;      /* two, where the ending has not waited for the background thread */
    bool has_run, is_recorded;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    bool has_thread;
    ARRAY(struct queued_job *) queued;
    uint64_t spent_instructions;
    /* How many jobs have been started, by the number of a target and of its name's first. */
    uint16_t of_target[1 + TARGET_LIMIT], of_kernel[1 + TARGET_LIMIT];
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static uint64_t bytes_of(const struct background_job *job)
{
    const struct snapshot *snapshot = job->snapshot;

    return sizeof *snapshot + snapshot->outline->kernel.parameter_bytes +
           snapshot->allocations.capacity * sizeof *snapshot->allocations.items;
}

/* ---- Choosing, with the lock held ---- */

enum urgency { FURTHER_FIGURE, FIRST_OF_SHAPE, FIRST_OF_KERNEL };

static enum urgency urgency_of(const struct target *target)
{
    if (!queue.of_kernel[target->first_namesake])
        return FIRST_OF_KERNEL;
    return queue.of_target[target->number] ? FURTHER_FIGURE : FIRST_OF_SHAPE;
}

static bool goes_before(const struct target *a, const struct target *b)
{
    if (urgency_of(a) != urgency_of(b))
        return urgency_of(a) > urgency_of(b);
    if (policy_is_own(a) != policy_is_own(b))
        return policy_is_own(a);
    return a->gpu_ns / (1 + queue.of_target[a->number]) >
           b->gpu_ns / (1 + queue.of_target[b->number]);
}

static bool was_launched(const struct queued_job *queued)
{
    return !queued->job.is_node || queued->job.class->ran_in_graph;
}

/* NULL if there is none. */
static struct queued_job *take_next(unsigned most_runners)
{
    struct queued_job *best = NULL;

    array_each (queued, &queue.queued)
        if (!(*queued)->has_run && (*queued)->runners <= most_runners && was_launched(*queued) &&
            (!best || goes_before((*queued)->job.target, best->job.target)))
            best = *queued;
    return best;
}

static bool is_affordable(const struct target *target)
{
    return urgency_of(target) == FIRST_OF_KERNEL || !policy_has_budget() ||
           queue.spent_instructions < SHADOW_BACKGROUND_BUDGET;
}

/* Drops the lock meanwhile. */
static void run(struct queued_job *queued, struct code_cache *cache, int64_t deadline_ns)
{
    const struct target *target = queued->job.target;
    bool may_run = is_affordable(target);

    queue.of_target[target->number]++;
    queue.of_kernel[target->first_namesake] = 1;
    queued->runners++;
    pthread_mutex_unlock(&queue.lock);

    struct shadow *shadow = may_run
                                ? shadow_simulate_later(queued->job.snapshot, cache,
                                                        queued->job.cause_without_data, deadline_ns)
                                : shadow_failed(CAUSE_SHADOW_RUN_BUDGET);

    pthread_mutex_lock(&queue.lock);
    queued->runners--;
    queue.spent_instructions += shadow ? shadow->cost : 0;
    if (queued->has_run)
        shadow_free(shadow);
    else
        queued->shadow = shadow;
    queued->has_run = true;
}

static void *serve(void *unused)
{
    static struct code_cache cache;

    setpriority(PRIO_PROCESS, syscall(SYS_gettid), LOWEST_PRIORITY);
    pthread_mutex_lock(&queue.lock);
    for (;;) {
        struct queued_job *queued = take_next(0);

        if (queued)
            run(queued, &cache, 0);
        else
            pthread_cond_wait(&queue.has_work, &queue.lock);
    }
    return unused;
}

/* ---- Adding. A launching thread never waits for the queue's lock. ---- */

static struct {
    pthread_mutex_t lock;
    ARRAY(struct queued_job *) queued;
    uint64_t jobs, bytes; /* here and in the queue */
} inbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool background_add(struct background_job job)
{
    struct queued_job *queued = calloc(1, sizeof *queued);
    bool is_first = !job.target->namesake && !job.class->older;
    unsigned part = is_first ? 1 : 2;

    if (queued)
        queued->job = job;
    pthread_mutex_lock(&inbox.lock);

    bool fits = queued && inbox.jobs < MOST_JOBS / part &&
                inbox.bytes < MOST_WAITING_BYTES / part && array_push(&inbox.queued, queued);

    if (fits) {
        inbox.jobs++;
        inbox.bytes += bytes_of(&job);
    }
    pthread_mutex_unlock(&inbox.lock);
    if (!fits) {
        free(queued);
        snapshot_free(job.snapshot);
    }
    return fits;
}

/* With the queue's lock held. */
static void empty_inbox(void)
{
    pthread_mutex_lock(&inbox.lock);
    if (array_reserve(&queue.queued, inbox.queued.count)) {
        array_each (queued, &inbox.queued)
            queue.queued.items[queue.queued.count++] = *queued;
        inbox.queued.count = 0;
    }
    pthread_mutex_unlock(&inbox.lock);
}

/* ---- Recording ---- */

static void record(const struct queued_job *queued)
{
    const struct background_job *job = &queued->job;
    struct shadow *shadow = queued->shadow;

    if (!shadow || (shadow->failure && !job->cause_without_data))
        return;
    /* Lower bounds would spoil a mean of whole figures. */
    if (shadow->lacks_data && job->target->was_held)
        return;
    if (shadow->failure == CAUSE_SHADOW_NEEDS_DATA)
        shadow->failure = job->cause_without_data;
    else if (shadow->failure == CAUSE_SHADOW_TIMED_OUT && !job->snapshot->failure)
        shadow->failure = CAUSE_SAMPLING_BUDGET;
    simulated_record(job->target, job->class, job->ordinal, shadow);
}

static void queued_free(struct queued_job *queued)
{
    pthread_mutex_lock(&inbox.lock);
    inbox.jobs--;
    inbox.bytes -= bytes_of(&queued->job);
    pthread_mutex_unlock(&inbox.lock);
    snapshot_free(queued->job.snapshot);
    shadow_free(queued->shadow);
    free(queued);
}

/* With the lock held. */
static void record_finished(void)
{
    size_t kept = 0;

    for (size_t i = 0; i < queue.queued.count; i++) {
        struct queued_job *queued = queue.queued.items[i];

        if (queued->has_run && !queued->is_recorded)
            record(queued);
        queued->is_recorded = queued->has_run;
        if (queued->has_run && !queued->runners)
            queued_free(queued);
        else
            queue.queued.items[kept++] = queued;
    }
    queue.queued.count = kept;
}

/* With the lock held. */
static void wake_thread(void)
{
    pthread_t thread;

    empty_inbox();
    if (queue.queued.count == 0)
        return;
    if (!queue.has_thread &&
        (queue.has_thread = thread_start(&thread, "warpstat-shadow", serve, NULL)))
        pthread_detach(thread);
    pthread_cond_signal(&queue.has_work);
}

void background_collect(void)
{
    pthread_mutex_lock(&queue.lock);
    record_finished();
    wake_thread();
    pthread_mutex_unlock(&queue.lock);
}

static size_t count_left(void)
{
    size_t count = 0;

    array_each (queued, &queue.queued)
        count += !(*queued)->has_run && was_launched(*queued);
    return count;
}

static void give_up_on_the_rest(void)
{
    array_each (queued, &queue.queued) {
        if (!(*queued)->has_run && was_launched(*queued)) {
            (*queued)->shadow =
                shadow_failed((*queued)->job.snapshot->failure ?: CAUSE_SAMPLING_BUDGET);
            (*queued)->has_run = true;
        }
    }
}

void background_finish(void)
{
    static struct code_cache cache;
    int64_t now_ns = clock_monotonic_ns(), progress_ns = now_ns + PROGRESS_PERIOD_NS;
    int64_t deadline_ns = policy_has_budget() ? now_ns + policy_budget_ns() : 0;
    struct queued_job *queued;

    pthread_mutex_lock(&queue.lock);
    wake_thread();
    while ((!deadline_ns || now_ns < deadline_ns) && (queued = take_next(0) ?: take_next(1))) {
        if (now_ns >= progress_ns && !recorder_settings()->quiet) {
            dprintf(STDERR_FILENO, "warpstat: simulating the last launches: %zu left\n",
                    count_left());
            progress_ns = now_ns + PROGRESS_PERIOD_NS;
        }
        recorder_prolong_ending();
        run(queued, &cache, deadline_ns);
        record_finished();
        now_ns = clock_monotonic_ns();
    }
    give_up_on_the_rest();
    record_finished();
    pthread_mutex_unlock(&queue.lock);
}
