#include "injection/device/profiling/record.h"

#include "analysis/binary/names.h"
#include "analysis/binary/occupancy.h"
#include "base/clock.h"
#include "base/hash.h"
#include "injection/device/api.h"
#include "injection/device/profiling/samples.h"
#include "injection/recorder/nvtx.h"
#include "injection/recorder/recorder.h"

/* A kernel with a new grid at each launch would otherwise store its instructions every time. */
enum { SHAPES_WITH_SITES = 256 };

#define LAUNCHES_WITH_LAYOUTS 4 /* of each shape */

struct known_kernel {
    uint32_t id, shapes;
    bool ptx_noted;
    struct figures figures;
};

struct known_shape {
    struct samples samples;
    bool with_sites;
};

static struct arena arena;
static struct map kernels_by_place, kernels_by_code, shapes, ptx_hashes;

/* The key's value, zeroed if it is new. NULL when memory runs out. */
static void *remember(struct map *map, const void *key, size_t key_size, size_t size)
{
    struct map_entry *entry = map_insert(map, key, key_size);

    if (entry && !entry->pointer)
        entry->pointer = arena_alloc(&arena, 1, size);
    return entry ? entry->pointer : NULL;
}

static bool is_recording(int64_t now_ns)
{
    return recorder_running() && recorder_switched_on() && recorder_within_window(now_ns);
}

static int attribute(CUdevice_attribute which, unsigned device)
{
    int value = 0;

    cuDeviceGetAttribute(&value, which, (CUdevice)device);
    return value;
}

/* It has no peak bandwidth, so that nothing can be derived from one. */
static uint32_t device_id(unsigned device)
{
    static uint32_t ids[DRIVER_MAX_DEVICES];

    if (ids[device])
        return ids[device];

    char name[64] = "";
    struct arch arch = {attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) * 10 +
                        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)};
    struct arch_name arch_text = arch_name(arch);
    cuDeviceGetName(name, sizeof name, (CUdevice)device);
    return ids[device] = recorder_add_device(&(struct device_record){
               .ordinal = (int)device,
               .name = name,
               .arch = arch_text.text,
               .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
               .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device),
               .peak_bytes_per_second = -1,
               .clock_hz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device) * 1000LL,
           });
}

/* Once for each module, since it may have thousands of kernels. */
static uint64_t ptx_hash(const struct driver_launch *launch)
{
    const struct text *ptx = &launch->kernel->module->source.ptx;
    struct map_entry *known = map_insert(&ptx_hashes, &launch->module_id, sizeof launch->module_id);
    uint64_t hash =
        known && known->number ? known->number : hash_bytes(text_string(ptx), ptx->length);

    if (known)
        known->number = hash;
    return hash;
}

/* The same code, loaded again or into another context, is the same kernel. */
static struct known_kernel *add_kernel(const struct driver_launch *launch, size_t index)
{
    const struct simulated_kernel *kernel = launch->kernel;
    const struct simulated_module *module = kernel->module;
    struct arch_name arch = arch_name((struct arch){(uint16_t)module->device});
    struct arena scratch = {0};
    struct kernel_record record = {0};

    if (!module->cubin || !cubin_kernel_record(module->cubin, index, &scratch, &record, NULL)) {
        record = (struct kernel_record){
            kernel->name, name_demangle(&scratch, kernel->name) ?: kernel->name, arch.text};
        record.code_hash = ptx_hash(launch);
        figures_miss_compiled(&record.figures, module->cubin ? CAUSE_DAMAGED_CODE : CAUSE_PTX_ONLY);
    }

    uint64_t key[] = {record.code_hash, hash_bytes(kernel->name, strlen(kernel->name))};
    struct known_kernel *known = remember(&kernels_by_code, key, sizeof key, sizeof *known);
    if (known && !known->id) {
        known->id = recorder_add_kernel(&record);
        known->figures = record.figures;
    }
    arena_free(&scratch);
    return known;
}

static struct known_kernel *find_kernel(const struct driver_launch *launch)
{
    size_t index = (size_t)(launch->kernel - launch->kernel->module->kernels);
    size_t key[] = {launch->module_id, index};
    struct map_entry *entry = map_insert(&kernels_by_place, key, sizeof key);

    if (entry && !entry->pointer)
        entry->pointer = add_kernel(launch, index);
    return entry ? entry->pointer : NULL;
}

static uint32_t add_shape(const struct driver_launch *launch, const struct known_kernel *kernel)
{
    struct shape_record shape = {
        .kernel_id = kernel->id,
        .device_id = device_id(launch->place.device),
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
    };

    memcpy(shape.grid, launch->grid, sizeof shape.grid);
    memcpy(shape.block, launch->block, sizeof shape.block);
    occupancy_of_shape(&kernel->figures, launch->kernel->module->device, &shape);
    return recorder_add_shape(&shape);
}

static struct known_shape *find_shape(const struct driver_launch *launch)
{
    struct known_kernel *kernel = find_kernel(launch);

    if (!kernel)
        return NULL;

    const unsigned *grid = launch->grid, *block = launch->block;
    uint32_t key[] = {kernel->id,
                      launch->place.device,
                      launch->dynamic_shared_bytes,
                      grid[0],
                      grid[1],
                      grid[2],
                      block[0],
                      block[1],
                      block[2]};
    struct known_shape *shape = remember(&shapes, key, sizeof key, sizeof *shape);
    if (shape && !shape->samples.shape_id) {
        shape->with_sites = kernel->shapes++ < SHAPES_WITH_SITES;
        shape->samples.shape_id = add_shape(launch, kernel);
    }
    return shape;
}

/* The launch is stored before it runs, so that a profile names one that never ends. */
void record_kernel_begins(const struct driver_launch *launch)
{
    int64_t now_ns = clock_wall_ns();

    *launch->owners_data = NULL;
    if (!is_recording(now_ns))
        return;

    struct known_shape *running = *launch->owners_data = find_shape(launch);
    if (!running) {
        recorder_count_losses(1, 0);
        return;
    }

    struct launch_record record = {
        .shape_id = running->samples.shape_id,
        .range_id = launch->place.was_queued ? launch->place.owners_tag : nvtx_current_range(),
        .stream = launch->place.stream_id,
        .timing = TIMING_NONE,
        .in_graph = launch->place.graph_id != 0,
        .start_ns = now_ns,
        .duration_ns = -1,
    };
    recorder_add_launches(&record, 1);
}

bool record_wants_layouts(const struct driver_launch *launch)
{
    const struct known_shape *running = *launch->owners_data;

    return running && running->with_sites && running->samples.launches < LAUNCHES_WITH_LAYOUTS;
}

static void note_ptx_once(const struct driver_launch *launch)
{
    struct known_kernel *kernel = find_kernel(launch);
    const char *obstacle = launch->kernel->obstacle;
    struct error detail;

    if (!kernel || kernel->ptx_noted)
        return;
    kernel->ptx_noted = true;
    error_format(&detail, "The reason: %s.", obstacle ?: "");
    recorder_add_note(
        &(struct note_record){CAUSE_RAN_PTX, kernel->id, obstacle ? detail.message : NULL});
}

void record_kernel_ended(const struct driver_launch *launch, const struct sim_result *result,
                         enum cause failure)
{
    static bool sampling_noted;
    struct known_shape *running = *launch->owners_data; /* NULL if it is not being recorded */

    if (running)
        samples_add(&running->samples, result, launch->kernel->executed, failure,
                    running->with_sites);
    if (running && !failure && result->is_ptx)
        note_ptx_once(launch);
    if (!failure && result->sampled && !sampling_noted) {
        recorder_add_note(&(struct note_record){CAUSE_SAMPLED_BLOCKS});
        sampling_noted = true;
    }
}

static enum copy_kind copy_kind(const struct driver_transfer *transfer)
{
    bool from_host = transfer->from == DRIVER_PAGEABLE || transfer->from == DRIVER_PINNED;
    bool to_host = transfer->to == DRIVER_PAGEABLE || transfer->to == DRIVER_PINNED;

    if (transfer->is_fill)
        return COPY_SET;
    if (from_host)
        return to_host ? COPY_HOST_TO_HOST : COPY_HOST_TO_DEVICE;
    return to_host ? COPY_DEVICE_TO_HOST : COPY_DEVICE_TO_DEVICE;
}

void record_transfer(const struct driver_transfer *transfer)
{
    int64_t now_ns = clock_wall_ns();

    if (is_recording(now_ns))
        recorder_add_copy(&(struct copy_record){device_id(transfer->place.device),
                                                transfer->place.stream_id, copy_kind(transfer),
                                                transfer->bytes, now_ns, -1});
}
