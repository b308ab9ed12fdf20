/* Stream capture: work that goes into a graph instead of being done. */
#include "injection/device/driver/graph.h"

static unsigned open_captures;

CUresult capture_invalidate(CUstream stream, CUresult result)
{
    stream->capture->is_invalidated = true;
    return result;
}

CUresult capture_add(CUstream stream, const struct work *work)
{
    CUgraphNode node;

    if (stream->capture->is_invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;

    CUresult result =
        graph_add(&node, stream->capture, stream->last.items, stream->last.count, work);
    if (result != CUDA_SUCCESS)
        return capture_invalidate(stream, result);
    stream->last.count = 0;
    return node_list_add(&stream->last, &node, 1);
}

CUresult capture_join(CUstream stream, CUgraph graph, const node_list *nodes)
{
    if (stream == stream->object.context->legacy_stream)
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (stream->capture && stream->capture != graph)
        return capture_invalidate(stream, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = graph;
    return node_list_add(&stream->last, nodes->items, nodes->count);
}

/* Invalidates the context's captures, but for those of streams with any of the `exempt` flags. */
static CUresult forbid(CUcontext context, unsigned exempt, CUresult failure)
{
    CUresult result = CUDA_SUCCESS;

    for (CUstream stream = NULL; open_captures && (stream = object_next(&stream_kind, stream));)
        if (stream->capture && stream->object.context == context && !(stream->flags & exempt))
            result = capture_invalidate(stream, failure);
    return result;
}

CUresult capture_forbid_waiting(CUcontext context)
{
    return forbid(context, 0, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult capture_forbid_legacy_work(CUcontext context)
{
    return forbid(context, CU_STREAM_NON_BLOCKING, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

static CUresult begin(CUstream stream)
{
    CUresult result = stream_resolve(&stream);

    if (result != CUDA_SUCCESS)
        return result;
    if (stream == stream->object.context->legacy_stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (graph_create(&stream->capture) != CUDA_SUCCESS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stream->capture->origin = stream;
    open_captures++;
    return CUDA_SUCCESS;
}

/* Whether the origin has waited for every stream that branched off: no node is a loose end. */
static CUresult check_joined(CUgraph graph)
{
    bool *followed = calloc(graph->nodes.count + 1, sizeof *followed);

    if (!followed)
        return CUDA_ERROR_OUT_OF_MEMORY;
    array_each (node, &graph->origin->last)
        followed[(*node)->index] = true;
    array_each (node, &graph->nodes)
        array_each (earlier, &(*node)->after)
            followed[(*earlier)->index] = true;

    bool joined = !memchr(followed, false, graph->nodes.count);
    free(followed);
    return joined ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

CUresult capture_end(CUstream origin, CUgraph *handle)
{
    CUgraph graph = origin->capture;

    if (!graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (graph->origin != origin)
        return capture_invalidate(origin, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);

    CUresult result =
        graph->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(graph);
    for (CUstream stream = NULL; (stream = object_next(&stream_kind, stream));) {
        if (stream->capture == graph) {
            stream->capture = NULL;
            stream->last.count = 0;
        }
    }
    graph->origin = NULL;
    open_captures--;
    if (handle)
        *handle = result == CUDA_SUCCESS ? graph : NULL;
    if (!handle || result != CUDA_SUCCESS)
        object_destroy(graph);
    return result;
}

static CUresult get_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                         CUgraph *graph, const CUgraphNode **last, size_t *count)
{
    CUresult result = stream_resolve(&stream);

    if (result != CUDA_SUCCESS || !stream->capture)
        return result ?: PUT(status, CU_STREAM_CAPTURE_STATUS_NONE);
    return PUT_IF_ASKED(id, stream->capture->object.id) ?: PUT_IF_ASKED(graph, stream->capture)
        ?: PUT_IF_ASKED(last, stream->last.items) ?: PUT_IF_ASKED(count, stream->last.count)
        ?: PUT(status, stream->capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

/* The modes say which other calls are unsafe in a capture. Here none is, so they change nothing. */
static CUresult exchange_mode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode current;
    CUstreamCaptureMode previous = current;

    current = *mode;
    return PUT(mode, previous);
}

#define BEGIN(resolved) \
    WITH_CONTEXT(begin(resolved), .arguments = {stream, (void *)(uintptr_t)mode})

/* clang-format off */
FORWARD(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), BEGIN(stream))
FORWARD(cuStreamBeginCapture_v2_ptsz, (CUstream stream, CUstreamCaptureMode mode),
        BEGIN(stream ?: CU_STREAM_PER_THREAD))
FORWARD(cuStreamEndCapture, (CUstream stream, CUgraph *graph),
        WITH_CONTEXT(stream_resolve(&stream) ?: capture_end(stream, graph),
                     .arguments = {stream, graph}))
FORWARD(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status),
        WITH_CONTEXT(get_info(stream, status, NULL, NULL, NULL, NULL)))
FORWARD(cuStreamGetCaptureInfo_v2,
        (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
         const CUgraphNode **last, size_t *count),
        WITH_CONTEXT(get_info(stream, status, id, graph, last, count)))
FORWARD(cuStreamGetCaptureInfo_v3,
        (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
         const CUgraphNode **last, const CUgraphEdgeData **data, size_t *count),
        WITH_CONTEXT(get_info(stream, status, id, graph, last, count) ?: PUT_IF_ASKED(data, NULL)))
FORWARD(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode),
        WITH_DRIVER(REQUIRE(mode) ?: exchange_mode(mode)))
/* clang-format on */
