/* Contexts, and each thread's stack of them. One that ends stays, inactive: a stack may hold it. */
#include <stdio.h>

#include "injection/device/driver/backlog.h"

enum { MAX_STACK_DEPTH = 64 };

static struct object_kind context_kind;
static CUcontext primaries[DRIVER_MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_STACK_DEPTH];
static _Thread_local unsigned depth;

CUcontext context_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

void context_adopt(CUcontext context)
{
    stack[0] = context;
    depth = 1;
}

struct driver_place context_place(CUcontext context)
{
    return (struct driver_place){context, (unsigned)context->device, context->id};
}

static void activate(CUcontext context)
{
    static const size_t default_limits[COUNT_OF(context->limits)] = {
        [CU_LIMIT_STACK_SIZE] = KIB,
        [CU_LIMIT_PRINTF_FIFO_SIZE] = MIB,
        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * MIB,
        [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
        [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    };
    static unsigned last_id;

    if (context->active)
        return;
    context->active = true;
    context->id = ++last_id;
    context->fault = context->unreported = CUDA_SUCCESS;
    context->peers = 0;
    memcpy(context->limits, default_limits, sizeof default_limits);

    struct driver_place place = context_place(context);
    NOTIFY_OBSERVER(context_created, &place);
}

static CUresult deactivate(CUcontext context)
{
    if (!context->active)
        return CUDA_SUCCESS;

    struct driver_place place = context_place(context);
    backlog_clear_context(context);
    driver_unlock();
    NOTIFY_OBSERVER(context_ending, &place);
    driver_lock();

    context_flush_output(context);
    text_free(&context->printed);
    object_destroy_all_of(context);
    context->legacy_stream = NULL;
    context->active = false;
    return CUDA_SUCCESS;
}

CUresult context_check(void)
{
    CUcontext context = context_current();

    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context->primary && context->references)
        activate(context);
    return context->active ? context->fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* NVIDIA's driver also writes to the program's own stdout stream, which keeps the two in order. */
void context_flush_output(CUcontext context)
{
    if (context->printed.length == 0)
        return;
    fwrite(context->printed.data, 1, context->printed.length, stdout);
    fflush(stdout);
    text_clear(&context->printed);
}

CUresult context_synchronize(CUcontext context)
{
    CUresult result = context->fault ?: context->unreported;

    context_flush_output(context);
    context->unreported = CUDA_SUCCESS;
    return result;
}

static CUresult check_handle(CUcontext context)
{
    bool usable =
        context && object_find(&context_kind, context) && (context->active || context->primary);

    return usable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* For the calls in which NULL stands for the current context. */
static CUresult resolve(CUcontext *context)
{
    *context = *context ?: context_current();
    return check_handle(*context);
}

static CUresult push(CUcontext context)
{
    if (depth == MAX_STACK_DEPTH)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context)
{
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    return PUT_IF_ASKED(context, stack[depth]);
}

static CUresult set_current(CUcontext context)
{
    if (context && check_handle(context) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_CONTEXT;
    pop(NULL);
    return context ? push(context) : CUDA_SUCCESS;
}

static CUcontext make_context(CUdevice device, bool primary)
{
    CUcontext context = object_create(&context_kind, sizeof *context, NULL);

    if (context) {
        context->device = device;
        context->primary = primary;
    }
    return context;
}

static CUresult create(CUcontext *handle, unsigned flags, CUdevice device)
{
    CUresult result = REQUIRE(handle) ?: device_check(device);

    if (result != CUDA_SUCCESS)
        return result;

    CUcontext context = make_context(device, false);
    if (!context || push(context) != CUDA_SUCCESS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    context->flags = flags;
    activate(context);
    return PUT(handle, context);
}

static CUresult destroy(CUcontext context)
{
    if (check_handle(context) != CUDA_SUCCESS || context->primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    deactivate(context);
    return context == context_current() ? pop(NULL) : CUDA_SUCCESS;
}

static CUresult make_primary(CUdevice device)
{
    if (device_check(device) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_DEVICE;
    primaries[device] = primaries[device] ?: make_context(device, true);
    return primaries[device] ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult retain(CUcontext *handle, CUcontext context)
{
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    context->references++;
    activate(context);
    return PUT(handle, context);
}

static CUresult release(CUcontext context)
{
    if (context->references == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    return --context->references ? CUDA_SUCCESS : deactivate(context);
}

static CUresult set_flags(CUcontext context, unsigned flags)
{
    context->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult find_limit(CUlimit limit)
{
    return (unsigned)limit < COUNT_OF(context_current()->limits) ? CUDA_SUCCESS
                                                                 : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

static CUresult set_limit(CUlimit limit, size_t value)
{
    context_current()->limits[limit] = value;
    return CUDA_SUCCESS;
}

static CUresult set_cache_config(CUfunc_cache config)
{
    context_current()->cache_config = config;
    return CUDA_SUCCESS;
}

/* All devices share the host's memory, so this is only book-keeping. */
static CUresult set_peer_access(CUcontext peer, bool on)
{
    CUcontext context = context_current();
    unsigned bit = 1U << peer->device;

    if (peer->device == context->device)
        return CUDA_ERROR_INVALID_DEVICE;
    if (on == !!(context->peers & bit))
        return on ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    context->peers ^= bit;
    return CUDA_SUCCESS;
}

static CUresult synchronize(CUcontext context)
{
    return resolve(&context) ?: capture_forbid_waiting(context) ?: backlog_wait_for_context(context) ?: context_synchronize(context);
}

#define WITH_PRIMARY(body) WITH_DRIVER(make_primary(device) ?: (body))

/* clang-format off */
FORWARD(cuCtxCreate_v2, (CUcontext *context, unsigned flags, CUdevice device),
        WITH_DRIVER(create(context, flags, device)))
FORWARD(cuCtxCreate_v3,
        (CUcontext *context, UNREAD CUexecAffinityParam *affinity, UNREAD int count, unsigned flags,
         CUdevice device),
        WITH_DRIVER(create(context, flags, device)))
FORWARD(cuCtxCreate_v4,
        (CUcontext *context, UNREAD struct CUctxCreateParams_st *parameters, unsigned flags,
         CUdevice device),
        WITH_DRIVER(create(context, flags, device)))
FORWARD(cuCtxDestroy_v2, (CUcontext context), WITH_DRIVER(destroy(context), .arguments = {context}))
FORWARD(cuCtxDetach, (CUcontext context), WITH_DRIVER(destroy(context), .arguments = {context}))

FORWARD(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device),
        WITH_PRIMARY(retain(context, primaries[device])))
FORWARD(cuDevicePrimaryCtxRelease_v2, (CUdevice device), WITH_PRIMARY(release(primaries[device])))
FORWARD(cuDevicePrimaryCtxReset_v2, (CUdevice device), WITH_PRIMARY(deactivate(primaries[device])))
FORWARD(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags),
        WITH_PRIMARY(set_flags(primaries[device], flags)))
FORWARD(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active),
        WITH_PRIMARY(PUT(flags, primaries[device]->flags) ?: PUT(active, primaries[device]->active)))

FORWARD(cuCtxPushCurrent_v2, (CUcontext context),
        WITH_DRIVER(check_handle(context) ?: push(context)))
FORWARD(cuCtxPopCurrent_v2, (CUcontext *context), WITH_DRIVER(pop(context)))
FORWARD(cuCtxSetCurrent, (CUcontext context), WITH_DRIVER(set_current(context)))
FORWARD(cuCtxGetCurrent, (CUcontext *context), WITH_DRIVER(PUT(context, context_current())))

FORWARD(cuCtxSynchronize, (void), WITH_DRIVER(synchronize(NULL)))
FORWARD(cuCtxSynchronize_v2, (CUcontext context), WITH_DRIVER(synchronize(context)))
FORWARD(cuCtxGetDevice, (CUdevice *device),
        WITH_DRIVER(check_handle(context_current()) ?: PUT(device, context_current()->device)))
FORWARD(cuCtxGetDevice_v2, (CUdevice *device, CUcontext context),
        WITH_DRIVER(resolve(&context) ?: PUT(device, context->device)))
FORWARD(cuCtxGetId, (CUcontext context, unsigned long long *id),
        WITH_DRIVER(resolve(&context) ?: PUT(id, context->id)))
FORWARD(cuCtxGetApiVersion, (CUcontext context, unsigned *version),
        WITH_DRIVER(resolve(&context) ?: PUT(version, 3020)))
FORWARD(cuCtxGetFlags, (unsigned *flags), WITH_CONTEXT(PUT(flags, context_current()->flags)))
FORWARD(cuCtxSetFlags, (unsigned flags), WITH_CONTEXT(set_flags(context_current(), flags)))
FORWARD(cuCtxGetLimit, (size_t *value, CUlimit limit),
        WITH_CONTEXT(find_limit(limit) ?: PUT(value, context_current()->limits[limit])))
FORWARD(cuCtxSetLimit, (CUlimit limit, size_t value),
        WITH_CONTEXT(find_limit(limit) ?: set_limit(limit, value)))
FORWARD(cuCtxGetCacheConfig, (CUfunc_cache *config),
        WITH_CONTEXT(PUT(config, context_current()->cache_config)))
FORWARD(cuCtxSetCacheConfig, (CUfunc_cache config), WITH_CONTEXT(set_cache_config(config)))
FORWARD(cuCtxGetSharedMemConfig, (CUsharedconfig *config),
        WITH_CONTEXT(PUT(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)))
FORWARD(cuCtxSetSharedMemConfig, (UNREAD CUsharedconfig config), WITH_CONTEXT(CUDA_SUCCESS))
FORWARD(cuCtxResetPersistingL2Cache, (void), WITH_CONTEXT(CUDA_SUCCESS))
FORWARD(cuCtxGetStreamPriorityRange, (int *least, int *greatest),
        WITH_CONTEXT(PUT_IF_ASKED(least, LEAST_PRIORITY) ?: PUT_IF_ASKED(greatest, GREATEST_PRIORITY)))
FORWARD(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags),
        WITH_CONTEXT(REQUIRE(flags == 0) ?: check_handle(peer) ?: set_peer_access(peer, true)))
FORWARD(cuCtxDisablePeerAccess, (CUcontext peer),
        WITH_CONTEXT(check_handle(peer) ?: set_peer_access(peer, false)))
/* clang-format on */
