#include "injection/collector/probe/trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "injection/collector/cupti/activity.h"
#include "injection/gpu/driver.h"

#define KERNEL_NAME "warpstat_probe"

static const char kernel_ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                 ".visible .entry " KERNEL_NAME "()\n{\n\tret;\n}\n";

struct trial trial;

void trial_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

static void announce(const char *call)
{
    trial_say("step=%s", call);
}

static void describe_device(int ordinal)
{
    static const struct {
        const char *key;
        int attribute;
    } flags[] = {
        {"mps", CU_DEVICE_ATTRIBUTE_MPS_ENABLED},
        {"dma_buf", CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED},
        {"integrated", CU_DEVICE_ATTRIBUTE_INTEGRATED},
    };
    char name[256] = "";
    int major, minor, value;

    if (driver.cuDeviceGetName(name, sizeof name - 1, ordinal) == CUDA_SUCCESS) {
        trial_say("device.%d.name=%s", ordinal, name);
        trial_say("device.%d.mig=%d", ordinal, strstr(name, " MIG ") != NULL);
    }
    if (!driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                     ordinal) &&
        !driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal))
        trial_say("device.%d.arch=sm_%d%d", ordinal, major, minor);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (driver.cuDeviceGetAttribute(&value, flags[i].attribute, ordinal) == CUDA_SUCCESS)
            trial_say("device.%d.%s=%d", ordinal, flags[i].key, value != 0);
}

bool trial_start_driver(void)
{
    static struct error err;
    int version, count;

    trial.attempt.announce = announce;
    announce("libcuda");
    if (!driver_load(NULL, &err))
        return attempt_refuse(&trial.attempt, "libcuda", 1, err.message);
    if (driver.path)
        trial_say("driver.library=%s", driver.path);
    if (!ATTEMPT(&trial.attempt, driver, cuDriverGetVersion, &version))
        return false;
    trial_say("driver.cuda=%d", version);
    if (!ATTEMPT(&trial.attempt, driver, cuInit, 0) ||
        !ATTEMPT(&trial.attempt, driver, cuDeviceGetCount, &count))
        return false;
    trial_say("devices=%d", count);
    for (int ordinal = 0; ordinal < count; ordinal++)
        describe_device(ordinal);
    return true;
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = calloc(1, MIB);
    *size = *buffer ? MIB : 0;
    *record_limit = 0;
}

static void count_records(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t size,
                          size_t valid)
{
    CUpti_Activity *record = NULL;

    (void)owner, (void)stream, (void)size;
    while (valid && cupti.cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS) {
        const CUpti_ActivityKernel9 *ran = (const CUpti_ActivityKernel9 *)record;

        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
            !string_equal(ran->name, KERNEL_NAME))
            continue;
        if (ran->correlationId && ran->correlationId == trial.correlation_id)
            trial.correlated_records++;
        if (ran->end)
            trial.timed_records++;
        else
            trial.untimed_records++;
    }
    free(buffer);
}

static void on_launch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void *details)
{
    const CUpti_CallbackData *data = details;

    (void)unused, (void)id;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return;
    trial.correlation_id = data->correlationId;
    if (!trial.wants_counters)
        return;
    if (data->callbackSite == CUPTI_API_ENTER) {
        trial.counting =
            (trial.config.host || counter_config_for_device(&trial.config, trial.context,
                                                            trial.device, &trial.attempt)) &&
            counter_session_open(&trial.session, &trial.config, trial.context, trial.nesting,
                                 &trial.attempt) &&
            counter_session_start(&trial.session, &trial.attempt);
        if (!trial.counting)
            counter_session_close(&trial.session, &trial.attempt);
        else if (trial.attempt.announce)
            announce("cuLaunchKernel");
    } else if (trial.counting) {
        if (counter_session_stop(&trial.session, &trial.attempt))
            counter_session_read(&trial.session, &(struct figures){0}, &trial.attempt);
        counter_session_close(&trial.session, &trial.attempt);
    }
}

static bool has_record(void)
{
    return trial.timed_records + trial.untimed_records > 0;
}

bool trial_launch(void)
{
    struct attempt *attempt = &trial.attempt;

    trial.timed_records = trial.untimed_records = trial.correlated_records = 0;
    if (!ATTEMPT(attempt, driver, cuLaunchKernel, trial.kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL,
                 NULL) ||
        attempt->call || !ATTEMPT(attempt, driver, cuCtxSynchronize, ) ||
        !ATTEMPT(attempt, cupti, cuptiActivityFlushAll, 0))
        return false;
    bool came_unforced = has_record();

    if (!ATTEMPT(attempt, cupti, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        return false;
    trial.needed_force = !came_unforced && has_record();
    return true;
}

static bool launch_under_counters(enum nesting nesting)
{
    trial.wants_counters = true;
    trial.nesting = nesting;
    trial.session.ranges = 0;
    bool launched = trial_launch();

    trial.wants_counters = false;
    return launched;
}

bool trial_load_cupti(const char *path)
{
    static struct error err;

    announce("libcupti");
    if (!cupti_load(path, &err))
        return attempt_refuse(&trial.attempt, "libcupti", 1, err.message);
    trial_say("cupti.version=%u", cupti.version);
    return true;
}

bool trial_subscribe(void)
{
    static const CUpti_CallbackId launches[] = {
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
        CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
    };
    struct attempt *attempt = &trial.attempt;
    CUpti_SubscriberHandle subscriber;

    if (!ATTEMPT(attempt, cupti, cuptiSubscribe, &subscriber, on_launch, NULL))
        return false;
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        if (!ATTEMPT(attempt, cupti, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                     launches[i]))
            return false;
    if (!ATTEMPT(attempt, cupti, cuptiActivityRegisterCallbacks, lend_buffer, count_records) ||
        !activity_enable(attempt))
        return false;
    trial_say("subscribed=ok");
    return true;
}

bool trial_load_kernel(void)
{
    struct attempt *attempt = &trial.attempt;
    CUmodule module;

    return ATTEMPT(attempt, driver, cuDevicePrimaryCtxRetain, &trial.context, trial.device) &&
           ATTEMPT(attempt, driver, cuCtxSetCurrent, trial.context) &&
           ATTEMPT(attempt, driver, cuModuleLoadData, &module, kernel_ptx) &&
           ATTEMPT(attempt, driver, cuModuleGetFunction, &trial.kernel, module, KERNEL_NAME);
}

bool trial_trace(void)
{
    if (!trial_launch())
        return false;
    if (has_record()) {
        trial_say("tracing=ok");
        trial_say("correlation=%s", trial.correlated_records ? "ok" : "absent");
        trial_say("plain_flush=%s", trial.needed_force ? "held" : "ok");
    }
    return true;
}

static void describe_config(void)
{
    const CUpti_Profiler_DeviceSupported_Params *support = &trial.config.support;

    if (support->structSize) {
        trial_say("support.architecture=%d\nsupport.sli=%d", support->architecture, support->sli);
        trial_say("support.vgpu=%d\nsupport.confidential=%d", support->vGpu,
                  support->confidentialCompute);
        trial_say("support.cmp=%d\nsupport.wsl=%d", support->cmp, support->wsl);
    }
    if (trial.config.chip)
        trial_say("chip=%s", trial.config.chip);
    if (trial.config.passes)
        trial_say("passes=%zu\ndram=%s", trial.config.passes,
                  trial.config.has_dram ? "ok" : "absent");
}

const char *trial_record_fate(void)
{
    return trial.timed_records ? "timed" : trial.untimed_records ? "untimed" : "none";
}

/* Counters that cost all later launches their times are not worth having. */
static bool tracing_resumes(void)
{
    return trial_launch() &&
           (trial.timed_records ||
            attempt_refuse(&trial.attempt, "cuptiRangeProfilerDisable", CUPTI_ERROR_UNKNOWN,
                           "tracing did not resume after counters were read"));
}

bool trial_count(void)
{
    bool was_timed = trial.timed_records;

    if (!cupti.has_counters)
        return attempt_refuse(&trial.attempt, "cupti-range-profiler", CUPTI_ERROR_NOT_SUPPORTED,
                              "this CUPTI has no range profiler");
    bool launched = launch_under_counters(NESTING_BARE);

    describe_config();
    if (launched && trial.session.ranges == 0)
        launched = launch_under_counters(NESTING_PUSHED);
    if (!launched)
        return false;
    if (trial.session.ranges == 0)
        return attempt_refuse(&trial.attempt, "cuptiRangeProfilerGetCounterDataInfo",
                              CUPTI_ERROR_UNKNOWN, "CUPTI returned no range for a launch");
    trial_say("nesting=%s", trial.nesting == NESTING_PUSHED ? "pushed" : "bare");
    trial_say("under_counters.record=%s", trial_record_fate());
    trial_say("under_counters.plain_flush=%s", trial.needed_force ? "held" : "ok");
    if (was_timed && !tracing_resumes())
        return false;
    trial_say("counters=ok");
    return true;
}

void trial_end(void)
{
    if (trial.attempt.call)
        trial_say("failed.call=%s\nfailed.code=%d\nfailed.detail=%s", trial.attempt.call,
                  trial.attempt.code, attempt_describe(&trial.attempt));
    /* The answer is out, and the libraries' exit handlers could only spoil it. */
    _exit(EXIT_SUCCESS);
}
