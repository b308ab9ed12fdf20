/* The allocations that a worker has reached, with their footprints and on-demand pages. */
#include "simulator/machine/machine.h"
#include "simulator/memory/memory.h"

/* About as long as a copy from a GPU takes, so that a budget bounds fetching too. */
#define INSTRUCTIONS_PER_FETCH 256

struct view no_view;

static bool locate(struct run *run, uint64_t address, struct allocation *allocation)
{
    if (run->launch->cooperative && address - GRID_WORKSPACE < sizeof run->grid_workspace) {
        *allocation = (struct allocation){GRID_WORKSPACE, sizeof run->grid_workspace,
                                          (uint8_t *)run->grid_workspace};
        return true;
    }
    return address < SHARED_WINDOW && memory_locate(run->launch->memory, address, allocation);
}

static struct view *add_view(struct worker *worker, size_t position, struct allocation allocation)
{
    struct view *view = worker_alloc(worker, 1, sizeof *view);

    *view = (struct view){allocation.base, allocation.bytes, allocation.host,
                          meter_add_footprint(worker->meter, allocation.base, allocation.bytes,
                                              allocation.is_pinned)};
    worker_require(worker, view->footprint && array_push(&worker->views, view));
    memmove(&worker->views.items[position + 1], &worker->views.items[position],
            (worker->views.count - 1 - position) * sizeof view);
    return worker->views.items[position] = view;
}

struct view *view_find(struct worker *worker, uint64_t address)
{
    size_t low = 0, high = worker->views.count;
    struct allocation allocation;

    if (address - worker->recent_view->base < worker->recent_view->bytes)
        return worker->recent_view;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct view *view = worker->views.items[middle];

        if (address - view->base < view->bytes)
            return worker->recent_view = view;
        if (view->base < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!locate(worker->run, address, &allocation))
        return NULL;
    return worker->recent_view = add_view(worker, low, allocation);
}

static uint8_t *fetch_page(struct worker *worker, const struct view *view, uint64_t start)
{
    const struct sim_memory_source *source = memory_source(worker->run->launch->memory);
    uint64_t first = MAX(start, view->base),
             end = MIN(start + PAGE_BYTES, view->base + view->bytes);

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
uint8_t *view_page(struct worker *worker, const struct view *view, uint64_t address)
{
    uint64_t origin = view->base / SECTOR_BYTES * SECTOR_BYTES;
    uint64_t start = origin + (address - origin) / PAGE_BYTES * PAGE_BYTES;
    uint64_t key = MAX(start, view->base);

    if (!worker->recent_page || worker->recent_page_address != key) {
        struct map_entry *entry = map_insert(&worker->pages, &key, sizeof key);

        worker_require(worker, entry);
        if (!entry->pointer)
            entry->pointer = fetch_page(worker, view, start);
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
            footprint_has_reread(view_find(worker, address)->footprint, address, PAGE_BYTES))
            return true;
    }
    return false;
}
