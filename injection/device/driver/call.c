/* The way into and out of every call, and cuInit. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "injection/device/driver/code.h"
#include "injection/device/driver/work.h"

struct driver_settings driver_settings;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool initialized;
static bool forked; /* as with a GPU, a child cannot use what its parent started */

void driver_lock(void)
{
    pthread_mutex_lock(&lock);
}

void driver_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void describe_call(struct driver_call *told)
{
    driver_lock();
    told->context = context_current();
    told->context_id = told->context ? told->context->id : 0;
    if (told->config) {
        told->stream = told->config->hStream;
        told->kernel_name = function_name(told->function);
    }
    if (told->config || told->graph)
        told->captured = stream_is_capturing(told->stream);
    driver_unlock();
}

CUresult call_begin(struct call *call, enum needs needs)
{
    call->saved_errno = errno;
    if (forked)
        return needs == NEEDS_NOTHING ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    if (IS_OBSERVED(call_begins)) {
        describe_call(&call->told);
        CUresult result = driver_owner.observer->call_begins(&call->told);
        if (result != CUDA_SUCCESS)
            return result;
    }
    if (needs == NEEDS_NOTHING)
        return CUDA_SUCCESS;
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    driver_lock();
    call->locked = true;
    return needs == NEEDS_CONTEXT ? context_check() : CUDA_SUCCESS;
}

CUresult call_end(struct call *call, CUresult result)
{
    if (call->locked)
        driver_unlock();
    if (!forked)
        NOTIFY_OBSERVER(call_ends, &call->told, result);
    errno = call->saved_errno;
    return result;
}

CUresult driver_trouble(CUresult result, enum cause cause, const char *format, ...)
{
    struct error detail;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail.message, sizeof detail.message, format, arguments);
    va_end(arguments);
    NOTIFY_OWNER(trouble, cause, detail.message);
    return result;
}

static struct driver_settings configured(void)
{
    struct driver_settings settings = {
        .version = 13000, .device_count = 1, .arch = DRIVER_DEFAULT_ARCH};

    driver_owner.configure(&settings);
    settings.device_count = MIN(settings.device_count, DRIVER_MAX_DEVICES);
    return settings;
}

static void mark_forked(void)
{
    forked = initialized;
}

static CUresult initialize(void)
{
    static bool watching_forks;

    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;

    struct driver_settings settings = initialized ? (struct driver_settings){0} : configured();
    driver_lock();
    bool first = !initialized;
    if (first) {
        driver_settings = settings;
        watching_forks = watching_forks || pthread_atfork(NULL, NULL, mark_forked) == 0;
        initialized = true;
    }
    driver_unlock();

    CUresult result = driver_owner.initialize ? driver_owner.initialize() : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && driver_settings.device_count == 0)
        result = CUDA_ERROR_NO_DEVICE;
    if (result != CUDA_SUCCESS && first)
        initialized = false;
    return result;
}

static CUresult switch_profiler(bool on)
{
    NOTIFY_OWNER(profiler_switched, on);
    return CUDA_SUCCESS;
}

/* clang-format off */
FORWARD(cuInit, (unsigned flags), CALL(NEEDS_NOTHING, REQUIRE(flags == 0) ?: initialize()))
FORWARD(cuDriverGetVersion, (int *version),
        CALL(NEEDS_NOTHING,
             PUT(version, initialized ? driver_settings.version : configured().version)))
FORWARD(cuProfilerStart, (void), WITH_CONTEXT(switch_profiler(true)))
FORWARD(cuProfilerStop, (void), WITH_CONTEXT(switch_profiler(false)))
/* clang-format on */
