#include "injection/collector/trace/buffers.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"
#include "injection/collector/trace/records.h"

/*
 * CUPTI keeps a whole buffer back while any record in it is unfinished, and a busy GPU always has
 * one. So a buffer is sized to fill within FILL_NS, as a part of a mapping of the largest size.
 */
#define SMALLEST_BYTES (8 * KIB)
#define LARGEST_BYTES MIB
#define FILL_NS (250 * MILLISECOND_NS)

/* Enough for a full backlog, since a fresh mapping's page faults fall on the launching thread. */
#define SPARE_LIMIT 12
/* With this much lent and the reader busy, a thread that wants more waits for it, briefly. */
#define CROWDED_BYTES (8 * MIB)
#define CROWDED_WAIT_NS (100 * MILLISECOND_NS)
/* With this much and the reader stuck, as on a hung file system, records are dropped. */
#define LENT_LIMIT_BYTES (256 * MIB)

struct loan {
    uint8_t *buffer;
    size_t size;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    ARRAY(struct loan) lent;
    size_t lent_bytes, last_size;
    int64_t last_request_ns;
    uint8_t *spare[SPARE_LIMIT];
    size_t spare_count;
    unsigned readers;
    uint64_t returns;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .last_size = SMALLEST_BYTES};

/* Slowing the program to the writer's pace keeps memory flat. False if the reader is stuck. */
static bool wait_for_reader(void)
{
    uint64_t returns = pool.returns;

    if (pool.lent_bytes < CROWDED_BYTES || pool.readers == 0)
        return true;
    int64_t deadline_ns = clock_monotonic_ns() + CROWDED_WAIT_NS;

    /* Two come back for the one that goes out, so a backlog shrinks. */
    while (pool.readers > 0 && pool.returns < returns + 2)
        if (!thread_wait_until(&pool.returned, &pool.lock, deadline_ns))
            return false;
    return true;
}

static size_t next_size(void)
{
    int64_t now_ns = clock_monotonic_ns(), took_ns = now_ns - pool.last_request_ns;
    size_t size = pool.last_size;

    if (pool.last_request_ns && took_ns < FILL_NS / 2)
        size = MIN(2 * size, LARGEST_BYTES);
    for (; took_ns > FILL_NS && size > SMALLEST_BYTES; took_ns /= 2)
        size /= 2;
    pool.last_request_ns = now_ns;
    return pool.last_size = size;
}

static struct loan lend(void)
{
    /* Before 12.9, CUPTI may crash if it is refused. */
    bool may_refuse = cupti.version >= CUPTI_VERSION_12_9;

    if ((!wait_for_reader() && pool.lent_bytes >= LENT_LIMIT_BYTES && may_refuse) ||
        !array_reserve(&pool.lent, 1))
        return (struct loan){0};
    /* CUPTI zeroes it. The setting that would spare that covers other clients' buffers too. */
    uint8_t *buffer = pool.spare_count ? pool.spare[--pool.spare_count]
                                       : mmap(NULL, LARGEST_BYTES, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (buffer == MAP_FAILED)
        return (struct loan){0};
    struct loan loan = {buffer, next_size()};

    pool.lent_bytes += loan.size;
    return pool.lent.items[pool.lent.count++] = loan;
}

static void on_request(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    int saved_errno = errno, cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pool.lock);
    struct loan loan = lend();
    pthread_mutex_unlock(&pool.lock);
    pthread_setcancelstate(cancel_state, NULL);
    *buffer = loan.buffer;
    *size = loan.size;
    *record_limit = 0;
    errno = saved_errno;
}

/* False for a buffer that another client of CUPTI lent it. */
static bool begin_reading(const uint8_t *buffer)
{
    bool ours = false;

    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; i < pool.lent.count && !ours; i++) {
        ours = pool.lent.items[i].buffer == buffer;
        if (ours) {
            pool.lent_bytes -= pool.lent.items[i].size;
            pool.lent.items[i] = pool.lent.items[--pool.lent.count];
        }
    }
    pool.readers += ours;
    pthread_mutex_unlock(&pool.lock);
    return ours;
}

static void end_reading(uint8_t *buffer)
{
    pthread_mutex_lock(&pool.lock);
    bool kept = pool.spare_count < SPARE_LIMIT;

    if (kept)
        pool.spare[pool.spare_count++] = buffer;
    pool.readers--;
    pool.returns++;
    pthread_cond_broadcast(&pool.returned);
    pthread_mutex_unlock(&pool.lock);
    if (!kept)
        munmap(buffer, LARGEST_BYTES);
}

static void on_completion(CUcontext context, uint32_t stream_id, uint8_t *buffer, size_t size,
                          size_t valid_bytes)
{
    int saved_errno = errno;

    (void)context, (void)stream_id, (void)size;
    if (!begin_reading(buffer))
        return;
    if (valid_bytes > 0)
        records_read(buffer, valid_bytes);
    end_reading(buffer);
    errno = saved_errno;
}

bool buffers_start(struct attempt *attempt)
{

    thread_condition_init(&pool.returned);
    return ATTEMPT(attempt, cupti, cuptiActivityRegisterCallbacks, on_request, on_completion);
}

bool buffers_are_lent(void)
{
    pthread_mutex_lock(&pool.lock);
    bool lent = pool.lent.count > 0;
    pthread_mutex_unlock(&pool.lock);
    return lent;
}

void buffers_wait_for_readers(void)
{
    pthread_mutex_lock(&pool.lock);
    while (pool.readers > 0)
        pthread_cond_wait(&pool.returned, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
