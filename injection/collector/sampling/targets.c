#include "injection/collector/sampling/targets.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "injection/collector/cupti/contexts.h"
#include "injection/collector/sampling/policy.h"
#include "injection/gpu/kernel_name.h"
#include "injection/gpu/origins.h"

#define SLOT_BITS 16
#define SLOT_COUNT (1U << SLOT_BITS)
_Static_assert(SLOT_COUNT >= 2 * TARGET_LIMIT, "the table must stay half empty");

/* Zero pages cost nothing until they are used. */
static struct {
    pthread_mutex_t lock; /* for adding */
    struct target by_number[1 + TARGET_LIMIT];
    _Atomic uint16_t slots[SLOT_COUNT]; /* targets' numbers, and 0 when free */
    _Atomic uint32_t count, unloads;
    struct map newest_by_name;
} table = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A shape's grid and block, as three words. */
static inline uint64_t extent_word(const struct launch_shape *shape, unsigned index)
{
    uint64_t word;

    memcpy(&word, (const char *)shape + index * sizeof word, sizeof word);
    return word;
}

static inline uint32_t first_slot(const struct launch_call *call)
{
    const struct launch_shape *shape = &call->shape;
    uint64_t handles = (uintptr_t)call->function + (uintptr_t)call->context;

    /* The products do not wait for each other. */
    return (extent_word(shape, 0) * 0x9e3779b97f4a7c15 +
            extent_word(shape, 1) * 0xbf58476d1ce4e5b9 +
            extent_word(shape, 2) * 0x94d049bb133111eb +
            (handles + ((uint64_t)shape->dynamic_shared_bytes << 24)) * 0xd6e8feb86659fd93) >>
           (64 - SLOT_BITS);
}

static inline bool matches(const struct target *target, const struct launch_call *call)
{
    return target->function == call->function && target->context == call->context &&
           memcmp(&target->shape, &call->shape, sizeof call->shape) == 0;
}

/* The slot that holds the call's target, or the free one where it belongs. */
static inline uint32_t find_slot(const struct launch_call *call, struct target **found)
{
    for (uint32_t slot = first_slot(call);; slot = (slot + 1) % SLOT_COUNT) {
        uint16_t number = atomic_load_explicit(&table.slots[slot], memory_order_acquire);

        *found = number ? &table.by_number[number] : NULL;
        if (!number || matches(*found, call))
            return slot;
    }
}

static bool is_current(const struct target *target)
{
    return atomic_load_explicit(&target->unloads_seen, memory_order_relaxed) ==
           atomic_load_explicit(&table.unloads, memory_order_relaxed);
}

static bool is_same_code(const struct target *target, const struct launch_call *call,
                         const char *name)
{
    return target->context_id == call->context_id && strcmp(target->name, name) == 0 &&
           target->origin == origins_of_handle(call->function);
}

static enum cause exclusion_of(const char *name)
{
    return *name || policy_refusal() ? policy_exclusion(name) : CAUSE_UNNAMED_LAUNCH;
}

static struct target *add(const struct launch_call *call, const char *name,
                          const struct device *device)
{
    struct map_entry *entry =
        table.count < TARGET_LIMIT ? map_insert_string(&table.newest_by_name, name) : NULL;

    if (!entry)
        return NULL;
    struct target *namesake = entry->pointer;
    uint16_t number = table.count + 1;
    struct target *target = &table.by_number[number];

    *target = (struct target){
        .context = call->context,
        .function = call->function,
        .shape = call->shape,
        .name = entry->key,
        .device = device,
        .namesake = namesake,
        .context_id = call->context_id,
        .origin = origins_of_handle(call->function),
        .earlier_namesakes = namesake ? namesake->earlier_namesakes + 1 : 0,
        .number = number,
        .first_namesake = namesake ? namesake->first_namesake : number,
        .exclusion = namesake ? namesake->exclusion : exclusion_of(name),
        .unloads_seen = table.unloads,
    };
    entry->pointer = target;
    table.count = number;
    return target;
}

static struct target *find_or_add(const struct launch_call *call, const char *name)
{
    const struct device *device = context_device(call->context);
    struct target *target;

    pthread_mutex_lock(&table.lock);
    uint32_t slot = find_slot(call, &target);

    if (target && is_same_code(target, call, name)) {
        target->unloads_seen = table.unloads;
    } else {
        target = add(call, name, device);
        if (target)
            table.slots[slot] = target->number;
    }
    pthread_mutex_unlock(&table.lock);
    return target;
}

static COLD struct target *find_by_name(const struct launch_call *call, const char *claimed_name)
{
    char *name = kernel_name_find(call->context, call->function, claimed_name);
    struct target *target = find_or_add(call, name ? name : "");

    free(name);
    return target;
}

struct target *targets_find(struct launch_call *call, const char *claimed_name)
{
    struct target *target;

    find_slot(call, &target);
    if (target ? !is_current(target) : table.count < TARGET_LIMIT)
        target = find_by_name(call, claimed_name);
    call->name = target ? target->name : NULL;
    return target;
}

struct target *targets_numbered(uint16_t number)
{
    return number ? &table.by_number[number] : NULL;
}

uint32_t targets_count(void)
{
    return table.count;
}

struct target *targets_named(const char *name)
{
    pthread_mutex_lock(&table.lock);
    const struct map_entry *entry = map_find_string(&table.newest_by_name, name);
    struct target *target = entry ? entry->pointer : NULL;
    pthread_mutex_unlock(&table.lock);
    return target;
}

static bool is_same_node(const struct target *a, const struct target *b)
{
    return a->context_id == b->context_id && a->origin == b->origin &&
           memcmp(&a->shape, &b->shape, sizeof a->shape) == 0;
}

struct target *targets_for_nodes(struct target *target)
{
    pthread_mutex_lock(&table.lock);
    if (!target->for_nodes) {
        struct target *twin = map_find_string(&table.newest_by_name, target->name)->pointer;

        while (twin && !(twin->captured && is_same_node(twin, target)))
            twin = twin->namesake;
        twin = twin ?: target;
        twin->captured = true;
        target->for_nodes = twin->number;
    }
    target = targets_numbered(target->for_nodes);
    pthread_mutex_unlock(&table.lock);
    return target;
}

void targets_note_unload(void)
{
    table.unloads++;
}

const struct kernel *target_kernel(const struct target *target)
{
    return kernels_resolve(target->name, target->context_id, target->origin, target->device);
}

uint32_t target_shape_id(struct target *target)
{
    if (!target->shape_id)
        target->shape_id = shapes_find(target_kernel(target), target->device, &target->shape);
    return target->shape_id;
}
