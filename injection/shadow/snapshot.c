#include "injection/shadow/snapshot.h"

#include <string.h>

static bool find_allocations(struct snapshot *snapshot)
{
    uint32_t bytes = snapshot->outline->kernel.parameter_bytes;
    struct seen_allocation found;
    uint64_t word;

    for (size_t offset = 0; offset + sizeof word <= bytes; offset += sizeof word) {
        memcpy(&word, snapshot->parameters + offset, sizeof word);
        if (allocations_find(word, &found) && !array_push(&snapshot->allocations, found))
            return false;
    }
    return true;
}

static enum cause copy_launch(struct snapshot *snapshot, const struct launch_call *call)
{
    const struct sim_kernel_info *kernel = &snapshot->outline->kernel;

    snapshot->attributes = arguments_read_attributes(call);
    snapshot->code.loaded = images_find(call->function);
    snapshot->parameters = calloc(kernel->parameter_bytes + 1, 1);
    if (!snapshot->code.loaded)
        return CAUSE_SHADOW_UNKNOWN_IMAGE;
    if (snapshot->parameters && !arguments_pack(call, kernel, snapshot->parameters)) {
        snapshot->detail = "The launch gives fewer arguments than the kernel takes.";
        return CAUSE_SHADOW_FAULT;
    }
    return snapshot->parameters && find_allocations(snapshot) ? CAUSE_NONE : CAUSE_SHADOW_TOO_LARGE;
}

struct snapshot *snapshot_take(const struct launch_call *call, const struct device *device,
                               const struct outline *outline)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);

    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){
        .detail = outline->detail,
        .outline = outline,
        .device = device,
        .code = {NULL, call->name, call->context_id, device->arch},
        .shape = call->shape,
    };
    snapshot->failure = outline->failure ?: copy_launch(snapshot, call);
    return snapshot;
}

bool snapshot_has_overlap(const struct snapshot *snapshot)
{
    array_each (a, &snapshot->allocations)
        for (const struct seen_allocation *b = snapshot->allocations.items; b < a; b++)
            if (a->base == b->base)
                return true;
    return false;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    images_release(snapshot->code.loaded);
    free(snapshot->parameters);
    array_free(&snapshot->allocations);
    free(snapshot);
}
