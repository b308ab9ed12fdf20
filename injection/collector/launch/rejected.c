#include "injection/collector/launch/rejected.h"

#include "analysis/binary/launch_limits.h"
#include "analysis/binary/names.h"
#include "injection/gpu/driver.h"
#include "injection/recorder/recorder.h"

static bool is_rejection(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_NOT_SUPPORTED:
        return true;
    default:
        return false;
    }
}

/* The driver gives only a code, so the limit is worked out again from the cubin. */
static void find_reason(const struct target *target, CUresult result, struct error *why)
{
    const struct kernel *kernel = target_kernel(target);
    const struct kernel_resources *resources =
        kernel ? &kernel->resources : &(struct kernel_resources){0};
    struct launch_request request = {
        .grid = target->shape.grid,
        .block = target->shape.block,
        .dynamic_shared_bytes = target->shape.dynamic_shared_bytes,
        /* With any other code, the program has raised this limit far enough. */
        .dynamic_shared_limit = result == CUDA_ERROR_INVALID_VALUE
                                    ? launch_limits_default_shared(resources)
                                    : UINT32_MAX,
        .resources = resources,
        .limits = arch_limits(target->device->arch),
    };

    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        error_format(
            why, "its %.0f blocks must all be resident to cooperate, and the device holds fewer",
            (double)request.grid[0] * request.grid[1] * request.grid[2]);
    else if (launch_limits_check(&request, why) == LAUNCH_FITS)
        error_format(why, "the driver returned %s", driver_result_name(result));
}

void rejected_note(const struct target *target, CUresult result)
{
    struct arena arena = {0};
    struct error why;

    if (!is_rejection(result))
        return;
    find_reason(target, result, &why);
    recorder_add_note(&(struct note_record){
        .cause = CAUSE_LAUNCH_REJECTED,
        .detail = arena_printf(&arena, "Kernel %.300s: %s.",
                               name_demangle(&arena, target->name) ?: target->name, why.message),
    });
    arena_free(&arena);
}
