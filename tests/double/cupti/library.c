/* The rules that hold for every CUPTI call, the calls that only ask, and the driver's events. */
#include "tests/double/cupti/library.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static uint64_t boot_ns;
static atomic_bool counters_torn_down;
static _Atomic(CUpti_TimestampCallbackFunc) other_clock;
static _Thread_local CUptiResult last_error;

CUptiResult library_fail(CUptiResult result)
{
    return last_error = result;
}

CUptiResult library_refuse_counters(CUptiResult result)
{
    if (behaviours.failure_stops_tracing)
        activity_disable_all();
    return library_fail(result);
}

CUptiResult cuptiGetLastError(void)
{
    CUptiResult result = last_error;

    double_require_alive(__func__);
    last_error = CUPTI_SUCCESS;
    return result;
}

/* `fail=NAME:HOW`, with NAME a call's name less its "cupti". */
static CUptiResult injected_failure(const char *call)
{
    static atomic_ullong calls;
    const char *name = call + strlen("cupti");
    uint64_t code;

    if (behaviours.spare_probe && !getenv("CUDA_INJECTION64_PATH"))
        return CUPTI_SUCCESS;
    if (!behaviours.fail || !string_starts(behaviours.fail, name) ||
        behaviours.fail[strlen(name)] != ':' || ++calls <= behaviours.fail_after)
        return CUPTI_SUCCESS;

    const char *how = behaviours.fail + strlen(name) + 1;

    if (string_equal(how, "hang"))
        block_for_good(call);
    if (string_equal(how, "crash"))
        crash(call);
    if (!string_to_count(how, &code))
        violation("bad value for behaviour fail");
    journal("failed %s", call);
    return strstr(name, "Profiler") ? library_refuse_counters(code) : library_fail(code);
}

CUptiResult library_enter(const char *call)
{
    double_require_alive(call);
    if (behaviours.no_device)
        return library_version() >= 130000 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_NOT_INITIALIZED;
    return injected_failure(call);
}

static void tear_down_counters(void)
{
    counters_torn_down = true;
}

/* NVIDIA's are C++ libraries that load late, so their destructors run early. */
static void load_counter_libraries(void)
{
    atexit(tear_down_counters);
}

CUptiResult library_enter_sized(const char *call, const void *parameters, size_t known_size)
{
    struct {
        size_t size;
        void *reserved;
    } head;
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    RETURN_ON_FAILURE(library_enter(call));
    pthread_once(&once, load_counter_libraries);
    if (counters_torn_down)
        violation("%s after the counter libraries' exit handlers", call);
    if (!parameters)
        return CUPTI_ERROR_INVALID_PARAMETER;
    memcpy(&head, parameters, sizeof head);
    if (head.reserved)
        violation("%s: pPriv is not NULL", call);
    return head.size == known_size ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = library_version();
    return CUPTI_SUCCESS;
}

uint64_t library_time(uint64_t wall_ns)
{
    CUpti_TimestampCallbackFunc now = other_clock;

    if (now)
        return now() + (wall_ns - clock_wall_ns());
    return behaviours.wsl_clock ? wall_ns - boot_ns : wall_ns;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    ENTER();
    other_clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = library_time(clock_wall_ns());
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
#define NAMED(name) [name] = #name
    static const char *const names[] = {
        NAMED(CUPTI_SUCCESS),
        NAMED(CUPTI_ERROR_INVALID_PARAMETER),
        NAMED(CUPTI_ERROR_INVALID_DEVICE),
        NAMED(CUPTI_ERROR_INVALID_CONTEXT),
        NAMED(CUPTI_ERROR_INVALID_OPERATION),
        NAMED(CUPTI_ERROR_OUT_OF_MEMORY),
        NAMED(CUPTI_ERROR_MAX_LIMIT_REACHED),
        NAMED(CUPTI_ERROR_NOT_INITIALIZED),
        NAMED(CUPTI_ERROR_INVALID_METRIC_NAME),
        NAMED(CUPTI_ERROR_INVALID_STREAM),
        NAMED(CUPTI_ERROR_INVALID_KIND),
        NAMED(CUPTI_ERROR_HARDWARE_BUSY),
        NAMED(CUPTI_ERROR_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
        NAMED(CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_UNKNOWN),
    };

    *str = (size_t)result < COUNT_OF(names) ? names[result] : NULL;
    return *str ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static struct driver_place given_or_current(CUcontext context, const char *call)
{
    if (!context)
        UNWATCHED(cuCtxGetCurrent(&context));
    return double_context(context, call);
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    ENTER();
    *contextId = given_or_current(context, __func__).context_id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    ENTER();
    *deviceId = given_or_current(context, __func__).device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    unsigned long long id;

    ENTER();
    context = given_or_current(context, __func__).context;
    if (!stream && perThreadStream)
        stream = CU_STREAM_PER_THREAD;
    UNWATCHED(cuCtxPushCurrent(context));

    CUresult result = UNWATCHED(cuStreamGetId(stream, &id));

    UNWATCHED(cuCtxPopCurrent(&context));
    if (result != CUDA_SUCCESS)
        return CUPTI_ERROR_INVALID_STREAM;
    *streamId = (uint32_t)id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t *streamId)
{
    return cuptiGetStreamIdEx(context, stream, false, streamId);
}

static void call_begins(const struct api_call *call)
{
    static atomic_uint last_id;
    struct calling_thread *thread = double_thread();
    bool traced = activity_is_enabled(CUPTI_ACTIVITY_KIND_DRIVER);
    bool correlated = traced || activity_is_enabled(CUPTI_ACTIVITY_KIND_RUNTIME) ||
                      callback_is_enabled(CUPTI_CB_DOMAIN_DRIVER_API, call->id);

    thread->correlation_id = correlated && !behaviours.no_correlation ? ++last_id : 0;
    thread->correlation_data = 0;
    thread->entered_ns = traced ? clock_wall_ns() : 0;
    callback_for_call(call, CUPTI_API_ENTER, CUDA_SUCCESS);
}

static void call_ends(const struct api_call *call, CUresult result)
{
    if (call->synchronizes && result == CUDA_SUCCESS)
        buffers_complete();
    activity_add_call(call, result);
    callback_for_call(call, CUPTI_API_EXIT, result);
    if (call->call->config || call->call->graph)
        clients_after_launch();
}

static void context_created(const struct driver_place *place)
{
    callback_for_context(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, place);
    if (behaviours.state_error) {
        CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, "a fault of the double"}};

        callback_issue(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state, sizeof state);
    }
}

static void context_ending(const struct driver_place *place)
{
    buffers_complete();
    callback_for_context(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, place);
    ranges_context_ending(place->context);
    if (behaviours.destroy_loses_records)
        buffers_lose_records();
}

static void module_loaded(const struct driver_place *place, const CUpti_ModuleResourceData *module)
{
    callback_for_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, place, module);
}

static void module_unloading(const struct driver_place *place,
                             const CUpti_ModuleResourceData *module)
{
    callback_for_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, place, module);
    activity_module_unloading();
}

static void kernel_ran(const struct kernel_run *run)
{
    activity_add_kernel(run, ranges_count_kernel(run));
}

__attribute__((constructor)) static void listen_to_driver(void)
{
    static const struct driver_listener listener = {
        .call_begins = call_begins,
        .call_ends = call_ends,
        .context_created = context_created,
        .context_ending = context_ending,
        .module_loaded = module_loaded,
        .module_unloading = module_unloading,
        .kernel_ran = kernel_ran,
        .transferred = activity_add_transfer,
    };

    boot_ns = clock_wall_ns() - clock_monotonic_ns();
    double_listen(&listener);
}
