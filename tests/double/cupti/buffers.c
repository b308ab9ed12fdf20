/*
 * The client's activity buffers. An open one takes records; a closed one waits in the queue until
 * its records are complete, and then goes back to the client.
 *
 * Lock order: delivering, filling, queue. The client's callbacks run under the first two, so that
 * ThreadSanitizer catches a client that calls CUPTI while holding a lock which they take.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/thread.h"
#include "tests/double/cupti/library.h"

enum { SHUFFLED_BUFFERS = 3, TORN_RECORD_BYTES = 8, TIMES_OFFSET = 16, TIMES_BYTES = 16 };

struct buffer {
    uint8_t *data; /* NULL in a free slot */
    size_t size, used;
    size_t records, record_limit;
    bool held; /* by a record that will never be complete */
    bool in_flight;
    size_t in_flight_from; /* the offset of the first record whose work has not ended */
};

typedef ARRAY(struct buffer) buffer_list;

static _Atomic(CUpti_BuffersCallbackRequestFunc) request;
static _Atomic(CUpti_BuffersCallbackCompleteFunc) complete;
static atomic_bool declared_zeroed;
static atomic_size_t dropped_records;

static pthread_mutex_t delivering = PTHREAD_MUTEX_INITIALIZER;

static struct {
    pthread_mutex_t lock;
    struct buffer open[SHUFFLED_BUFFERS];
    unsigned turn;
} filling = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    buffer_list closed;
    bool has_news;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void zero_times_in_flight(const struct buffer *buffer)
{
    for (size_t offset = buffer->in_flight_from; offset < buffer->used;) {
        CUpti_ActivityKind kind = ((CUpti_Activity *)(buffer->data + offset))->kind;

        if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
            kind == CUPTI_ACTIVITY_KIND_MEMSET)
            memset(buffer->data + offset + TIMES_OFFSET, 0, TIMES_BYTES);
        offset += activity_record_size(kind);
    }
}

static void hand_back(struct buffer *buffer)
{
    struct calling_thread *thread = double_thread();
    enum callback_kind outer = thread->inside;

    if (buffer->in_flight)
        zero_times_in_flight(buffer);
    if (behaviours.torn_record) {
        memset(buffer->data + buffer->used, 0, TORN_RECORD_BYTES);
        buffer->used += TORN_RECORD_BYTES;
    }
    thread->inside = BUFFER_CALLBACK;
    complete(NULL, 0, buffer->data, buffer->size, buffer->used);
    thread->inside = outer;
    journal("delivered %zu", buffer->records);
}

static buffer_list take_closed(bool forced)
{
    buffer_list taken = {0};
    size_t kept = 0;

    pthread_mutex_lock(&queue.lock);
    array_each (buffer, &queue.closed) {
        if ((buffer->in_flight || buffer->held) && !forced)
            queue.closed.items[kept++] = *buffer;
        else if (!array_push(&taken, *buffer))
            violation("out of memory");
    }
    queue.closed.count = kept;
    pthread_mutex_unlock(&queue.lock);
    return taken;
}

static void *deliver(void *forced)
{
    pthread_mutex_lock(&delivering);

    buffer_list taken = take_closed(*(bool *)forced);

    for (size_t i = 0; i < taken.count; i++)
        hand_back(&taken.items[behaviours.shuffle_buffers ? taken.count - 1 - i : i]);
    pthread_mutex_unlock(&delivering);
    array_free(&taken);
    return NULL;
}

static void *deliver_full_buffers(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&queue.lock);
        while (!queue.has_news)
            pthread_cond_wait(&queue.changed, &queue.lock);
        queue.has_news = false;
        pthread_mutex_unlock(&queue.lock);
        deliver(&(bool){false});
    }
    return unused;
}

static void start_worker(void)
{
    pthread_t worker;

    if (!thread_start(&worker, "double-cupti", deliver_full_buffers, NULL))
        violation("cannot start a thread");
    pthread_detach(worker);
}

static void wake_worker(void)
{
    pthread_mutex_lock(&queue.lock);
    queue.has_news = true;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

static void close_buffer(struct buffer *buffer)
{
    pthread_mutex_lock(&queue.lock);
    if (!array_push(&queue.closed, *buffer))
        violation("out of memory");
    pthread_mutex_unlock(&queue.lock);
    *buffer = (struct buffer){0};
}

static bool is_zeroed(const struct buffer *buffer)
{
    return buffer->data[0] == 0 && memcmp(buffer->data, buffer->data + 1, buffer->size - 1) == 0;
}

static void open_buffer(struct buffer *buffer)
{
    struct calling_thread *thread = double_thread();
    enum callback_kind outer = thread->inside;

    thread->inside = BUFFER_CALLBACK;
    request(&buffer->data, &buffer->size, &buffer->record_limit);
    thread->inside = outer;
    if (!buffer->data || buffer->size < KIB)
        violation("the client declined a request for a buffer, which crashes CUPTI before 12.9");
    if ((uintptr_t)buffer->data % 8)
        violation("an activity buffer is not aligned to 8 bytes");
    if (declared_zeroed && !is_zeroed(buffer))
        violation("an activity buffer that was declared zeroed is not");
    if (!declared_zeroed)
        memset(buffer->data, 0, buffer->size);
    if (behaviours.buffer_records)
        buffer->record_limit = behaviours.buffer_records;
}

static bool has_room(const struct buffer *buffer, size_t size)
{
    return buffer->used + size + TORN_RECORD_BYTES <= buffer->size &&
           (!buffer->record_limit || buffer->records < buffer->record_limit);
}

void buffers_add(const void *record, size_t size, bool is_gpu_work)
{
    if (!request) {
        buffers_drop_record();
        return;
    }
    pthread_mutex_lock(&filling.lock);

    struct buffer *buffer =
        &filling.open[behaviours.shuffle_buffers ? filling.turn++ % SHUFFLED_BUFFERS : 0];

    if (buffer->data && !has_room(buffer, size)) {
        close_buffer(buffer);
        wake_worker();
    }
    if (!buffer->data)
        open_buffer(buffer);
    if (is_gpu_work && behaviours.in_flight && !buffer->in_flight) {
        buffer->in_flight = true;
        buffer->in_flight_from = buffer->used;
    }
    memcpy(buffer->data + buffer->used, record, size);
    buffer->used += size;
    buffer->records++;
    pthread_mutex_unlock(&filling.lock);
}

void buffers_drop_record(void)
{
    dropped_records++;
    journal("dropped");
}

void buffers_complete(void)
{
    if (!behaviours.in_flight)
        return;
    pthread_mutex_lock(&filling.lock);
    for (size_t i = 0; i < SHUFFLED_BUFFERS; i++)
        filling.open[i].in_flight = false;
    pthread_mutex_lock(&queue.lock);
    array_each (buffer, &queue.closed)
        buffer->in_flight = false;
    pthread_mutex_unlock(&queue.lock);
    pthread_mutex_unlock(&filling.lock);
    journal("synchronized");
    wake_worker();
}

static void close_open_buffers(bool forced)
{
    bool closed_one = false;

    pthread_mutex_lock(&filling.lock);
    for (struct buffer *buffer = filling.open; buffer < filling.open + SHUFFLED_BUFFERS; buffer++) {
        if (buffer->data && (forced || !(buffer->in_flight || buffer->held))) {
            close_buffer(buffer);
            closed_one = true;
        }
    }
    if (closed_one && behaviours.shuffle_buffers) {
        struct buffer empty = {0};

        open_buffer(&empty);
        close_buffer(&empty);
    }
    pthread_mutex_unlock(&filling.lock);
}

void buffers_flush(bool forced)
{
    pthread_t other;

    close_open_buffers(forced);
    if (behaviours.shuffle_buffers && thread_start(&other, "double-flush", deliver, &forced))
        pthread_join(other, NULL);
    else
        deliver(&forced);
}

void buffers_hold_latest(void)
{
    pthread_mutex_lock(&filling.lock);
    filling.open[behaviours.shuffle_buffers ? (filling.turn - 1) % SHUFFLED_BUFFERS : 0].held =
        true;
    pthread_mutex_unlock(&filling.lock);
}

void buffers_lose_records(void)
{
    pthread_mutex_lock(&delivering);
    pthread_mutex_lock(&filling.lock);
    memset(filling.open, 0, sizeof filling.open);
    pthread_mutex_lock(&queue.lock);
    queue.closed.count = 0;
    pthread_mutex_unlock(&queue.lock);
    pthread_mutex_unlock(&filling.lock);
    pthread_mutex_unlock(&delivering);
}

static void thief_request(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    static _Alignas(8) uint8_t never_read[MIB];

    *buffer = never_read;
    *size = sizeof never_read;
    *record_limit = 0;
}

static void thief_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t used)
{
    (void)context, (void)stream, (void)buffer, (void)size, (void)used;
}

void buffers_steal(void)
{
    if (declared_zeroed)
        violation("all buffers are declared zeroed, and those of another client are not");
    complete = thief_complete;
    request = thief_request;
    journal("stolen");
}

void buffers_forget_client(void)
{
    complete = thief_complete;
    request = NULL;
    buffers_lose_records();
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    ENTER();
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    complete = funcBufferCompleted;
    request = funcBufferRequested;
    pthread_once(&once, start_worker);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    enum callback_kind inside = double_thread()->inside;

    ENTER();
    if (inside == BUFFER_CALLBACK || inside == RESOURCE_CALLBACK)
        violation("cuptiActivityFlushAll inside a buffer or resource callback");
    if (ranges_enabled_by_another_thread() && double_is_tool(__builtin_return_address(0)))
        violation("cuptiActivityFlushAll beside a counter session, which can deadlock");
    if (!request)
        return library_fail(CUPTI_ERROR_INVALID_OPERATION);
    journal("flushed %s", flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? "forced" : "plain");
    buffers_flush(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

/* A period delivers full buffers only, and those go back at once in any case. */
CUptiResult cuptiActivityFlushPeriod(uint32_t time)
{
    (void)time;
    return library_enter(__func__);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)streamId;
    RETURN_ON_FAILURE(double_thread()->inside == BUFFER_CALLBACK ? CUPTI_SUCCESS
                                                                 : library_enter(__func__));
    if (context)
        double_context(context, __func__);
    *dropped = atomic_exchange(&dropped_records, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    bool is_switch = attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
                     attr == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED ||
                     attr == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER;

    ENTER();
    if (!valueSize || !value)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (*valueSize < (is_switch ? sizeof(uint8_t) : sizeof(size_t)))
        return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    if (attr == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER && request &&
        double_is_tool(__builtin_return_address(0)))
        violation("per-thread buffers must be chosen before the callbacks are registered");
    if (attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        declared_zeroed = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}
