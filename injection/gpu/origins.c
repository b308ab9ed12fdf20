#include "injection/gpu/origins.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"

_Thread_local uint32_t origin_in_progress;

static struct {
    pthread_mutex_t lock;
    struct map by_handle;
    _Atomic uint32_t newest;
} origins = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint32_t origins_new(void)
{
    return ++origins.newest;
}

uint32_t origins_of_handle(const void *handle)
{
    pthread_mutex_lock(&origins.lock);
    const struct map_entry *entry = map_find(&origins.by_handle, &handle, sizeof handle);
    uint32_t origin = entry ? entry->number : ORIGIN_UNKNOWN;
    pthread_mutex_unlock(&origins.lock);
    return origin;
}

void origins_set(const void *handle, uint32_t origin)
{
    pthread_mutex_lock(&origins.lock);
    struct map_entry *entry = map_insert(&origins.by_handle, &handle, sizeof handle);
    if (entry)
        entry->number = origin;
    pthread_mutex_unlock(&origins.lock);
}
