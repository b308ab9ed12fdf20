#include "injection/collector/trace/own_streams.h"

#include <pthread.h>

#include "base/array.h"

struct stream_ids {
    uint32_t context_id, stream_id;
};

static struct {
    pthread_mutex_t lock;
    ARRAY(struct stream_ids) streams;
} own = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool own_streams_add(CUcontext context, CUstream stream)
{
    struct stream_ids ids;

    if (cupti.cuptiGetContextId(context, &ids.context_id) != CUPTI_SUCCESS ||
        cupti.cuptiGetStreamIdEx(context, stream, 0, &ids.stream_id) != CUPTI_SUCCESS)
        return false;
    pthread_mutex_lock(&own.lock);
    bool kept = array_push(&own.streams, ids);
    pthread_mutex_unlock(&own.lock);
    return kept;
}

bool own_streams_contain(uint32_t context_id, uint32_t stream_id)
{
    bool found = false;

    pthread_mutex_lock(&own.lock);
    array_each (ids, &own.streams)
        found |= ids->context_id == context_id && ids->stream_id == stream_id;
    pthread_mutex_unlock(&own.lock);
    return found;
}
