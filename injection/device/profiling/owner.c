/* What makes the two APIs the device of `warpstat run --simulate`. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "injection/device/blas/blas.h"
#include "injection/device/driver/owner.h"
#include "injection/device/profiling/launch_limit.h"
#include "injection/device/profiling/progress.h"
#include "injection/device/profiling/record.h"
#include "injection/device/profiling/samples.h"
#include "injection/device/profiling/waiting.h"
#include "injection/device/runtime/owner.h"
#include "injection/recorder/nvtx.h"
#include "injection/recorder/recorder.h"

/* No runtime refuses a driver for being newer than itself. */
enum { DRIVER_VERSION = 13090 };

/* Another thread of the program may be about to write what a kernel waits for. */
#define PATIENCE_NS (10 * SECOND_NS)

/* The newest architectures that code was built for. */
struct built_for {
    unsigned executable, libraries;
    bool has_portable_library;
};

static void consider_image(void *data, const void *image)
{
    struct built_for *built = data;
    unsigned arch = selection_best_device(image);
    struct link_map *file;
    Dl_info place;
    bool in_library = dladdr1(image, &place, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name;
    unsigned *newest = in_library ? &built->libraries : &built->executable;

    if (arch > *newest && arch_limits(arch))
        *newest = arch;
    built->has_portable_library |= in_library && selection_is_portable(image, DRIVER_DEFAULT_ARCH);
}

/* A library that was built for every GPU, as PyTorch is, says nothing about the user's. */
static unsigned programs_arch(void)
{
    struct built_for built = {0};

    runtime_each_image(consider_image, &built);
    return built.executable ?: built.has_portable_library ? DRIVER_DEFAULT_ARCH : built.libraries;
}

/* Without --gpu or --arch, the device is the one that the program was built for. */
static unsigned choose_arch(const struct gpu *gpu, const char *arch)
{
    struct arch asked;

    if (gpu)
        return gpu->arch;
    return arch && arch_parse(arch, &asked) && arch_limits(asked.number) ? asked.number
                                                                         : programs_arch();
}

static void configure(struct driver_settings *settings)
{
    const struct settings *given = recorder_settings();
    const struct gpu *gpu = given->gpu ? gpu_find(given->gpu, NULL) : NULL;
    unsigned arch = choose_arch(gpu, given->arch);

    settings->gpu = gpu;
    settings->version = DRIVER_VERSION;
    settings->arch = arch ?: settings->arch;
    settings->arch_is_a_guess = arch == 0;
    settings->sample_blocks = given->sample_blocks;
    settings->patience_ns =
        given->deadline_ms ? (int64_t)given->deadline_ms * MILLISECOND_NS : PATIENCE_NS;
    settings->threads = (unsigned)given->threads;
}

static void drain(bool ending)
{
    samples_drain();
    if (ending)
        waiting_note();
}

/* Once in each process: a parent that was only refused a call leaves its children free to start. */
static CUresult initialize(void)
{
    static const struct recorder_source source = {.simulated = true, .drain = drain};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pid_t started_in;

    pthread_mutex_lock(&lock);
    if (started_in != getpid())
        recorder_start(&source);
    started_in = getpid();
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static bool kernel_begins(const struct driver_launch *launch)
{
    record_kernel_begins(launch);
    progress_begin();
    return launch_limit_admits(launch);
}

static void kernel_paused(bool advanced, const char *where)
{
    progress_end();
    waiting_paused(advanced, where);
}

static void kernel_ended(const struct driver_launch *launch, const struct sim_result *result,
                         enum cause failure)
{
    progress_end();
    waiting_kernel_ended();
    if (result || failure)
        record_kernel_ended(launch, result, failure);
}

static void trouble(enum cause cause, const char *detail)
{
    initialize();
    recorder_add_note(&(struct note_record){.cause = cause, .detail = detail});
}

void blas_note(enum cause cause, const char *detail)
{
    trouble(cause, detail);
}

void runtime_call_refused(const char *name)
{
    int saved_errno = errno;
    char detail[128];

    snprintf(detail, sizeof detail, "%s is not simulated.", name);
    trouble(CAUSE_UNSUPPORTED_CALL, detail);
    errno = saved_errno;
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned id))
{
    return nvtx_attach(get_export_table);
}

EXPORTED int InitializeInjectionNvtxExtension(void *module_info)
{
    return nvtx_attach_extension(module_info);
}

const struct driver_owner driver_owner = {
    .configure = configure,
    .initialize = initialize,
    .kernel_begins = kernel_begins,
    .wants_layouts = record_wants_layouts,
    .kernel_continues = progress_continues,
    .kernel_paused = kernel_paused,
    .wait_begins = progress_begin,
    .wait_ends = progress_end,
    .work_queued = nvtx_current_range,
    .kernel_ended = kernel_ended,
    .transferred = record_transfer,
    .profiler_switched = recorder_switch,
    .trouble = trouble,
};
