/* Streams. Work is done as it is submitted, unless it must follow a kernel that waits. */
#include "injection/device/driver/backlog.h"
#include "injection/device/driver/graph.h"
#include "injection/device/driver/memory.h"

static void release_stream(void *object)
{
    CUstream stream = object;

    if (stream->capture && stream->capture->origin == stream)
        capture_end(stream, NULL);
    array_free(&stream->last);
}

struct object_kind stream_kind = {release_stream};

static CUresult create(CUstream *handle, unsigned flags, int priority)
{
    if (!handle || flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;

    CUstream stream = object_create(&stream_kind, sizeof *stream, context_current());
    if (!stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stream->flags = flags;
    stream->priority = MAX(MIN(priority, LEAST_PRIORITY), GREATEST_PRIORITY);
    return PUT(handle, stream);
}

/* This thread's own stream, and the context in which it was made. */
static _Thread_local CUstream own_stream;
static _Thread_local unsigned own_context_id;

/*
 * Which default stream NULL names matters only in a capture, and a program can capture the one of
 * its thread alone. So NULL names that one while it is captured, and the legacy stream otherwise.
 */
CUresult stream_resolve(CUstream *stream)
{
    CUcontext context = context_current();

    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return CHECK_HANDLE(&stream_kind, *stream);
    if (!context || !context->active)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (own_context_id != context->id)
        own_stream = NULL;
    own_context_id = context->id;

    bool own = *stream == CU_STREAM_PER_THREAD || (!*stream && own_stream && own_stream->capture);
    CUstream *chosen = own ? &own_stream : &context->legacy_stream;
    if (!*chosen && create(chosen, 0, 0) != CUDA_SUCCESS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*chosen)->is_default = true;
    return PUT(stream, *chosen);
}

bool stream_is_capturing(CUstream handle)
{
    return stream_resolve(&handle) == CUDA_SUCCESS && handle->capture;
}

/* The function runs outside the lock, since it may wait for a thread that uses CUDA. */
static CUresult call_host(const struct work *work, CUcontext context)
{
    CUresult status = work->type == WORK_CALLBACK ? context_synchronize(context) : CUDA_SUCCESS;

    context_flush_output(context);
    driver_unlock();
    if (work->type == WORK_CALLBACK)
        work->callback.function(work->callback.handle, status, work->callback.data);
    else
        work->host.fn(work->host.userData);
    driver_lock();
    return CUDA_SUCCESS;
}

CUresult work_run(const struct work *work, const struct driver_place *place,
                  struct kernel_run **paused)
{
    if (work->type == WORK_CALLBACK)
        return call_host(work, place->context);
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_run(&work->kernel, place, paused);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy_run(&work->copy, place);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill_run(&work->fill, place);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return event_run(work->event);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return memory_free(work->freed);
    case CU_GRAPH_NODE_TYPE_HOST:
        return call_host(work, place->context);
    default: /* the rest only orders other work */
        return CUDA_SUCCESS;
    }
}

static bool is_legacy(CUstream stream)
{
    return stream == stream->object.context->legacy_stream;
}

/* The legacy stream and the blocking streams wait for each other's work. */
static ticket implied_work(CUstream stream)
{
    CUcontext context = stream->object.context;

    if (is_legacy(stream))
        return context->blocking_work;
    if (stream->flags & CU_STREAM_NON_BLOCKING || !context->legacy_stream)
        return 0;
    return context->legacy_stream->newest;
}

static struct driver_place stream_place(CUstream stream)
{
    struct driver_place place = context_place(stream->object.context);

    place.stream_id = stream->object.id;
    return place;
}

CUresult stream_follow(CUstream stream, ticket work)
{
    struct driver_place place = stream_place(stream);
    CUresult result = backlog_join(&stream->newest, work, &place);

    if (is_legacy(stream) || stream->flags & CU_STREAM_NON_BLOCKING)
        return result;
    return result ?: backlog_join(&place.context->blocking_work, work, &place);
}

CUresult stream_submit(CUstream stream, const struct work *work)
{
    backlog_make_room();

    CUresult result = stream_resolve(&stream);
    if (result != CUDA_SUCCESS)
        return result;
    if (stream->capture)
        return capture_add(stream, work);

    struct driver_place place = stream_place(stream);
    ticket after[] = {stream->newest, implied_work(stream)}, done = 0;
    if (is_legacy(stream))
        result = capture_forbid_legacy_work(place.context);
    if (work->type != WORK_CALLBACK)
        result = result ?: place.context->fault;
    result = result ?: backlog_submit(work, &place, after, COUNT_OF(after), &done);
    /* A host function runs unlocked, so another thread may have destroyed the stream by now. */
    if (done && object_find(&stream_kind, stream))
        result = stream_follow(stream, done) ?: result;
    return result;
}

CUresult stream_wait(CUstream stream)
{
    ticket own = stream->newest, implied = implied_work(stream);

    return backlog_wait(own) ?: backlog_wait(implied);
}

static CUresult synchronize(CUstream stream)
{
    CUcontext context = stream->object.context;

    if (stream->capture)
        return capture_invalidate(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    /* Unlike the legacy stream, another waits for implied work only through work of its own. */
    return (is_legacy(stream) ? stream_wait(stream) : backlog_wait(stream->newest))
               ?: context_synchronize(context);
}

static CUresult query(CUstream stream)
{
    bool busy =
        backlog_holds(stream->newest) || (is_legacy(stream) && backlog_holds(implied_work(stream)));

    return busy && !stream->capture ? CUDA_ERROR_NOT_READY : synchronize(stream);
}

CUresult stream_submit_and_wait(const struct work *work)
{
    CUstream stream = NULL;

    return stream_resolve(&stream) ?: synchronize(stream) ?: stream_submit(stream, work) ?: backlog_wait(stream->newest);
}

static CUresult destroy(CUstream stream)
{
    if (!object_find(&stream_kind, stream) || stream->is_default)
        return CUDA_ERROR_INVALID_HANDLE;
    object_destroy(stream);
    return CUDA_SUCCESS;
}

static CUresult call_back(CUstream handle, CUstream stream, CUstreamCallback callback, void *data)
{
    if (stream->capture)
        return capture_invalidate(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return stream_submit(stream,
                         &(struct work){WORK_CALLBACK, .callback = {callback, handle, data}});
}

/* Evaluates the body with `stream`, which is what `handle` names. */
#define WITH_STREAM(body)                                                       \
    __extension__({                                                             \
        CUstream stream = handle;                                               \
        WITH_CONTEXT(stream_resolve(&stream) ?: (body), .arguments = {handle}); \
    })

/* clang-format off */
FORWARD(cuStreamCreate, (CUstream *handle, unsigned flags), WITH_CONTEXT(create(handle, flags, 0)))
FORWARD(cuStreamCreateWithPriority, (CUstream *handle, unsigned flags, int priority),
        WITH_CONTEXT(create(handle, flags, priority)))
FORWARD(cuStreamDestroy_v2, (CUstream handle), WITH_DRIVER(destroy(handle), .arguments = {handle}))
FORWARD(cuStreamSynchronize, (CUstream handle), WITH_STREAM(synchronize(stream)))
FORWARD(cuStreamQuery, (CUstream handle), WITH_STREAM(query(stream)))
FORWARD(cuStreamGetFlags, (CUstream handle, unsigned *flags), WITH_STREAM(PUT(flags, stream->flags)))
FORWARD(cuStreamGetPriority, (CUstream handle, int *priority),
        WITH_STREAM(PUT(priority, stream->priority)))
FORWARD(cuStreamGetId, (CUstream handle, unsigned long long *id),
        WITH_STREAM(PUT(id, stream->object.id)))
FORWARD(cuStreamGetCtx, (CUstream handle, CUcontext *context),
        WITH_STREAM(PUT(context, stream->object.context)))
FORWARD(cuStreamGetCtx_v2, (CUstream handle, CUcontext *context, CUgreenCtx *green),
        WITH_STREAM(PUT(context, stream->object.context) ?: PUT_IF_ASKED(green, NULL)))
FORWARD(cuStreamGetDevice, (CUstream handle, CUdevice *device),
        WITH_STREAM(PUT(device, stream->object.context->device)))
FORWARD(cuStreamSetAttribute,
        (CUstream handle, UNREAD CUstreamAttrID attribute, const CUstreamAttrValue *value),
        WITH_STREAM(REQUIRE(value)))
FORWARD(cuLaunchHostFunc, (CUstream handle, CUhostFn function, void *data),
        WITH_STREAM(REQUIRE(function) ?:
                        stream_submit(stream, &(struct work){CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}})))
FORWARD(cuStreamAddCallback, (CUstream handle, CUstreamCallback callback, void *data, unsigned flags),
        WITH_STREAM(REQUIRE(callback && flags == 0) ?: call_back(handle, stream, callback, data)))
/* clang-format on */
