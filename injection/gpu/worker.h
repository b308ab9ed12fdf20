/*
 * The thread that makes our driver calls. CUPTI does not support them inside its callbacks, so a
 * callback hands them over and waits, with a deadline.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum worker_outcome {
    WORKER_FINISHED,
    WORKER_NOT_STARTED, /* an earlier job still holds the thread, or there is no thread */
    WORKER_ABANDONED,   /* still running at the deadline */
};

struct worker_job {
    CUcontext context; /* current while `run` runs; may be NULL */
    void (*run)(void *argument);
    /* Called on the worker after an abandoned `run` returns: the argument is then the job's. */
    void (*discard)(void *argument);
    void *argument;
};

/* One job runs at a time. The deadline is on clock_monotonic_ns. */
enum worker_outcome worker_run(const struct worker_job *job, int64_t deadline_ns);

/* Gives an abandoned job a moment to return, before the driver is torn down under it. */
void worker_settle(void);

/* For a running job: its caller has stopped waiting, so it should return without more calls. */
bool worker_is_abandoned(void);

/* Hears of each private stream before its first use, which it may forbid by returning false. */
typedef bool worker_stream_hook(CUcontext context, CUstream stream);
/* Call before any job asks for a stream. */
void worker_announce_streams(worker_stream_hook *hook);

/* For a running job: a private non-blocking stream of its context, or NULL. Never destroy it. */
CUstream worker_stream(void);

/* Whether all work given to the context so far has finished by the deadline. */
bool worker_drain(CUcontext context, int64_t deadline_ns);

/* For when the context is about to be destroyed. */
void worker_forget_context(CUcontext context);
