/* The collector's life in a process: injected by the driver, drained by the recorder. */
#include <errno.h>
#include <pthread.h>

#include "analysis/system/probe.h"
#include "injection/collector/callbacks.h"
#include "injection/collector/counters/reader.h"
#include "injection/collector/cupti/host.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/launch/window.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/trace/buffers.h"
#include "injection/collector/trace/own_streams.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"
#include "injection/preload/collector_entry.h"
#include "injection/recorder/nvtx.h"
#include "schemas/session/job.h"

static struct {
    /* A child inherits this. CUDA cannot be used in the child of a process that initialized it. */
    bool subscribed;
    atomic_bool tracing;
} collector;

static void drain(bool ending)
{
    if (!collector.tracing)
        return;
    if (ending)
        worker_settle();
    buffers_drain(ending);
}

static void after_fork_in_child(void)
{
    collector.tracing = false;
    callbacks_listen(false);
    reader_disown();
}

static bool load_libraries(int *driver_version, struct attempt *attempt, struct error *err)
{
    if (!driver_load(NULL, err))
        return attempt_refuse(attempt, "libcuda", 1, err->message);
    /* Unlike any other driver call, this one does not need the cuInit that we are inside. */
    driver.cuDriverGetVersion(driver_version);

    const char *path = host_find_cupti(*driver_version);

    if (!path)
        return attempt_refuse(attempt, "libcupti", 1, "no usable copy was found");
    return cupti_load(path, err) || attempt_refuse(attempt, "libcupti", 1, err->message);
}

/* These two codes are all that CUPTI says of any trouble with the driver, such as having no GPU. */
static void explain(struct attempt failure)
{
    struct facts findings = {0};
    bool vague = failure.code == CUPTI_ERROR_NOT_INITIALIZED || failure.code == CUPTI_ERROR_UNKNOWN;

    if (vague) {
        probe_run(&findings, NULL, 0, limit_for_setup_ns());
        if (facts_equal(&findings, "probe.failed.call", "cuInit"))
            failure = host_probe_failure(&findings);
    }
    host_explain(&failure, &findings);
    facts_free(&findings);
}

static void inject(void)
{
    static const struct recorder_source source = {.drain = drain};
    struct attempt attempt = {0};
    struct error err;
    int driver_version = 0;

    collector.subscribed =
        load_libraries(&driver_version, &attempt, &err) && callbacks_subscribe(&attempt);
    /* CUPTI has now registered its exit handlers, so the recorder's will run before them. */
    if (!recorder_start(&source))
        return;
    recorder_set_versions(driver_version, (int)cupti.version, cupti.path);
    if (collector.subscribed) {
        policy_init(recorder_settings(), job_from_environment().world_size);
        teardown_watch();
        timeline_init();
        window_init();
        gate_init();
        worker_announce_streams(own_streams_add);
        pthread_atfork(NULL, NULL, after_fork_in_child);
        collector.tracing = buffers_start(&attempt);
        callbacks_listen(collector.tracing);
    }
    if (!collector.tracing)
        explain(attempt);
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
