#include "injection/shadow/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Anything larger is a reserved range, which is mostly empty and costly to keep a map of. */
#define LARGEST_BYTES (256 * GIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

atomic_bool pinned_pages[COUNT_OF(pinned_pages)];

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
    for (uint64_t page = allocation.base / PINNED_PAGE_BYTES;
         allocation.is_pinned && page * PINNED_PAGE_BYTES < allocation.base + allocation.bytes;
         page++)
        pinned_pages[page % COUNT_OF(pinned_pages)] = true;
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

bool allocations_is_pinned(uint64_t address)
{
    struct seen_allocation found;

    return allocations_may_be_pinned(address) && allocations_find(address, &found) &&
           found.is_pinned;
}
