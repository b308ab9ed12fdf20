#include "injection/shadow/outline.h"

#include <pthread.h>
#include <stdlib.h>

#include "injection/gpu/deadline.h"
#include "injection/gpu/worker.h"
#include "injection/shadow/code.h"

/* An abandoned job holds nothing of the program's. */
struct inquiry {
    struct arena arena;
    struct code_request request;
    enum cause failure;
    struct error detail;
    struct sim_kernel_info kernel;
    struct sim_needs needs;
};

static const struct outline timed_out = {CAUSE_SHADOW_TIMED_OUT},
                            too_large = {CAUSE_SHADOW_TOO_LARGE},
                            unknown_image = {CAUSE_SHADOW_UNKNOWN_IMAGE};

static struct {
    pthread_mutex_t lock;
    struct arena memory;
    atomic_bool has_timed_out;
} outlines = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void inquire(void *argument)
{
    struct inquiry *inquiry = argument;
    struct sim_kernel_info *kernel = &inquiry->kernel;
    struct code code;

    inquiry->failure = code_find(&code_of_worker, &inquiry->request, &code, &inquiry->detail);
    if (inquiry->failure)
        return;
    if (!sim_kernel_needs(code.kernel->code, &inquiry->needs, &inquiry->detail)) {
        inquiry->failure = CAUSE_SHADOW_UNSUPPORTED;
        return;
    }
    *kernel = *sim_kernel_info(code.kernel->code);
    kernel->name = NULL;
    kernel->parameters = arena_copy(&inquiry->arena, kernel->parameters,
                                    kernel->parameter_count * sizeof *kernel->parameters);
    inquiry->needs.parameter_mask =
        arena_copy(&inquiry->arena, inquiry->needs.parameter_mask, kernel->parameter_bytes);
    inquiry->needs.compared_with = arena_copy(&inquiry->arena, inquiry->needs.compared_with,
                                              SIM_WORD_BITS * sizeof(sim_word_set));
}

static void discard(void *argument)
{
    struct inquiry *inquiry = argument;

    images_release(inquiry->request.loaded);
    arena_free(&inquiry->arena);
    free(inquiry);
}

static const struct outline *keep(const struct inquiry *inquiry, const struct launch_call *call)
{
    struct arena *arena = &outlines.memory;
    struct outline outline = {inquiry->failure};

    pthread_mutex_lock(&outlines.lock);
    if (inquiry->failure) {
        outline.detail =
            *inquiry->detail.message ? arena_strdup(arena, inquiry->detail.message) : NULL;
    } else {
        outline.kernel = inquiry->kernel;
        outline.kernel.parameters =
            arena_copy(arena, inquiry->kernel.parameters,
                       inquiry->kernel.parameter_count * sizeof(struct sim_parameter));
        outline.key = arguments_plan_key(call, &inquiry->kernel, &inquiry->needs, arena);
        outline.reads_device = inquiry->needs.reads_device;
        outline.polls = inquiry->needs.polls;
    }

    const struct outline *kept = arena_copy(arena, &outline, sizeof outline);

    kept = arena->failed ? &too_large : kept;
    pthread_mutex_unlock(&outlines.lock);
    return kept;
}

const struct outline *outline_find(const struct launch_call *call, const struct device *device)
{
    struct inquiry *inquiry = outlines.has_timed_out ? NULL : calloc(1, sizeof *inquiry);
    const struct outline *outline = NULL;

    if (!inquiry)
        return outlines.has_timed_out ? &timed_out : &too_large;
    inquiry->request = (struct code_request){images_find(call->function), call->name,
                                             call->context_id, device->arch};
    if (inquiry->request.loaded) {
        struct worker_job job = {call->context, inquire, discard, inquiry};
        enum worker_outcome outcome = worker_run(&job, deadline_for_wait());

        if (outcome != WORKER_FINISHED) {
            outlines.has_timed_out = true;
            outline = &timed_out;
        }
        if (outcome == WORKER_ABANDONED)
            return outline; /* NOLINT(clang-analyzer-unix.Malloc): the worker frees it */
    } else {
        outline = &unknown_image;
    }
    if (!outline)
        outline = inquiry->arena.failed ? &too_large : keep(inquiry, call);
    discard(inquiry);
    return outline;
}
