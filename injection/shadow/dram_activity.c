#include "injection/shadow/dram_activity.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "injection/gpu/teardown.h"
#include "injection/recorder/recorder.h"
#include "injection/shadow/nvml.h"

/* GPM needs over 100 ms between samples, and utilization changes at most six times a second. */
#define PERIOD_NS (250 * MILLISECOND_NS)

#define NVML_FUNCTIONS(X)            \
    X(nvmlInit_v2)                   \
    X(nvmlDeviceGetHandleByUUID)     \
    X(nvmlDeviceGetUtilizationRates) \
    X(nvmlGpmSampleAlloc)            \
    X(nvmlGpmSampleGet)              \
    X(nvmlGpmMetricsGet)

static struct {
#define FIELD(name) __typeof__(name) *name;
    NVML_FUNCTIONS(FIELD)
#undef FIELD
} nvml;

/* From best to worst. A device moves on to the next when one fails. */
enum method { METHOD_UNTRIED, METHOD_GPM, METHOD_UTILIZATION, METHOD_NONE };

struct watched {
    const struct device *gpu;
    /* The rest is the thread's. */
    enum method method;
    struct nvml_device *handle;
    struct nvml_sample *earlier, *later;
};

static struct {
    pthread_mutex_t lock;
    atomic_size_t count;
    struct watched devices[DEVICE_LIMIT];
} watching = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool load_nvml(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return false;
#define BIND(name) nvml.name = (__typeof__(name) *)dlsym(library, #name);
    NVML_FUNCTIONS(BIND)
#undef BIND
    return nvml.nvmlInit_v2 && nvml.nvmlDeviceGetHandleByUUID &&
           nvml.nvmlDeviceGetUtilizationRates && nvml.nvmlInit_v2() == NVML_RESULT_SUCCESS;
}

/* NVML numbers devices in another order than CUDA, so only the UUID identifies one. */
static enum method choose_method(struct watched *device)
{
    if (nvml.nvmlDeviceGetHandleByUUID(device->gpu->uuid, &device->handle) != NVML_RESULT_SUCCESS)
        return METHOD_NONE;
    if (nvml.nvmlGpmSampleAlloc && nvml.nvmlGpmSampleGet && nvml.nvmlGpmMetricsGet &&
        nvml.nvmlGpmSampleAlloc(&device->earlier) == NVML_RESULT_SUCCESS &&
        nvml.nvmlGpmSampleAlloc(&device->later) == NVML_RESULT_SUCCESS &&
        nvml.nvmlGpmSampleGet(device->handle, device->earlier) == NVML_RESULT_SUCCESS)
        return METHOD_GPM;
    return METHOD_UTILIZATION;
}

static bool record(const struct watched *device, enum activity_kind kind, double percent)
{
    if (!(percent >= 0 && percent <= 100))
        return false;
    recorder_add_activity(
        &(struct activity_record){device->gpu->id, kind, clock_wall_ns(), percent});
    return true;
}

static bool read_bandwidth(struct watched *device)
{
    static struct nvml_gpm_request request;

    request.version = NVML_GPM_REQUEST_VERSION;
    request.metric_count = 1;
    request.earlier = device->earlier;
    request.later = device->later;
    request.metrics[0] = (struct nvml_gpm_metric){.id = NVML_GPM_DRAM_BANDWIDTH};
    if (nvml.nvmlGpmSampleGet(device->handle, device->later) != NVML_RESULT_SUCCESS ||
        nvml.nvmlGpmMetricsGet(&request) != NVML_RESULT_SUCCESS ||
        request.metrics[0].result != NVML_RESULT_SUCCESS)
        return false;
    device->later = device->earlier;
    device->earlier = request.later;
    return record(device, ACTIVITY_DRAM_BANDWIDTH, request.metrics[0].value);
}

static bool read_busy_time(const struct watched *device)
{
    struct nvml_utilization utilization;

    return nvml.nvmlDeviceGetUtilizationRates(device->handle, &utilization) ==
               NVML_RESULT_SUCCESS &&
           record(device, ACTIVITY_DRAM_BUSY_TIME, utilization.memory_percent);
}

static void visit(struct watched *device)
{
    if (device->method == METHOD_UNTRIED)
        device->method = choose_method(device);
    else if (device->method == METHOD_GPM && !read_bandwidth(device))
        device->method = METHOD_UTILIZATION;
    else if (device->method == METHOD_UTILIZATION && !read_busy_time(device))
        device->method = METHOD_NONE;
}

static void *watch(void *unused)
{
    if (!teardown_postpone())
        return unused;
    bool loaded = load_nvml();

    teardown_watch();
    teardown_allow();
    while (loaded && recorder_running() && teardown_postpone()) {
        for (size_t i = 0; i < watching.count; i++)
            visit(&watching.devices[i]);
        teardown_allow();
        for (int64_t until_ns = clock_monotonic_ns() + PERIOD_NS, left_ns;
             (left_ns = until_ns - clock_monotonic_ns()) > 0;)
            clock_sleep_ns(left_ns);
    }
    return unused;
}

static bool is_watched(const struct device *gpu)
{
    for (size_t i = 0; i < watching.count; i++)
        if (watching.devices[i].gpu == gpu)
            return true;
    return false;
}

void dram_activity_watch(const struct device *gpu)
{
    pthread_t thread;

    pthread_mutex_lock(&watching.lock);
    if (!is_watched(gpu)) {
        watching.devices[watching.count].gpu = gpu;
        if (watching.count++ == 0 && thread_start(&thread, "warpstat-nvml", watch, NULL))
            pthread_detach(thread);
    }
    pthread_mutex_unlock(&watching.lock);
}
