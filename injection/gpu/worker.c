#include "injection/gpu/worker.h"

#include <stdatomic.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"
#include "injection/gpu/driver.h"

#define FIRST_POLL_NS (20 * MICROSECOND_NS)
#define LONGEST_POLL_NS MILLISECOND_NS
#define SETTLE_NS SECOND_NS

struct private_stream {
    CUcontext context; /* NULL once destroyed */
    CUstream stream;
};

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool running;
    enum { IDLE, BUSY, DONE } state;
    struct worker_job job;
    atomic_bool abandoned;
    ARRAY(struct private_stream) streams;
    worker_stream_hook *on_stream;
} worker = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool is_worker;

static void run_job(const struct worker_job *job)
{
    if (job->context)
        driver.cuCtxSetCurrent(job->context);
    job->run(job->argument);
    if (job->context)
        driver.cuCtxSetCurrent(NULL);
}

static void *serve(void *unused)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    (void)unused;
    is_worker = true;
    /* Otherwise a late call of ours would invalidate a capture that the program has since begun. */
    if (driver.cuThreadExchangeStreamCaptureMode)
        driver.cuThreadExchangeStreamCaptureMode(&mode);
    for (;;) {
        pthread_mutex_lock(&worker.lock);
        while (worker.state != BUSY)
            pthread_cond_wait(&worker.changed, &worker.lock);
        struct worker_job job = worker.job;
        pthread_mutex_unlock(&worker.lock);

        run_job(&job);

        pthread_mutex_lock(&worker.lock);
        bool abandoned = worker.abandoned;
        worker.state = abandoned ? IDLE : DONE;
        pthread_cond_broadcast(&worker.changed);
        pthread_mutex_unlock(&worker.lock);
        if (abandoned && job.discard)
            job.discard(job.argument);
    }
    return NULL;
}

static void start(void)
{
    pthread_t thread;

    thread_condition_init(&worker.changed);
    worker.running = thread_start(&thread, "warpstat-worker", serve, NULL);
}

static bool wait_for_state(unsigned state, int64_t deadline_ns)
{
    while (worker.state != state && thread_wait_until(&worker.changed, &worker.lock, deadline_ns))
        continue;
    return worker.state == state;
}

enum worker_outcome worker_run(const struct worker_job *job, int64_t deadline_ns)
{
    enum worker_outcome outcome = WORKER_NOT_STARTED;

    pthread_once(&worker.once, start);
    pthread_mutex_lock(&worker.lock);
    if (worker.running && !is_worker && wait_for_state(IDLE, deadline_ns)) {
        worker.job = *job;
        worker.abandoned = false;
        worker.state = BUSY;
        pthread_cond_broadcast(&worker.changed);
        if (wait_for_state(DONE, deadline_ns)) {
            outcome = WORKER_FINISHED;
            worker.state = IDLE;
            pthread_cond_broadcast(&worker.changed);
        } else {
            outcome = WORKER_ABANDONED;
            worker.abandoned = true;
        }
    }
    pthread_mutex_unlock(&worker.lock);
    return outcome;
}

void worker_settle(void)
{
    pthread_mutex_lock(&worker.lock);
    wait_for_state(IDLE, clock_monotonic_ns() + SETTLE_NS);
    pthread_mutex_unlock(&worker.lock);
}

bool worker_is_abandoned(void)
{
    return worker.abandoned;
}

void worker_announce_streams(worker_stream_hook *hook)
{
    worker.on_stream = hook;
}

CUstream worker_stream(void)
{
    struct private_stream own = {.context = worker.job.context};

    pthread_mutex_lock(&worker.lock);
    array_each (known, &worker.streams)
        if (known->context == own.context)
            own.stream = known->stream;
    pthread_mutex_unlock(&worker.lock);
    if (own.stream)
        return own.stream;

    if (driver.cuStreamCreate(&own.stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS ||
        !worker.on_stream(own.context, own.stream))
        return NULL;
    pthread_mutex_lock(&worker.lock);
    bool kept = array_push(&worker.streams, own);
    pthread_mutex_unlock(&worker.lock);
    return kept ? own.stream : NULL;
}

void worker_forget_context(CUcontext context)
{
    pthread_mutex_lock(&worker.lock);
    array_each (known, &worker.streams)
        if (known->context == context)
            known->context = NULL;
    pthread_mutex_unlock(&worker.lock);
}

static CUresult poll_event(CUevent event)
{
    int64_t pause_ns = FIRST_POLL_NS;
    CUresult result = driver.cuEventQuery(event);

    while (result == CUDA_ERROR_NOT_READY) {
        clock_sleep_ns(pause_ns);
        pause_ns = MIN(2 * pause_ns, LONGEST_POLL_NS);
        if (worker_is_abandoned())
            break;
        result = driver.cuEventQuery(event);
    }
    return result;
}

static CUresult drain_by_event(CUcontext context)
{
    CUevent event;
    CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);

    if (result != CUDA_SUCCESS)
        return result;
    result = driver.cuCtxRecordEvent(context, event);
    if (result == CUDA_SUCCESS)
        result = poll_event(event);
    /* An abandoned event is left to its context, which the program is now free to destroy. */
    if (!worker_is_abandoned())
        driver.cuEventDestroy(event);
    return result;
}

/* Polling can be given up. Drivers before CUDA 12.5 leave only a call that blocks. */
static void drain_context(void *argument)
{
    CUresult *result = argument;

    *result =
        driver.cuCtxRecordEvent ? drain_by_event(worker.job.context) : CUDA_ERROR_NOT_SUPPORTED;
    if (*result == CUDA_ERROR_NOT_SUPPORTED && !worker_is_abandoned())
        *result = driver.cuCtxSynchronize();
}

bool worker_drain(CUcontext context, int64_t deadline_ns)
{
    CUresult *result = malloc(sizeof *result);
    struct worker_job job = {context, drain_context, free, result};

    if (!result)
        return false;
    *result = CUDA_ERROR_NOT_READY;
    if (worker_run(&job, deadline_ns) == WORKER_ABANDONED)
        return false; /* NOLINT(clang-analyzer-unix.Malloc): the worker frees it */
    bool drained = *result == CUDA_SUCCESS;

    free(result);
    return drained;
}
