#include "injection/device/driver/backlog.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"

#define RETRY_NS (200 * MICROSECOND_NS)
#define PROGRESS_INTERVAL_NS (100 * MILLISECOND_NS)
#define CLEARING_PATIENCE_NS SECOND_NS
/* A GPU's queue is finite too, and a launch waits for room in it. */
#define MOST_ITEMS 16384

struct item {
    ticket ticket;
    struct work work; /* owns a kernel's arguments until it starts */
    struct driver_place place;
    struct kernel_run *paused;
    TAILQ_ENTRY(item) link;
    size_t after_count;
    ticket after[];
};

static struct {
    TAILQ_HEAD(item_list, item)
    items; /* oldest first, so each stands behind those that it follows */
    struct map tickets;
    ticket last_ticket;
    int64_t advanced_ns; /* when an item last ended, or a paused kernel saw something new */
    bool has_thread;
} backlog = {TAILQ_HEAD_INITIALIZER(backlog.items)};

bool backlog_holds(ticket work)
{
    return work && map_find(&backlog.tickets, &work, sizeof work);
}

static bool holds_any(const ticket *tickets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (backlog_holds(tickets[i]))
            return true;
    return false;
}

static void let_others_run(void)
{
    driver_unlock();
    clock_sleep_ns(RETRY_NS);
    driver_lock();
}

/* ---- The backlog's own thread, which alone removes items ---- */

static void remove_item(struct item *item)
{
    TAILQ_REMOVE(&backlog.items, item, link);
    map_remove(&backlog.tickets, &item->ticket, sizeof item->ticket);
    if (item->work.type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(item->work.kernel.parameters);
    free(item);
    backlog.advanced_ns = clock_monotonic_ns();
}

static void retry(struct item *item)
{
    CUcontext context = item->place.context;
    CUresult result = CUDA_SUCCESS;

    if (holds_any(item->after, item->after_count))
        return;
    context_adopt(context);
    if (item->paused)
        result = kernel_resume(&item->paused);
    else if (!context->fault || item->work.type == WORK_CALLBACK)
        result = work_run(&item->work, &item->place, &item->paused);
    context->unreported = context->unreported ?: result;
    if (!item->paused)
        remove_item(item);
    else if (kernel_wait(item->paused) == KERNEL_ADVANCED)
        backlog.advanced_ns = clock_monotonic_ns();
}

static void *serve(void *unused)
{
    driver_lock();
    while (!TAILQ_EMPTY(&backlog.items)) {
        for (struct item *item = TAILQ_FIRST(&backlog.items), *next; item; item = next) {
            next = TAILQ_NEXT(item, link);
            retry(item);
        }
        let_others_run();
    }
    backlog.has_thread = false;
    driver_unlock();
    return unused;
}

/* ---- The program's threads ---- */

static bool start_thread(void)
{
    pthread_t thread;

    if (!backlog.has_thread && thread_start(&thread, "warpstat-device", serve, NULL)) {
        pthread_detach(thread);
        backlog.has_thread = true;
    }
    return backlog.has_thread;
}

static struct item *add_item(const struct driver_place *place, const ticket *after, size_t count)
{
    struct item *item = start_thread() ? calloc(1, sizeof *item + count * sizeof *after) : NULL;
    ticket number = ++backlog.last_ticket;

    if (!item || !map_insert(&backlog.tickets, &number, sizeof number)) {
        free(item);
        return NULL;
    }
    *item = (struct item){number, {CU_GRAPH_NODE_TYPE_EMPTY}, *place, .after_count = count};
    for (size_t i = 0; i < count; i++)
        item->after[i] = after[i];
    TAILQ_INSERT_TAIL(&backlog.items, item, link);
    backlog.advanced_ns = clock_monotonic_ns();
    return item;
}

static CUresult start(const struct work *work, const struct driver_place *place, ticket *done)
{
    struct kernel_run *paused = NULL;
    CUresult result = work_run(work, place, &paused);
    struct item *item = paused ? add_item(place, NULL, 0) : NULL;

    if (item) {
        item->paused = paused;
        *done = item->ticket;
    } else if (paused) {
        place->context->fault = CUDA_ERROR_OUT_OF_MEMORY;
        kernel_resume(&paused);
    }
    return result;
}

CUresult backlog_submit(const struct work *work, const struct driver_place *place,
                        const ticket *after, size_t count, ticket *done)
{
    *done = 0;
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return graph_submit(work->child, place, after, count, done);
    if (!holds_any(after, count))
        return start(work, place, done);

    struct work kept = *work;
    CUresult result = work->type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_keep_arguments(&kept.kernel)
                                                              : CUDA_SUCCESS;
    struct item *item = result ? NULL : add_item(place, after, count);

    if (!item) {
        if (!result && work->type == CU_GRAPH_NODE_TYPE_KERNEL)
            free(kept.kernel.parameters);
        return result ?: CUDA_ERROR_OUT_OF_MEMORY;
    }
    item->work = kept;
    item->place.was_queued = true;
    item->place.owners_tag = driver_owner.work_queued ? driver_owner.work_queued() : 0;
    *done = item->ticket;
    return CUDA_SUCCESS;
}

CUresult backlog_join(ticket *all, ticket other, const struct driver_place *place)
{
    if (!backlog_holds(other))
        return CUDA_SUCCESS;
    if (!backlog_holds(*all)) {
        *all = other;
        return CUDA_SUCCESS;
    }
    return backlog_submit(&(struct work){CU_GRAPH_NODE_TYPE_EMPTY}, place, (ticket[]){*all, other},
                          2, all);
}

/* A kernel that polls and also counts may yet end by itself. */
static bool all_kernels_spin(void)
{
    struct item *item;

    TAILQ_FOREACH(item, &backlog.items, link)
    if (item->paused && kernel_wait(item->paused) != KERNEL_SPINS)
        return false;
    return true;
}

/* The thread then ends the kernels, and drops what follows them. NULL means every context. */
static void give_up(CUcontext context)
{
    struct item *item;

    TAILQ_FOREACH(item, &backlog.items, link)
    if (item->paused && (!context || item->place.context == context))
        item->place.context->fault = item->place.context->fault ?: CUDA_ERROR_LAUNCH_TIMEOUT;
}

static bool has_stood_still(int64_t since_ns, int64_t patience_ns)
{
    return clock_monotonic_ns() - MAX(since_ns, backlog.advanced_ns) > patience_ns;
}

CUresult backlog_wait(ticket work)
{
    if (!backlog_holds(work))
        return CUDA_SUCCESS;

    int64_t since_ns = clock_monotonic_ns(), reported_ns = since_ns;
    driver_owner.wait_begins();
    while (backlog_holds(work)) {
        struct item *oldest = TAILQ_FIRST(&backlog.items);

        if (oldest->paused && clock_monotonic_ns() - reported_ns > PROGRESS_INTERVAL_NS) {
            kernel_report_progress(oldest->paused);
            reported_ns = clock_monotonic_ns();
        }
        if (has_stood_still(since_ns, driver_settings.patience_ns) && all_kernels_spin())
            give_up(NULL);
        let_others_run();
    }
    driver_owner.wait_ends();
    return CUDA_SUCCESS;
}

void backlog_make_room(void)
{
    while (backlog.tickets.count >= MOST_ITEMS)
        backlog_wait(TAILQ_FIRST(&backlog.items)->ticket);
}

/* The context's newest unfinished work that is no newer than `newest`; or 0. */
static ticket newest_of(CUcontext context, ticket newest)
{
    struct item *item;

    TAILQ_FOREACH_REVERSE(item, &backlog.items, item_list, link)
    if (item->ticket <= newest && item->place.context == context)
        return item->ticket;
    return 0;
}

CUresult backlog_wait_for_context(CUcontext context)
{
    for (ticket work = backlog.last_ticket; (work = newest_of(context, work));)
        backlog_wait(work);
    return CUDA_SUCCESS;
}

void backlog_clear_context(CUcontext context)
{
    int64_t since_ns = clock_monotonic_ns();

    while (newest_of(context, backlog.last_ticket)) {
        if (has_stood_still(since_ns, CLEARING_PATIENCE_NS))
            give_up(context);
        let_others_run();
    }
}
