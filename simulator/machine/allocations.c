/* The allocations that a worker has reached, with their footprints and on-demand pages. */
#include "simulator/machine/machine.h"
#include "simulator/memory/memory.h"

/* About as long as a copy from a GPU takes, so that a budget bounds fetching too. */
#define INSTRUCTIONS_PER_FETCH 256

struct reached_allocation no_allocation;

static bool locate(struct run *run, uint64_t address, struct allocation *found)
{
    if (run->launch->cooperative && address - GRID_WORKSPACE < sizeof run->grid_workspace) {
        *found = (struct allocation){GRID_WORKSPACE, sizeof run->grid_workspace,
                                     (uint8_t *)run->grid_workspace};
        return true;
    }
    return address < SHARED_WINDOW && memory_locate(run->launch->memory, address, found);
}

static struct reached_allocation *add_allocation(struct worker *worker, size_t position,
                                                 struct allocation found)
{
    struct reached_allocation *allocation = worker_alloc(worker, 1, sizeof *allocation);

    *allocation = (struct reached_allocation){
        found.base, found.bytes, found.host,
        meter_add_footprint(worker->meter, found.base, found.bytes, found.is_pinned)};
    worker_require(worker, allocation->footprint && array_push(&worker->allocations, allocation));
    memmove(&worker->allocations.items[position + 1], &worker->allocations.items[position],
            (worker->allocations.count - 1 - position) * sizeof allocation);
    return worker->allocations.items[position] = allocation;
}

struct reached_allocation *worker_find_allocation(struct worker *worker, uint64_t address)
{
    size_t low = 0, high = worker->allocations.count;
    struct allocation found;

    if (address - worker->recent_allocation->base < worker->recent_allocation->bytes)
        return worker->recent_allocation;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct reached_allocation *allocation = worker->allocations.items[middle];

        if (address - allocation->base < allocation->bytes)
            return worker->recent_allocation = allocation;
        if (allocation->base < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!locate(worker->run, address, &found))
        return NULL;
    return worker->recent_allocation = add_allocation(worker, low, found);
}

static uint8_t *fetch_page(struct worker *worker, const struct reached_allocation *allocation,
                           uint64_t start)
{
    const struct sim_memory_source *source = memory_source(worker->run->launch->memory);
    uint64_t first = MAX(start, allocation->base),
             end = MIN(start + PAGE_BYTES, allocation->base + allocation->bytes);

    worker->page_bytes += PAGE_BYTES;
    if (worker->page_bytes > source->limit_bytes)
        worker_give_up(worker, SIM_OVER_MEMORY, "its addresses depend on too much device memory");
    worker->work += INSTRUCTIONS_PER_FETCH;
    worker_check(worker);

    uint8_t *page = worker_alloc(worker, 1, PAGE_BYTES);

    if (!source->read(source->context, first, page + (first - start), end - first))
        worker_give_up(worker, SIM_UNREADABLE, "device memory could not be read");
    return page;
}

/* Pages count from the allocation's start, so its address does not change how many are fetched. */
uint8_t *worker_find_page(struct worker *worker, const struct reached_allocation *allocation,
                          uint64_t address)
{
    uint64_t origin = allocation->base / SECTOR_BYTES * SECTOR_BYTES;
    uint64_t start = origin + (address - origin) / PAGE_BYTES * PAGE_BYTES;
    uint64_t key = MAX(start, allocation->base);

    if (!worker->recent_page || worker->recent_page_address != key) {
        struct map_entry *entry = map_insert(&worker->pages, &key, sizeof key);

        worker_require(worker, entry);
        if (!entry->pointer)
            entry->pointer = fetch_page(worker, allocation, start);
        worker->recent_page = entry->pointer;
        worker->recent_page_address = key;
    }
    return worker->recent_page + (address - start);
}

bool worker_reread_a_page(struct worker *worker)
{
    map_each (page, &worker->pages) {
        uint64_t address;

        memcpy(&address, page->key, sizeof address);
        if (page->pointer &&
            footprint_has_reread(worker_find_allocation(worker, address)->footprint, address,
                                 PAGE_BYTES))
            return true;
    }
    return false;
}
