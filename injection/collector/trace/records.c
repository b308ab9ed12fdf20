#include "injection/collector/trace/records.h"

#include <pthread.h>

#include "base/hash.h"
#include "base/map.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/launch/launches.h"
#include "injection/collector/launch/window.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/trace/own_streams.h"
#include "injection/gpu/cubins.h"
#include "injection/gpu/origins.h"
#include "injection/recorder/recorder.h"

/* Tags are fetched for this many records at once, to keep off the launching threads' lock. */
#define BATCH_SIZE 256
#define REMEMBERED_NAMES 16384

/* Later releases only append to these, so they serve for all of CUPTI 12 and 13. */
typedef CUpti_ActivityKernel9 kernel_activity;
typedef CUpti_ActivityMemcpy5 copy_activity;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_activity;
typedef CUpti_ActivityMemset4 set_activity;

struct batch {
    size_t count;
    const CUpti_Activity *records[BATCH_SIZE];
    struct tag tags[BATCH_SIZE];
    size_t launch_count;
    struct launch_record launches[BATCH_SIZE];
    uint64_t dropped, untimed;
    uint32_t explained_shape; /* the last one, to save asking again */
};

struct name_key {
    uint64_t name_hash;
    uint32_t context_id, graph_id, module_count;
    struct launch_shape shape;
};

static struct {
    pthread_mutex_t lock;
    struct map shapes_by_name;
    struct records_seen seen;
    struct batch batch;
} reading = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct launch_shape shape_of(const kernel_activity *record)
{
    return (struct launch_shape){{record->gridX, record->gridY, record->gridZ},
                                 {record->blockX, record->blockY, record->blockZ},
                                 record->dynamicSharedMemory};
}

static bool same_extent(const struct launch_shape *a, const struct launch_shape *b)
{
    return memcmp(a, b, offsetof(struct launch_shape, dynamic_shared_bytes)) == 0;
}

/* A graph's kernel has no handle, but its node had one. NULL unless one code is behind them all. */
static struct target *captured_target(const char *name, const struct name_key *key)
{
    struct target *found = NULL;

    for (struct target *target = targets_named(name); target; target = target->namesake) {
        if (!target->captured || target->context_id != key->context_id ||
            !same_extent(&target->shape, &key->shape))
            continue;
        if (found && found->origin != ORIGIN_UNKNOWN && found->origin != target->origin)
            return NULL;
        if (!found || found->shape.dynamic_shared_bytes != key->shape.dynamic_shared_bytes)
            found = target;
    }
    return found;
}

/* Where a record belongs. It is a map's number. */
union place {
    struct {
        uint32_t shape_id;
        uint16_t target; /* its number, or 0 */
    };
    uint64_t number;
};

static union place place_by_name(const kernel_activity *record)
{
    const char *name = record->name ? record->name : "(unnamed)";
    struct name_key key = {hash_bytes(name, strlen(name)), record->contextId, record->graphId,
                           cubins_count(), shape_of(record)};

    if (reading.shapes_by_name.count >= REMEMBERED_NAMES)
        map_free(&reading.shapes_by_name);
    struct map_entry *entry = map_insert(&reading.shapes_by_name, &key, sizeof key);
    union place place = {.number = entry ? entry->number : 0};

    if (entry && !place.shape_id) {
        const struct device *device = devices_get(record->deviceId);
        const struct target *node = key.graph_id ? captured_target(name, &key) : NULL;
        uint32_t origin = node ? node->origin : ORIGIN_UNKNOWN;

        place.shape_id =
            shapes_find(kernels_resolve(name, key.context_id, origin, device), device, &key.shape);
        if (node && node->shape.dynamic_shared_bytes == key.shape.dynamic_shared_bytes)
            place.target = node->number;
        entry->number = place.number;
    }
    return place;
}

/* One call may launch further kernels under its id, such as the driver's own. */
static struct target *target_of(const kernel_activity *record, const struct tag *tag)
{
    struct target *target = targets_numbered(tag->target);

    return target && (!record->name || strcmp(record->name, target->name) == 0) ? target : NULL;
}

static uint32_t shape_by_target(const kernel_activity *record, struct target *target)
{
    struct launch_shape shape = shape_of(record);

    if (same_extent(&shape, &target->shape))
        return target_shape_id(target);
    /* Kernels launched from the device may have their parent's name and id. */
    return shapes_find(target_kernel(target), target->device, &shape);
}

static bool is_wanted(const struct tag *tag, uint64_t start_ns)
{
    return tag->correlation_id ? !tag->outside_window
                               : window_was_open(timeline_from_record(start_ns));
}

static bool was_sampled(const kernel_activity *record, const struct tag *tag,
                        const struct target *target)
{
    if (tag->correlation_id)
        return target && tag->counted;
    return !record->graphId &&
           launches_claim_sampled(record->name, record->correlationId,
                                  record->start ? timeline_from_record(record->start) : 0);
}

/* The range profiler runs a kernel of its own beside the one that it counts. */
static bool is_profilers_own(const kernel_activity *record)
{
    return !record->graphId && string_equal(record->name, "WaitNs");
}

static void explain(uint32_t shape_id, const kernel_activity *record, const struct tag *tag)
{
    enum cause cause = record->graphId ? CAUSE_IN_GRAPH : tag->cause;

    if (policy_refusal())
        cause = policy_refusal();
    if (cause && shape_id != reading.batch.explained_shape) {
        shapes_explain(shape_id, cause);
        reading.batch.explained_shape = shape_id;
    }
}

/* A launch that ran beside another stream's capture was counted as a node. */
static void credit(struct target *target, const kernel_activity *record, const struct tag *tag,
                   bool timed)
{
    if (timed)
        target->gpu_ns += record->end - record->start;
    if (record->graphId)
        target->graph_launches++;
    else if (tag->cause == CAUSE_CAPTURE_OPEN)
        targets_for_nodes(target)->graph_launches++;
}

static void read_kernel(const kernel_activity *record, const struct tag *tag)
{
    struct target *target = target_of(record, tag);

    if (was_sampled(record, tag, target) || (!target && is_profilers_own(record)))
        return;
    reading.seen.kernels += !record->graphId;
    if (record->start)
        reading.seen.newest_ns = MAX(reading.seen.newest_ns, timeline_from_record(record->start));
    if (!is_wanted(tag, record->start))
        return;

    union place place = target ? (union place){{shape_by_target(record, target), target->number}}
                               : place_by_name(record);
    uint32_t shape_id = place.shape_id;
    bool timed = record->start != 0 && record->end >= record->start;

    if (!shape_id) {
        reading.batch.dropped++;
        return;
    }
    explain(shape_id, record, tag);
    if (place.target)
        credit(targets_numbered(place.target), record, tag, timed);
    reading.batch.untimed += !timed;
    reading.batch.launches[reading.batch.launch_count++] = (struct launch_record){
        .shape_id = shape_id,
        .range_id = tag->range_id,
        .stream = record->streamId,
        .timing = timed ? TIMING_TRACED : TIMING_NONE,
        .in_graph = record->graphId != 0,
        .start_ns = timeline_from_record(record->start),
        .duration_ns = timed ? (int64_t)(record->end - record->start) : 0,
    };
}

static enum copy_kind copy_kind_of(const CUpti_Activity *activity)
{
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        return COPY_SET;
    switch (((const copy_activity *)activity)->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return COPY_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return COPY_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return COPY_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return COPY_PEER;
    default:
        return COPY_DEVICE_TO_DEVICE;
    }
}

#define SHARES_COPY_FIELDS(type)                                \
    (offsetof(type, bytes) == offsetof(copy_activity, bytes) && \
     offsetof(type, streamId) == offsetof(copy_activity, streamId))
_Static_assert(SHARES_COPY_FIELDS(peer_copy_activity) && SHARES_COPY_FIELDS(set_activity),
               "copies and sets have the same fields from bytes to streamId");

static void read_copy(const CUpti_Activity *activity, const struct tag *tag)
{
    const copy_activity *record = (const copy_activity *)activity;
    bool timed = record->start != 0 && record->end >= record->start;

    if (!is_wanted(tag, record->start) || own_streams_contain(record->contextId, record->streamId))
        return;
    reading.batch.untimed += !timed;
    recorder_add_copy(&(struct copy_record){
        .device_id = devices_get(record->deviceId)->id,
        .stream = record->streamId,
        .kind = copy_kind_of(activity),
        .bytes = record->bytes,
        .start_ns = timeline_from_record(record->start),
        .duration_ns = timed ? (int64_t)(record->end - record->start) : -1,
    });
}

static void read_batch(void)
{
    launches_find_tags(reading.batch.tags, reading.batch.count);
    for (size_t i = 0; i < reading.batch.count; i++) {
        if (reading.batch.records[i]->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            read_kernel((const kernel_activity *)reading.batch.records[i], &reading.batch.tags[i]);
        else
            read_copy(reading.batch.records[i], &reading.batch.tags[i]);
    }
    if (reading.batch.launch_count)
        recorder_add_launches(reading.batch.launches, reading.batch.launch_count);
    if (reading.batch.dropped || reading.batch.untimed)
        recorder_count_losses(reading.batch.dropped, reading.batch.untimed);
    reading.batch.count = reading.batch.launch_count = reading.batch.dropped =
        reading.batch.untimed = 0;
}

/* False for a kind that we did not ask for. */
static bool correlation_of(const CUpti_Activity *record, uint32_t *id)
{
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *id = ((const kernel_activity *)record)->correlationId;
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *id = ((const copy_activity *)record)->correlationId;
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *id = ((const peer_copy_activity *)record)->correlationId;
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *id = ((const set_activity *)record)->correlationId;
        return true;
    default:
        return false;
    }
}

void records_read(uint8_t *buffer, size_t valid_bytes)
{
    CUpti_Activity *record = NULL;
    CUptiResult result;

    pthread_mutex_lock(&reading.lock);
    while ((result = cupti.cuptiActivityGetNextRecord(buffer, valid_bytes, &record)) ==
           CUPTI_SUCCESS) {
        if (correlation_of(record, &reading.batch.tags[reading.batch.count].correlation_id))
            reading.batch.records[reading.batch.count++] = record;
        if (reading.batch.count == BATCH_SIZE)
            read_batch();
    }
    /* Any other end is a record that CUPTI never filled in. */
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
        reading.batch.dropped++;
        reading.seen.kernels++;
    }
    read_batch();
    pthread_mutex_unlock(&reading.lock);
}

struct records_seen records_seen(void)
{
    pthread_mutex_lock(&reading.lock);
    struct records_seen seen = reading.seen;
    pthread_mutex_unlock(&reading.lock);
    return seen;
}
