#include "simulator/traffic/cache.h"

#include "base/macros.h"

#define FIRST_TABLE_SIZE 64

struct cache_line {
    uint64_t line;
    struct {
        uint32_t newer, older;
    } links[CACHE_ORDERS];
    uint8_t present, dirty, ever_read, ever_written; /* a bit for each sector */
};

bool cache_open(struct cache *cache, double bytes, double dirty_bytes, unsigned thinning,
                size_t site_count)
{
    *cache = (struct cache){
        .capacity_lines = {[BY_USE] = bytes / LINE_BYTES, [BY_WRITE] = dirty_bytes / LINE_BYTES},
        .thinning = thinning,
        .by_site = calloc(site_count + 1, sizeof *cache->by_site),
    };
    return cache->by_site && array_push(&cache->lines, (struct cache_line){0});
}

void cache_close(struct cache *cache)
{
    array_free(&cache->lines);
    free(cache->table);
    free(cache->by_site);
}

static uint32_t *table_entry(const struct cache *cache, uint64_t line)
{
    for (size_t i = scramble(line);; i++) {
        uint32_t *entry = &cache->table[i & (cache->table_size - 1)];

        if (!*entry || cache->lines.items[*entry].line == line)
            return entry;
    }
}

static bool grow_table(struct cache *cache)
{
    size_t size = MAX(4 * cache->table_size, FIRST_TABLE_SIZE);
    uint32_t *table = size <= UINT32_MAX ? calloc(size, sizeof *table) : NULL;

    if (!table)
        return false;
    free(cache->table);
    cache->table = table;
    cache->table_size = size;
    for (uint32_t position = 1; position < cache->lines.count; position++)
        *table_entry(cache, cache->lines.items[position].line) = position;
    return true;
}

/* The line's position; 0 when memory runs out. */
static uint32_t find_line(struct cache *cache, uint64_t line)
{
    if (2 * cache->lines.count > cache->table_size && !grow_table(cache))
        return 0;

    uint32_t *entry = table_entry(cache, line);
    /* Local memory is no part of the footprint, so its lines count as known from the start. */
    uint8_t known = line >> LINE_OFFSET_BITS == LOCAL_ALLOCATION ? ALL_SECTORS : 0;

    if (!*entry && array_push(&cache->lines,
                              (struct cache_line){line, .ever_read = known, .ever_written = known}))
        *entry = cache->lines.count - 1;
    return *entry;
}

static void unlink_line(struct cache *cache, enum cache_order order, uint32_t position)
{
    struct cache_list *list = &cache->lists[order];
    struct cache_line *lines = cache->lines.items;
    uint32_t newer = lines[position].links[order].newer, older = lines[position].links[order].older;

    *(newer ? &lines[newer].links[order].older : &list->newest) = older;
    *(older ? &lines[older].links[order].newer : &list->oldest) = newer;
    list->count--;
}

static void make_newest(struct cache *cache, enum cache_order order, uint32_t position,
                        bool is_listed)
{
    struct cache_list *list = &cache->lists[order];
    struct cache_line *lines = cache->lines.items;

    if (is_listed)
        unlink_line(cache, order, position);
    lines[position].links[order].newer = 0;
    lines[position].links[order].older = list->newest;
    *(list->newest ? &lines[list->newest].links[order].newer : &list->oldest) = position;
    list->newest = position;
    list->count++;
}

static double weigh(const struct cache *cache, unsigned sectors)
{
    return count_sectors(sectors) << cache->thinning;
}

static void clean(struct cache *cache, uint32_t position)
{
    if (cache->lines.items[position].dirty)
        unlink_line(cache, BY_WRITE, position);
    cache->lines.items[position].dirty = 0;
}

static void write_back(struct cache *cache, uint32_t position)
{
    cache->written_back += weigh(cache, cache->lines.items[position].dirty);
    clean(cache, position);
}

static void drop(struct cache *cache, uint32_t position)
{
    clean(cache, position);
    unlink_line(cache, BY_USE, position);
    cache->lines.items[position].present = 0;
}

static bool overflows(const struct cache *cache, enum cache_order order)
{
    return (double)((uint64_t)cache->lists[order].count << cache->thinning) >
           cache->capacity_lines[order];
}

static void count_access(struct cache *cache, const struct cache_line *line,
                         struct line_access access)
{
    struct cache_counts *counts = &cache->by_site[access.site];
    unsigned missing = access.read & ~line->present;
    unsigned touched = line->ever_read | line->ever_written;

    counts->requested += weigh(cache, access.read | access.written);
    counts->first_touched += weigh(cache, (access.read | access.written) & ~touched);
    if (access.read) {
        counts->first_read += weigh(cache, access.read & ~line->ever_read);
        counts->fetched += weigh(cache, missing & ~touched);
        counts->refetched += weigh(cache, missing & touched);
    }
    if (access.written) {
        counts->first_written += weigh(cache, access.written & ~line->ever_written);
        counts->dirtied += weigh(cache, access.written & ~line->dirty);
    }
}

bool cache_access(struct cache *cache, struct line_access access)
{
    if (!line_is_kept(access.line, cache->thinning))
        return true;

    uint32_t position = find_line(cache, access.line);
    struct cache_line *line = &cache->lines.items[position];

    if (!position)
        return false;
    count_access(cache, line, access);
    make_newest(cache, BY_USE, position, line->present);
    if (access.written)
        make_newest(cache, BY_WRITE, position, line->dirty);
    line->present |= access.read | access.written;
    line->dirty |= access.written;
    line->ever_read |= access.read;
    line->ever_written |= access.written;
    while (overflows(cache, BY_WRITE))
        write_back(cache, cache->lists[BY_WRITE].oldest);
    while (overflows(cache, BY_USE)) {
        write_back(cache, cache->lists[BY_USE].oldest);
        drop(cache, cache->lists[BY_USE].oldest);
    }
    return true;
}

void cache_thin(struct cache *cache, unsigned thinning)
{
    for (uint32_t position = cache->lists[BY_USE].newest, older; position; position = older) {
        older = cache->lines.items[position].links[BY_USE].older;
        if (!line_is_kept(cache->lines.items[position].line, thinning))
            drop(cache, position);
    }
    cache->thinning = thinning;
}

double cache_share_written_back(const struct cache *cache)
{
    double dirty = 0;

    for (uint32_t position = cache->lists[BY_WRITE].newest; position;
         position = cache->lines.items[position].links[BY_WRITE].older)
        dirty += weigh(cache, cache->lines.items[position].dirty);
    return cache->written_back ? cache->written_back / (cache->written_back + dirty) : 0;
}
