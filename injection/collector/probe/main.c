/*
 * warpstat-probe: tries the driver, tracing and counters as the collector uses them, in a process
 * that may crash. analysis/system/probe.h describes what it prints.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "injection/collector/counters/session.h"
#include "injection/gpu/driver.h"

enum { EXIT_USAGE = 2, TIMED_SESSIONS = 10 };

#define KERNEL_NAME "warpstat_probe"

static const char kernel_ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                 ".visible .entry " KERNEL_NAME "()\n{\n\tret;\n}\n";

static struct {
    const char *cupti;
    int device;
    bool experiments;
} options;

static struct attempt attempt;
static CUcontext context;
static CUfunction kernel;
static struct counter_config config;
static _Atomic unsigned timed_records, untimed_records;

/* What the launch callback does around the next launch. */
static struct {
    bool wanted, started;
    enum nesting nesting;
    struct counter_session session;
    struct figures figures;
} bracket;

PRINTF_LIKE(1, 2) static void say(const char *format, ...)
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
    say("step=%s", call);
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
        say("device.%d.name=%s", ordinal, name);
        say("device.%d.mig=%d", ordinal, strstr(name, " MIG ") != NULL);
    }
    if (!driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                     ordinal) &&
        !driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal))
        say("device.%d.arch=sm_%d%d", ordinal, major, minor);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (driver.cuDeviceGetAttribute(&value, flags[i].attribute, ordinal) == CUDA_SUCCESS)
            say("device.%d.%s=%d", ordinal, flags[i].key, value != 0);
}

static bool try_driver(void)
{
    static struct error err;
    int version, count;

    announce("libcuda");
    if (!driver_load(NULL, &err))
        return attempt_refuse(&attempt, "libcuda", 1, err.message);
    if (driver.path)
        say("driver.library=%s", driver.path);
    if (!ATTEMPT(&attempt, driver, cuDriverGetVersion, &version))
        return false;
    say("driver.cuda=%d", version);
    if (!ATTEMPT(&attempt, driver, cuInit, 0) ||
        !ATTEMPT(&attempt, driver, cuDeviceGetCount, &count))
        return false;
    say("devices=%d", count);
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
        if (ran->end)
            timed_records++;
        else
            untimed_records++;
    }
    free(buffer);
}

static void on_launch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void *details)
{
    const CUpti_CallbackData *data = details;

    (void)unused, (void)id;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !bracket.wanted)
        return;
    if (data->callbackSite == CUPTI_API_ENTER) {
        bracket.started =
            (config.host ||
             counter_config_for_device(&config, context, options.device, &attempt)) &&
            counter_session_open(&bracket.session, &config, context, bracket.nesting, &attempt) &&
            counter_session_start(&bracket.session, &attempt);
        if (!bracket.started)
            counter_session_close(&bracket.session, &attempt);
        else if (attempt.announce)
            announce("cuLaunchKernel");
    } else if (bracket.started) {
        if (counter_session_stop(&bracket.session, &attempt))
            counter_session_read(&bracket.session, &bracket.figures, &attempt);
        counter_session_close(&bracket.session, &attempt);
    }
}

static bool launch(void)
{
    timed_records = untimed_records = 0;
    return ATTEMPT(&attempt, driver, cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL,
                   NULL) &&
           !attempt.call && ATTEMPT(&attempt, driver, cuCtxSynchronize, ) &&
           ATTEMPT(&attempt, cupti, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static bool launch_under_counters(enum nesting nesting)
{
    bracket.wanted = true;
    bracket.nesting = nesting;
    bracket.session.ranges = 0;
    bool launched = launch();

    bracket.wanted = false;
    return launched;
}

static bool try_tracing(void)
{
    static struct error err;
    CUpti_SubscriberHandle subscriber;
    CUmodule module;

    announce("libcupti");
    if (!cupti_load(options.cupti, &err))
        return attempt_refuse(&attempt, "libcupti", 1, err.message);
    say("cupti.version=%u", cupti.version);
    if (!ATTEMPT(&attempt, cupti, cuptiSubscribe, &subscriber, on_launch, NULL) ||
        !ATTEMPT(&attempt, cupti, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                 CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
        !ATTEMPT(&attempt, cupti, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                 CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz) ||
        !ATTEMPT(&attempt, cupti, cuptiActivityRegisterCallbacks, lend_buffer, count_records) ||
        !ATTEMPT(&attempt, cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        !ATTEMPT(&attempt, driver, cuDevicePrimaryCtxRetain, &context, options.device) ||
        !ATTEMPT(&attempt, driver, cuCtxSetCurrent, context) ||
        !ATTEMPT(&attempt, driver, cuModuleLoadData, &module, kernel_ptx) ||
        !ATTEMPT(&attempt, driver, cuModuleGetFunction, &kernel, module, KERNEL_NAME) || !launch())
        return false;
    if (timed_records + untimed_records > 0)
        say("tracing=ok");
    return true;
}

static void describe_config(void)
{
    const CUpti_Profiler_DeviceSupported_Params *support = &config.support;

    if (support->structSize) {
        say("support.architecture=%d\nsupport.sli=%d", support->architecture, support->sli);
        say("support.vgpu=%d\nsupport.confidential=%d", support->vGpu,
            support->confidentialCompute);
        say("support.cmp=%d\nsupport.wsl=%d", support->cmp, support->wsl);
    }
    if (config.chip)
        say("chip=%s", config.chip);
    if (config.passes)
        say("passes=%zu\ndram=%s", config.passes, config.has_dram ? "ok" : "absent");
}

static const char *record_fate(void)
{
    return timed_records ? "timed" : untimed_records ? "untimed" : "none";
}

/* Counters that cost all later launches their times are not worth having. */
static bool tracing_resumes(void)
{
    return launch() && (timed_records ||
                        attempt_refuse(&attempt, "cuptiRangeProfilerDisable", CUPTI_ERROR_UNKNOWN,
                                       "tracing did not resume after counters were read"));
}

static bool try_counters(void)
{
    bool was_timed = timed_records;

    if (!cupti.has_counters)
        return attempt_refuse(&attempt, "cupti-range-profiler", CUPTI_ERROR_NOT_SUPPORTED,
                              "this CUPTI has no range profiler");
    bool launched = launch_under_counters(NESTING_BARE);

    describe_config();
    if (launched && bracket.session.ranges == 0)
        launched = launch_under_counters(NESTING_PUSHED);
    if (!launched)
        return false;
    if (bracket.session.ranges == 0)
        return attempt_refuse(&attempt, "cuptiRangeProfilerGetCounterDataInfo", CUPTI_ERROR_UNKNOWN,
                              "CUPTI returned no range for a launch");
    say("nesting=%s", bracket.nesting == NESTING_PUSHED ? "pushed" : "bare");
    if (options.experiments)
        say("experiment.record_under_counters=%s", record_fate());
    if (was_timed && !tracing_resumes())
        return false;
    say("counters=ok");
    return true;
}

/* What NVIDIA leaves undocumented. The collector is right whichever way these turn out. */
static void run_experiments(void)
{
    struct counter_session idle;

    attempt.announce = NULL;
    if (counter_session_open(&idle, &config, context, bracket.nesting, &attempt) && launch())
        say("experiment.record_while_stopped=%s", record_fate());
    if (counter_session_close(&idle, &attempt) && launch())
        say("experiment.record_after_disable=%s", record_fate());

    int64_t began_ns = clock_monotonic_ns();
    for (int i = 0; i < TIMED_SESSIONS; i++)
        if (!launch_under_counters(bracket.nesting))
            return;
    say("experiment.session_us=%lld",
        (clock_monotonic_ns() - began_ns) / TIMED_SESSIONS / MICROSECOND_NS);
}

static bool read_options(int count, char **words)
{
    uint64_t device;

    for (int i = 1; i < count; i++) {
        if (string_equal(words[i], "--experiments"))
            options.experiments = true;
        else if (string_equal(words[i], "--cupti") && words[i + 1])
            options.cupti = words[++i];
        else if (string_equal(words[i], "--device") && string_to_count(words[++i], &device) &&
                 device <= INT_MAX)
            options.device = (int)device;
        else
            return false;
    }
    return true;
}

int main(int count, char **words)
{
    if (!read_options(count, words)) {
        fputs("usage: warpstat-probe [--cupti PATH] [--device N] [--experiments]\n", stderr);
        return EXIT_USAGE;
    }
    attempt.announce = announce;
    if (try_driver() && options.cupti && try_tracing() && try_counters() && options.experiments)
        run_experiments();
    if (attempt.call)
        say("failed.call=%s\nfailed.code=%d\nfailed.detail=%s", attempt.call, attempt.code,
            attempt_describe(&attempt));
    /* The answer is out, and the libraries' exit handlers could only spoil it. */
    _exit(EXIT_SUCCESS);
}
