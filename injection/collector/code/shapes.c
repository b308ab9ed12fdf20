#include "injection/collector/code/shapes.h"

#include <pthread.h>

#include "analysis/binary/occupancy.h"
#include "base/array.h"
#include "base/map.h"
#include "injection/recorder/recorder.h"

/* Past this many they are forgotten, and a shape may get a second row. Readers merge such rows. */
#define REMEMBERED_SHAPES 32768

struct shape_key {
    uint32_t kernel_id, device_id;
    struct launch_shape shape;
};

static struct {
    pthread_mutex_t lock;
    struct map ids_by_shape;
    ARRAY(uint64_t) explained; /* a bit for each id */
} shapes = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void add_occupancy(struct shape_record *record, const struct kernel *kernel,
                          const struct device *device)
{
    const struct arch_limits *limits = arch_limits(device->arch);

    if (kernel->cause || !limits) {
        record->occupancy =
            figure_missing(kernel->cause ? kernel->cause : CAUSE_UNKNOWN_ARCHITECTURE);
        return;
    }
    struct occupancy_request request = {
        .block_threads = record->block[0] * record->block[1] * record->block[2],
        .registers = kernel->resources.registers,
        .shared_bytes = (uint64_t)kernel->resources.shared_bytes + record->dynamic_shared_bytes,
        .barriers = kernel->resources.barriers,
    };
    struct occupancy occupancy = occupancy_at(limits, request);

    record->occupancy = figure_exact(occupancy.fraction, SOURCE_COMPILED);
    record->occupancy_limiter = occupancy_limiter_name(occupancy.limiter);
}

static uint32_t add_row(const struct kernel *kernel, const struct device *device,
                        const struct launch_shape *shape)
{
    struct shape_record record = {.kernel_id = kernel->id,
                                  .device_id = device->id,
                                  .dynamic_shared_bytes = shape->dynamic_shared_bytes};

    memcpy(record.grid, shape->grid, sizeof record.grid);
    memcpy(record.block, shape->block, sizeof record.block);
    add_occupancy(&record, kernel, device);
    return recorder_add_shape(&record);
}

uint32_t shapes_find(const struct kernel *kernel, const struct device *device,
                     const struct launch_shape *shape)
{
    if (!kernel)
        return 0;
    struct shape_key key = {kernel->id, device->id, *shape};

    pthread_mutex_lock(&shapes.lock);
    if (shapes.ids_by_shape.count >= REMEMBERED_SHAPES)
        map_free(&shapes.ids_by_shape);
    struct map_entry *entry = map_insert(&shapes.ids_by_shape, &key, sizeof key);

    if (entry && !entry->number)
        entry->number = add_row(kernel, device, shape);
    uint32_t id = entry ? entry->number : 0;
    pthread_mutex_unlock(&shapes.lock);
    return id;
}

/* True for the first caller alone. */
static bool mark_explained(uint32_t shape_id)
{
    size_t word = shape_id / 64;
    uint64_t bit = 1ULL << shape_id % 64;
    bool first = false;

    pthread_mutex_lock(&shapes.lock);
    while (shapes.explained.count <= word && array_push(&shapes.explained, 0))
        continue;
    if (word < shapes.explained.count) {
        first = !(shapes.explained.items[word] & bit);
        shapes.explained.items[word] |= bit;
    }
    pthread_mutex_unlock(&shapes.lock);
    return first;
}

void shapes_explain(uint32_t shape_id, enum cause cause)
{
    if (!shape_id || !mark_explained(shape_id))
        return;
    struct sample_record sample = {.shape_id = shape_id, .source = SOURCE_MEASURED};

    figures_miss_traffic(&sample.figures, cause);
    recorder_add_sample(&sample);
}

uint32_t shapes_add_counters(uint32_t shape_id, uint64_t ordinal, const struct figures *figures)
{
    if (!shape_id)
        return 0;
    mark_explained(shape_id);
    return recorder_add_sample(&(struct sample_record){
        .shape_id = shape_id, .source = SOURCE_MEASURED, .ordinal = ordinal, .figures = *figures});
}
