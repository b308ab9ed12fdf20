/* The collector's life in a process: injected by the driver, drained by the recorder. */
#include <errno.h>
#include <pthread.h>

#include "analysis/system/probe.h"
#include "injection/collector/callbacks.h"
#include "injection/collector/counters/reader.h"
#include "injection/collector/cupti/activity.h"
#include "injection/collector/cupti/host.h"
#include "injection/collector/cupti/rivals.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/launch/launches.h"
#include "injection/collector/launch/window.h"
#include "injection/collector/sampling/background.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/weights.h"
#include "injection/collector/trace/buffers.h"
#include "injection/collector/trace/drain.h"
#include "injection/collector/trace/losses.h"
#include "injection/collector/trace/own_streams.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"
#include "injection/preload/collector_entry.h"
#include "injection/recorder/call_mark.h"
#include "injection/recorder/nvtx.h"
#include "schemas/session/job.h"

static struct {
    /* A child inherits this. CUDA cannot be used in the child of a process that initialized it. */
    bool subscribed;
    atomic_bool tracing;
} collector;

static void stop_tracing(void)
{
    collector.tracing = false;
    callbacks_listen(false);
}

static void drain_at_ending(void)
{
    worker_settle();
    uint64_t expected_records = launches_expected_records();

    drain_finally();
    losses_count_drops();
    losses_note_rivalry(expected_records);
}

static void drain_records(bool ending)
{
    if (!callbacks_still_subscribed()) {
        stop_tracing();
        /* A launch that was being sampled will get no callback in which to open it. */
        gate_open();
        losses_note_finalized();
    } else if (ending) {
        drain_at_ending();
    } else {
        drain_early();
        losses_count_drops();
        launches_check_for_rivals();
    }
}

static void drain(bool ending)
{
    if (collector.tracing)
        drain_records(ending);
    if (ending) {
        weights_update(); /* which tells the nodes that ran */
        background_finish();
    } else {
        background_collect();
    }
    weights_update();
}

/* A refused profiler may end the program, as Proton does, before the thread launches again. */
static void check_for_rivals_at_exit(void)
{
    if (collector.tracing)
        rivals_check_thread();
}

static void after_fork_in_child(void)
{
    stop_tracing();
    reader_disown();
}

/* Subscribing has crashed programs, so a child tries it first. Only its death stops us. */
static bool survives_subscribing(const char *path, struct facts *findings, struct attempt *attempt)
{
    /* Those who only trace have asked for the least delay, and ranks wait for each other. */
    if (policy_why_never_hold())
        return true;
    probe_subscribe(findings, path, limit_for_setup_ns());

    struct attempt failure = host_probe_failure(findings);

    if (failure.code >= 0 || !strstr(failure.call, "cupti"))
        return true;
    return attempt_refuse(attempt, failure.call, failure.code, failure.detail);
}

static bool load_libraries(int *driver_version, struct facts *findings, struct attempt *attempt,
                           struct error *err)
{
    if (!driver_load(NULL, err))
        return attempt_refuse(attempt, "libcuda", 1, err->message);
    /* Unlike any other driver call, this one does not need the cuInit that we are inside. */
    driver.cuDriverGetVersion(driver_version);

    const char *path = host_find_cupti(*driver_version);

    if (!path)
        return attempt_refuse(attempt, "libcupti", 1, "no usable copy was found");
    if (!survives_subscribing(path, findings, attempt))
        return false;
    call_mark_set("cuptiGetVersion");
    return cupti_load(path, err) || attempt_refuse(attempt, "libcupti", 1, err->message);
}

/* These two codes are all that CUPTI says of any trouble with the driver, such as having no GPU. */
static void explain(struct attempt failure, struct facts *findings)
{
    bool vague = failure.code == CUPTI_ERROR_NOT_INITIALIZED || failure.code == CUPTI_ERROR_UNKNOWN;

    if (vague && !facts_get(findings, "probe.step"))
        probe_run(findings, NULL, 0, limit_for_setup_ns());
    if (vague && facts_equal(findings, "probe.failed.call", "cuInit"))
        failure = host_probe_failure(findings);
    host_explain(&failure, findings);
}

static void start_tracing(struct attempt *attempt)
{
    teardown_watch();
    timeline_init();
    window_init();
    gate_init();
    worker_announce_streams(own_streams_add);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    atexit(check_for_rivals_at_exit);
    collector.tracing = buffers_start(attempt) && activity_enable(attempt);
    callbacks_listen(collector.tracing);
    if (collector.tracing && !activity_may_flush_early())
        recorder_add_note(&(struct note_record){.cause = CAUSE_FLUSH_DEFERRED});
}

static void inject(void)
{
    static const struct recorder_source source = {.drain = drain};
    struct attempt attempt = {.announce = call_mark_set};
    struct facts findings = {0};
    struct error err;
    int driver_version = 0;

    policy_init(recorder_settings(), job_from_environment());
    collector.subscribed =
        load_libraries(&driver_version, &findings, &attempt, &err) && callbacks_subscribe(&attempt);
    call_mark_clear();
    /* CUPTI has now registered its exit handlers, so the recorder's will run before them. */
    if (recorder_start(&source)) {
        recorder_set_versions(driver_version, (int)cupti.version, cupti.path);
        if (collector.subscribed)
            start_tracing(&attempt);
        call_mark_clear();
        if (!collector.tracing)
            explain(attempt, &findings);
    }
    facts_free(&findings);
}

EXPORTED void warpstat_collector_inject(void)
{
    int saved_errno = errno;

    if (!collector.subscribed)
        inject();
    errno = saved_errno;
}

EXPORTED int warpstat_collector_inject_nvtx(const void *(*get_export_table)(unsigned id))
{
    return nvtx_attach(get_export_table);
}

EXPORTED int warpstat_collector_inject_nvtx_extension(void *module_info)
{
    return nvtx_attach_extension(module_info);
}
