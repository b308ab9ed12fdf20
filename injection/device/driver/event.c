/* Events. Their times are the host's, so they measure the simulator and not a GPU. */
#include "base/clock.h"
#include "injection/device/driver/backlog.h"
#include "injection/device/driver/graph.h"

struct CUevent_st {
    struct object object;
    unsigned flags;
    int64_t recorded_ns; /* 0 until it is recorded */
    ticket newest;       /* of its records */
    /* Where it was last recorded, if that was in a capture. */
    CUgraph capture;
    unsigned capture_id;
    node_list after;
};

static void release_event(void *object)
{
    array_free(&((CUevent)object)->after);
}

static struct object_kind event_kind = {release_event};

static CUresult create(CUevent *handle, unsigned flags)
{
    CUevent event = object_create(&event_kind, sizeof *event, context_current());

    if (!event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    event->flags = flags;
    return PUT(handle, event);
}

CUresult event_run(CUevent event)
{
    if (!object_find(&event_kind, event))
        return CUDA_SUCCESS; /* it may be destroyed while its record is still to come */
    event->recorded_ns = clock_monotonic_ns();
    event->capture = NULL;
    return CUDA_SUCCESS;
}

static bool is_captured(CUevent event)
{
    return object_find(&graph_kind, event->capture) &&
           event->capture->object.id == event->capture_id && event->capture->origin;
}

static CUresult record(CUevent event, CUstream stream, unsigned flags)
{
    if (!stream->capture || flags & CU_EVENT_RECORD_EXTERNAL) {
        CUresult result =
            stream_submit(stream, &(struct work){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event});

        event->newest = stream->newest;
        return result;
    }

    event->capture = stream->capture;
    event->capture_id = stream->capture->object.id;
    event->after.count = 0;
    return node_list_add(&event->after, stream->last.items, stream->last.count);
}

static CUresult record_context(CUcontext context, CUevent event)
{
    if (event->object.context != context)
        return CUDA_ERROR_INVALID_HANDLE;
    return capture_forbid_waiting(context) ?: backlog_wait_for_context(context) ?: event_run(event);
}

static CUresult wait_in_stream(CUstream stream, CUevent event)
{
    return is_captured(event) ? capture_join(stream, event->capture, &event->after)
                              : stream_follow(stream, event->newest);
}

static CUresult synchronize(CUevent event)
{
    CUcontext context = event->object.context;

    if (is_captured(event))
        return CUDA_ERROR_CAPTURED_EVENT;
    return backlog_wait(event->newest) ?: context_synchronize(context);
}

static CUresult query(CUevent event)
{
    return backlog_holds(event->newest) ? CUDA_ERROR_NOT_READY : synchronize(event);
}

static CUresult elapsed(float *milliseconds, CUevent start, CUevent end)
{
    if (!object_find(&event_kind, start) || !object_find(&event_kind, end))
        return CUDA_ERROR_INVALID_HANDLE;
    if (backlog_holds(start->newest) || backlog_holds(end->newest))
        return CUDA_ERROR_NOT_READY;
    if (!start->recorded_ns || !end->recorded_ns ||
        (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    return PUT(milliseconds, (float)(end->recorded_ns - start->recorded_ns) / MILLISECOND_NS);
}

#define WITH_EVENT(body) WITH_DRIVER(CHECK_HANDLE(&event_kind, event) ?: (body))

/* clang-format off */
FORWARD(cuEventCreate, (CUevent *event, unsigned flags),
        WITH_CONTEXT(REQUIRE(event) ?: create(event, flags)))
FORWARD(cuEventDestroy_v2, (CUevent event), WITH_DRIVER(object_destroy_handle(&event_kind, event)))
FORWARD(cuEventRecord, (CUevent event, CUstream stream),
        WITH_EVENT(stream_resolve(&stream) ?: record(event, stream, 0)))
FORWARD(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
        WITH_EVENT(stream_resolve(&stream) ?: record(event, stream, flags)))
FORWARD(cuCtxRecordEvent, (CUcontext context, CUevent event),
        WITH_EVENT(record_context(context ?: context_current(), event)))
FORWARD(cuStreamWaitEvent, (CUstream stream, CUevent event, UNREAD unsigned flags),
        WITH_EVENT(stream_resolve(&stream) ?: wait_in_stream(stream, event)))
FORWARD(cuEventQuery, (CUevent event), WITH_EVENT(query(event)))
FORWARD(cuEventSynchronize, (CUevent event), WITH_EVENT(synchronize(event)))
FORWARD(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
        WITH_DRIVER(elapsed(milliseconds, start, end)))
FORWARD(cuEventElapsedTime_v2, (float *milliseconds, CUevent start, CUevent end),
        WITH_DRIVER(elapsed(milliseconds, start, end)))
/* clang-format on */
