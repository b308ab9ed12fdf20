/* Activity records: which kinds are wanted, what goes into each, and how they are walked. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "tests/double/cupti/library.h"

enum {
    KIND_LIMIT = 128,
    UNKNOWN_KIND = KIND_LIMIT - 1,
    UNKNOWN_RECORD_BYTES = 40,
    LARGEST_RECORD_BYTES = 512,
    NAME_BYTES = 256, /* at least, so that a freed name's address suits most others */
};

static atomic_bool enabled[KIND_LIMIT];

static struct {
    pthread_mutex_t lock;
    struct map by_content;
    const char *latest;
    ARRAY(char *) spare;
} names = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool activity_is_enabled(CUpti_ActivityKind kind)
{
    return atomic_load_explicit(&enabled[kind], memory_order_relaxed);
}

void activity_disable_all(void)
{
    for (size_t kind = 0; kind < KIND_LIMIT; kind++)
        enabled[kind] = false;
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool wanted)
{
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        violation("CUPTI_ACTIVITY_KIND_KERNEL serializes the program's kernels");
    enabled[kind] = wanted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    ENTER();
    return set_enabled(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    ENTER();
    return set_enabled(kind, false);
}

static size_t kernel_record_size(void)
{
    uint64_t size = behaviours.kernel_record;

    if (!size)
        return library_version() < 130000 ? 208 : library_version() < 130100 ? 216 : 224;
    if (size % 8 || size < sizeof(CUpti_ActivityKernel9) || size > LARGEST_RECORD_BYTES)
        violation("bad value for behaviour kernel-record");
    return size;
}

size_t activity_record_size(CUpti_ActivityKind kind)
{
    switch ((int)kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return kernel_record_size();
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return library_version() < 26 ? 88 : 96;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return sizeof(CUpti_ActivityAPI);
    case UNKNOWN_KIND:
        return UNKNOWN_RECORD_BYTES;
    default:
        return 0;
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): NVIDIA's signature */
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;

    uint8_t *next = *record ? (uint8_t *)*record + activity_record_size((*record)->kind) : buffer;

    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (!activity_record_size(((CUpti_Activity *)next)->kind))
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

static char *copy_name(const char *name)
{
    size_t size = strlen(name) + 1;
    char *copy = size <= NAME_BYTES && names.spare.count ? names.spare.items[--names.spare.count]
                                                         : malloc(MAX(size, NAME_BYTES));

    if (!copy)
        violation("out of memory");
    return memcpy(copy, name, size);
}

/* Records of one name share its address. */
static const char *shared_name(const char *name)
{
    pthread_mutex_lock(&names.lock);
    if (!names.latest || strcmp(names.latest, name) != 0) {
        struct map_entry *entry = map_insert_string(&names.by_content, name);

        if (!entry)
            violation("out of memory");
        if (!entry->pointer)
            entry->pointer = copy_name(name);
        names.latest = entry->pointer;
    }
    name = names.latest;
    pthread_mutex_unlock(&names.lock);
    return name;
}

void activity_module_unloading(void)
{
    if (!behaviours.reuse_names)
        return;
    buffers_complete();
    buffers_flush(false);
    pthread_mutex_lock(&names.lock);
    map_each (entry, &names.by_content) {
        memset(entry->pointer, '?', strlen(entry->pointer));
        if (!array_push(&names.spare, entry->pointer))
            violation("out of memory");
    }
    map_free(&names.by_content);
    names.latest = NULL;
    pthread_mutex_unlock(&names.lock);
}

static bool is_multiple(uint64_t count, uint64_t period)
{
    return period && count % period == 0;
}

static uint64_t node_id(const struct driver_place *place)
{
    return place->graph_id ? (uint64_t)place->graph_id << 32 | place->node_id : 0;
}

static void add_kernel_record(const struct kernel_run *run, uint64_t number, bool timed)
{
    const struct driver_launch *launch = run->launch;
    union {
        CUpti_ActivityKernel9 kernel;
        uint8_t bytes[LARGEST_RECORD_BYTES];
    } record;
    size_t size = kernel_record_size();

    memset(record.bytes + sizeof record.kernel, POISON, size - sizeof record.kernel);
    record.kernel = (CUpti_ActivityKernel9){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .registersPerThread = run->registers,
        .start = timed ? library_time(run->start_ns) : 0,
        .end = timed ? library_time(run->start_ns + run->counts.duration_ns) : 0,
        .deviceId = launch->place.device,
        .contextId = launch->place.context_id,
        .streamId = launch->place.stream_id,
        .gridX = launch->grid[0],
        .gridY = launch->grid[1],
        .gridZ = launch->grid[2],
        .blockX = launch->block[0],
        .blockY = launch->block[1],
        .blockZ = launch->block[2],
        .staticSharedMemory = run->static_shared_bytes,
        .dynamicSharedMemory = launch->dynamic_shared_bytes,
        .localMemoryPerThread = 0, /* as on a GPU, even for a kernel that spills */
        .localMemoryTotal_v2 = 164 * MIB,
        .correlationId = double_thread()->correlation_id,
        .gridId = number,
        .name = shared_name(run->name),
        .graphNodeId = node_id(&launch->place),
        .graphId = launch->place.graph_id,
    };
    buffers_add(&record, size, true);
}

void activity_add_kernel(const struct kernel_run *run, enum visibility visibility)
{
    static atomic_ullong kernels;
    static const uint32_t unknown[UNKNOWN_RECORD_BYTES / 4] = {UNKNOWN_KIND, ~0U, ~0U, ~0U};

    if (!activity_is_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || visibility == RECORD_OMITTED)
        return;

    uint64_t number = ++kernels;

    if (is_multiple(number, behaviours.drop_every)) {
        buffers_drop_record();
        return;
    }
    if (behaviours.unknown_records)
        buffers_add(unknown, sizeof unknown, false);
    add_kernel_record(run, number,
                      visibility == RECORD_WHOLE && !is_multiple(number, behaviours.untimed_every));
    if (visibility == RECORD_UNTIMED && behaviours.hold_untimed)
        buffers_hold_latest();
    journal("record %s", run->name);
    if (number == behaviours.steal_after) {
        buffers_flush(false);
        buffers_steal();
    }
}

static const CUpti_ActivityMemoryKind memory_kinds[] = {
    [DRIVER_PAGEABLE] = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
    [DRIVER_PINNED] = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
    [DRIVER_DEVICE] = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    [DRIVER_MANAGED] = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
};

static bool is_on_device(enum driver_memory memory)
{
    return memory == DRIVER_DEVICE || memory == DRIVER_MANAGED;
}

#define TRANSFER_FIELDS                                                                      \
    .bytes = transfer->bytes, .start = library_time(start_ns), .end = library_time(end_ns),  \
    .deviceId = transfer->place.device, .contextId = transfer->place.context_id,             \
    .streamId = transfer->place.stream_id, .correlationId = double_thread()->correlation_id, \
    .graphNodeId = node_id(&transfer->place), .graphId = transfer->place.graph_id

void activity_add_transfer(const struct driver_transfer *transfer, uint64_t start_ns,
                           uint64_t end_ns)
{
    static const CUpti_ActivityMemcpyKind directions[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD},
    };
    CUpti_ActivityKind kind =
        transfer->is_fill ? CUPTI_ACTIVITY_KIND_MEMSET : CUPTI_ACTIVITY_KIND_MEMCPY;
    union {
        CUpti_ActivityMemset4 fill;
        CUpti_ActivityMemcpy5 copy;
        uint8_t bytes[LARGEST_RECORD_BYTES];
    } record = {.bytes = {0}};

    if (!activity_is_enabled(kind))
        return;
    if (transfer->is_fill)
        record.fill = (CUpti_ActivityMemset4){
            .kind = kind, .memoryKind = memory_kinds[transfer->to], TRANSFER_FIELDS};
    else
        record.copy = (CUpti_ActivityMemcpy5){
            .kind = kind,
            .copyKind = directions[is_on_device(transfer->from)][is_on_device(transfer->to)],
            .srcKind = memory_kinds[transfer->from],
            .dstKind = memory_kinds[transfer->to],
            TRANSFER_FIELDS};
    buffers_add(&record, activity_record_size(kind), true);
}

void activity_add_call(const struct api_call *call, CUresult result)
{
    if (!activity_is_enabled(CUPTI_ACTIVITY_KIND_DRIVER))
        return;

    CUpti_ActivityAPI record = {
        .kind = CUPTI_ACTIVITY_KIND_DRIVER,
        .cbid = call->id,
        .start = library_time(double_thread()->entered_ns),
        .end = library_time(clock_wall_ns()),
        .processId = getpid(),
        .threadId = (uint32_t)pthread_self(),
        .correlationId = double_thread()->correlation_id,
        .returnValue = result,
    };

    buffers_add(&record, sizeof record, false);
}
