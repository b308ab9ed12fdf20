#include "injection/shadow/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/macros.h"

/* Anything larger is a reserved range, which is mostly empty and costly to keep a map of. */
#define LARGEST_BYTES (256 * GIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

/* By page, modulo the size: whether pinned memory has ever lain there. */
#define PAGE_BYTES (2 * MIB)
static atomic_bool was_pinned[1 << 18];

/* Those that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const struct seen_allocation *left = a, *right = b;

    if (left->base < right->base)
        return right->base - left->base < left->bytes ? 0 : -1;
    return left->base - right->base < right->bytes ? 0 : 1;
}

static void remove_overlapping(const struct seen_allocation *range)
{
    for (void **node; (node = tfind(range, &tree, compare));) {
        void *known = *node;

        tdelete(known, &tree, compare);
        free(known);
    }
}

void allocations_add(struct seen_allocation allocation)
{
    bool is_wanted = allocation.bytes > 0 && allocation.bytes <= LARGEST_BYTES;
    struct seen_allocation *kept = is_wanted ? malloc(sizeof *kept) : NULL;

    if (!kept)
        return;
    *kept = allocation;
    for (uint64_t page = allocation.base / PAGE_BYTES;
         allocation.is_pinned && page * PAGE_BYTES < allocation.base + allocation.bytes; page++)
        was_pinned[page % COUNT_OF(was_pinned)] = true;
    pthread_mutex_lock(&lock);
    remove_overlapping(kept);
    if (!tsearch(kept, &tree, compare))
        free(kept);
    pthread_mutex_unlock(&lock);
}

void allocations_remove(uint64_t address)
{
    pthread_mutex_lock(&lock);
    remove_overlapping(&(struct seen_allocation){address, 1});
    pthread_mutex_unlock(&lock);
}

bool allocations_find(uint64_t address, struct seen_allocation *found)
{
    pthread_mutex_lock(&lock);
    struct seen_allocation **node = tfind(&(struct seen_allocation){address, 1}, &tree, compare);

    if (node)
        *found = **node;
    pthread_mutex_unlock(&lock);
    return node;
}

static COLD bool is_pinned_now(uint64_t address)
{
    struct seen_allocation found;

    return allocations_find(address, &found) && found.is_pinned;
}

bool allocations_is_pinned(uint64_t address)
{
    return was_pinned[address / PAGE_BYTES % COUNT_OF(was_pinned)] && is_pinned_now(address);
}
