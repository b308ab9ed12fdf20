#include "injection/collector/launch/tags.h"

#include <stddef.h>

#include "base/macros.h"

#define PREFETCHED_TAGS (2 * CACHE_LINE_BYTES / sizeof(struct tag))

static struct tag *tag_at(struct tag_ring *ring, uint64_t position)
{
    return &ring->tags[position % TAG_RING_SIZE];
}

static bool is_after(const struct tag *tag, uint32_t correlation_id)
{
    return (int32_t)(tag->correlation_id - correlation_id) > 0;
}

static uint64_t oldest(const struct tag_ring *ring)
{
    return ring->added > TAG_RING_SIZE ? ring->added - TAG_RING_SIZE : 0;
}

/* Threads race between getting an id and coming here, so a tag may belong a few places back. */
static COLD void sink(struct tag_ring *ring, uint64_t position)
{
    struct tag tag = *tag_at(ring, position);

    for (; position > oldest(ring) && is_after(tag_at(ring, position - 1), tag.correlation_id);
         position--)
        *tag_at(ring, position) = *tag_at(ring, position - 1);
    *tag_at(ring, position) = tag;
}

void tags_add(struct tag_ring *ring, struct tag tag)
{
    uint64_t position = ring->added++;

    *tag_at(ring, position) = tag;
    /* The ring has long left the cache, and the unlock that follows would wait for the line. */
    __builtin_prefetch(tag_at(ring, position + PREFETCHED_TAGS), 1);
    if (is_after(tag_at(ring, position - 1), tag.correlation_id))
        sink(ring, position);
}

struct tag *tags_find(struct tag_ring *ring, uint32_t correlation_id)
{
    uint64_t low = oldest(ring), high = ring->added;
    uint64_t next = ring->cursor + 1;

    /* Records mostly come in the order of their launches. */
    if (next >= low && next < high && tag_at(ring, next)->correlation_id == correlation_id)
        return tag_at(ring, ++ring->cursor);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (is_after(tag_at(ring, middle), correlation_id))
            high = middle;
        else
            low = middle + 1;
    }
    if (low == oldest(ring) || tag_at(ring, low - 1)->correlation_id != correlation_id)
        return NULL;
    ring->cursor = low - 1;
    return tag_at(ring, ring->cursor);
}

uint64_t tags_unanswered_graphs(struct tag_ring *ring)
{
    uint64_t count = 0;

    for (uint64_t end = ring->added; end > oldest(ring) && !tag_at(ring, end - 1)->answered; end--)
        count += tag_at(ring, end - 1)->is_graph;
    return count;
}
