#include "analysis/binary/launch_limits.h"

#include <inttypes.h>

#include "analysis/binary/occupancy.h"

static const uint32_t largest_grid[3] = {INT32_MAX, 65535, 65535};
static const uint32_t largest_block[3] = {1024, 1024, 64};

static uint64_t volume(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

static bool axes_fit(const char *what, const uint32_t size[3], const uint32_t largest[3],
                     struct error *why)
{
    for (int axis = 0; axis < 3; axis++)
        if (size[axis] == 0 || size[axis] > largest[axis])
            return error_set(why, "its %s's %c is %u, and must be from 1 to %u", what, "xyz"[axis],
                             size[axis], largest[axis]);
    return true;
}

static bool shape_fits(const struct launch_request *request, struct error *why)
{
    const uint32_t *block = request->block, *required = request->resources->required_block;
    uint32_t bounds = request->resources->max_block_threads;

    if (!axes_fit("grid", request->grid, largest_grid, why) ||
        !axes_fit("block", block, largest_block, why))
        return false;
    if (volume(block) > ARCH_MAX_BLOCK_THREADS)
        return error_set(why, "its block has %" PRIu64 " threads, and the limit is 1,024",
                         volume(block));
    for (int axis = 0; axis < 3; axis++)
        if (required[axis] && block[axis] != required[axis])
            return error_set(why, "its block is %ux%ux%u, and it was compiled for %ux%ux%u alone",
                             block[0], block[1], block[2], required[0], required[1], required[2]);
    if (bounds && volume(block) > bounds)
        return error_set(why,
                         "its block has %" PRIu64 " threads, and its __launch_bounds__ allow %u",
                         volume(block), bounds);
    return true;
}

static bool dynamic_shared_fits(const struct launch_request *request, struct error *why)
{
    const struct arch_limits *limits = request->limits;
    uint64_t asked = request->dynamic_shared_bytes,
             in_all = asked + request->resources->shared_bytes;
    uint32_t most =
        limits ? limits->shared_bytes_per_sm - limits->reserved_shared_bytes : UINT32_MAX;

    if (asked <= request->dynamic_shared_limit)
        return true;
    if (in_all > most)
        return error_set(
            why, "it needs %" PRIu64 " B of shared memory, and a block on sm_%u can have %u B",
            in_all, limits ? limits->number : 0, most);
    return error_set(why,
                     "it asks for %" PRIu64
                     " B of dynamic shared memory, more than it is allowed (%u B, unless "
                     "cudaFuncAttributeMaxDynamicSharedMemorySize raises that)",
                     asked, request->dynamic_shared_limit);
}

static void explain_no_room(const struct arch_limits *limits, struct occupancy_request request,
                            enum occupancy_limiter limiter, struct error *why)
{
    struct occupancy_request smaller = request;

    if (limiter != LIMITED_BY_REGISTERS) {
        error_format(why, "one block needs more %s than a multiprocessor has",
                     occupancy_limiter_name(limiter));
        return;
    }
    do
        smaller.block_threads = (smaller.block_threads - 1) / ARCH_WARP_THREADS * ARCH_WARP_THREADS;
    while (smaller.block_threads && !occupancy_at(limits, smaller).blocks_per_sm);
    error_format(why,
                 "%u threads of %u registers each do not fit a block's 65,536 registers; launch at "
                 "most %u threads, or give it __launch_bounds__(%u)",
                 request.block_threads, request.registers, smaller.block_threads,
                 request.block_threads);
}

enum launch_verdict launch_limits_check(const struct launch_request *request, struct error *why)
{
    const struct kernel_resources *resources = request->resources;

    if (!shape_fits(request, why) || !dynamic_shared_fits(request, why))
        return LAUNCH_INVALID_SHAPE;
    if (!request->limits)
        return LAUNCH_FITS;

    struct occupancy_request block = {(uint32_t)volume(request->block), resources->registers,
                                      resources->shared_bytes + request->dynamic_shared_bytes,
                                      resources->barriers};
    struct occupancy occupancy = occupancy_at(request->limits, block);
    uint64_t resident = (uint64_t)occupancy.blocks_per_sm * request->cooperative_multiprocessors;

    if (!occupancy.blocks_per_sm) {
        explain_no_room(request->limits, block, occupancy.limiter, why);
        return LAUNCH_OUT_OF_RESOURCES;
    }
    if (resident && volume(request->grid) > resident) {
        error_format(why,
                     "its %" PRIu64
                     " blocks must all be resident to cooperate, and the device holds %" PRIu64,
                     volume(request->grid), resident);
        return LAUNCH_TOO_LARGE_TO_COOPERATE;
    }
    return LAUNCH_FITS;
}

uint32_t launch_limits_default_shared(const struct kernel_resources *resources)
{
    return ARCH_DEFAULT_BLOCK_SHARED_BYTES -
           MIN(resources->shared_bytes, ARCH_DEFAULT_BLOCK_SHARED_BYTES);
}
