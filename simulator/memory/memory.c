#include "simulator/memory/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/map.h"

#define HEAP_ORDER 30
#define HEAP_ALIGNMENT 4096 /* a page, as mmap gives */
#define HEAP_BYTES (1ULL << HEAP_ORDER)
#define HEAP_SMALLEST_ORDER 4

/*
 * One allocation, handed out in powers of two. It stays mapped and keeps its records elsewhere, so
 * a kernel that uses memory after freeing it harms only itself.
 */
struct heap {
    uint8_t *start;
    uint64_t used_bytes;
    struct map orders; /* of the blocks in use, by address */
    ARRAY(uint64_t) free_blocks[HEAP_ORDER + 1];
};

struct sim_memory {
    pthread_mutex_t lock;
    ARRAY(struct allocation) allocations; /* by address */
    struct sim_memory_source source;
    struct heap heap;
};

struct sim_memory *sim_memory_create(void)
{
    struct sim_memory *memory = calloc(1, sizeof *memory);

    if (memory)
        pthread_mutex_init(&memory->lock, NULL);
    return memory;
}

struct sim_memory *sim_memory_create_on_demand(const struct sim_memory_source *source)
{
    struct sim_memory *memory = sim_memory_create();

    if (memory)
        memory->source = *source;
    return memory;
}

void sim_memory_free(struct sim_memory *memory)
{
    if (!memory)
        return;
    if (memory->heap.start)
        munmap(memory->heap.start, HEAP_BYTES);
    for (size_t order = 0; order <= HEAP_ORDER; order++)
        array_free(&memory->heap.free_blocks[order]);
    map_free(&memory->heap.orders);
    array_free(&memory->allocations);
    pthread_mutex_destroy(&memory->lock);
    free(memory);
}

const struct sim_memory_source *memory_source(const struct sim_memory *memory)
{
    return memory && memory->source.read ? &memory->source : NULL;
}

/* The position of the first allocation that ends after `address`. */
static size_t search(const struct sim_memory *memory, uint64_t address)
{
    size_t low = 0, high = memory->allocations.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct allocation *allocation = &memory->allocations.items[middle];

        if (allocation->base + allocation->bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert(struct sim_memory *memory, struct allocation allocation)
{
    size_t at = search(memory, allocation.base), count = memory->allocations.count;
    uint64_t end = allocation.base + allocation.bytes;

    if (end < allocation.base || (at < count && memory->allocations.items[at].base < end) ||
        !array_push(&memory->allocations, allocation))
        return false;
    memmove(&memory->allocations.items[at + 1], &memory->allocations.items[at],
            (count - at) * sizeof allocation);
    memory->allocations.items[at] = allocation;
    return true;
}

static bool map(struct sim_memory *memory, struct allocation allocation)
{
    pthread_mutex_lock(&memory->lock);
    bool mapped = !allocation.bytes || (allocation.host && insert(memory, allocation));

    pthread_mutex_unlock(&memory->lock);
    return mapped;
}

bool sim_memory_map(struct sim_memory *memory, uint64_t address, void *host, uint64_t bytes)
{
    return map(memory, (struct allocation){address, bytes, host});
}

bool sim_memory_map_pinned(struct sim_memory *memory, uint64_t address, void *host, uint64_t bytes)
{
    return map(memory, (struct allocation){address, bytes, host, .is_pinned = true});
}

void sim_memory_unmap(struct sim_memory *memory, uint64_t address)
{
    pthread_mutex_lock(&memory->lock);
    size_t at = search(memory, address);
    struct allocation *allocations = memory->allocations.items;

    if (at < memory->allocations.count && allocations[at].base == address)
        memmove(&allocations[at], &allocations[at + 1],
                (--memory->allocations.count - at) * sizeof *allocations);
    pthread_mutex_unlock(&memory->lock);
}

static bool locate_in_source(const struct sim_memory_source *source, uint64_t address,
                             struct allocation *found)
{
    if (!source->locate(source->context, address, &found->base, &found->bytes) ||
        address - found->base >= found->bytes)
        return false;
    found->is_pinned = source->is_pinned && source->is_pinned(source->context, found->base);
    return true;
}

bool memory_locate(struct sim_memory *memory, uint64_t address, struct allocation *found)
{
    *found = (struct allocation){0};
    if (!memory)
        return false;
    if (memory_source(memory))
        return locate_in_source(&memory->source, address, found);

    pthread_mutex_lock(&memory->lock);
    size_t at = search(memory, address);

    if (at < memory->allocations.count)
        *found = memory->allocations.items[at];
    pthread_mutex_unlock(&memory->lock);
    return address - found->base < found->bytes;
}

static bool heap_open(struct sim_memory *memory)
{
    uint8_t *start = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start == MAP_FAILED)
        return false;
    if (insert(memory, (struct allocation){(uintptr_t)start, HEAP_BYTES, start}))
        memory->heap.start = start;
    else
        munmap(start, HEAP_BYTES);
    return memory->heap.start != NULL;
}

static uint64_t heap_take(struct heap *heap, unsigned order)
{
    uint64_t start = (uintptr_t)heap->start, bytes = 1ULL << order;
    uint64_t offset = ROUND_UP(heap->used_bytes, MIN(bytes, HEAP_ALIGNMENT));
    uint64_t address = start + offset;

    if (heap->free_blocks[order].count)
        address = heap->free_blocks[order].items[--heap->free_blocks[order].count];
    else if (HEAP_BYTES - offset >= bytes)
        heap->used_bytes = offset + bytes;
    else
        return 0;

    struct map_entry *entry = map_insert(&heap->orders, &address, sizeof address);

    if (entry)
        entry->number = order;
    return entry ? address : 0;
}

uint64_t memory_heap_take(struct sim_memory *memory, uint64_t bytes)
{
    unsigned order = HEAP_SMALLEST_ORDER;

    if (!memory || bytes > HEAP_BYTES)
        return 0;
    while (1ULL << order < bytes)
        order++;
    pthread_mutex_lock(&memory->lock);
    uint64_t address =
        memory->heap.start || heap_open(memory) ? heap_take(&memory->heap, order) : 0;

    pthread_mutex_unlock(&memory->lock);
    return address;
}

bool memory_heap_give_back(struct sim_memory *memory, uint64_t address)
{
    if (!memory)
        return false;
    pthread_mutex_lock(&memory->lock);
    struct map_entry *entry = map_find(&memory->heap.orders, &address, sizeof address);

    if (entry) {
        /* Without room to record it, the block is only lost. */
        (void)array_push(&memory->heap.free_blocks[entry->number], address);
        map_remove(&memory->heap.orders, &address, sizeof address);
    }
    pthread_mutex_unlock(&memory->lock);
    return entry != NULL;
}
