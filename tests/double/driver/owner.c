/* The simulated device's driver, dressed as a GPU's: its settings, its life and its contexts. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "tests/double/driver/parts.h"

const struct driver_listener *_Atomic listener;

static _Atomic enum { NOT_STARTED, RUNNING, TORN_DOWN, FORKED } phase;

static struct {
    pthread_mutex_t lock;
    struct map by_handle; /* to the device, in the low half, and the identifier */
} contexts = {.lock = PTHREAD_MUTEX_INITIALIZER};

void double_listen(const struct driver_listener *new_listener)
{
    listener = new_listener;
}

struct calling_thread *double_thread(void)
{
    static __thread struct calling_thread thread;

    return &thread;
}

bool process_is_usable(void)
{
    return phase != TORN_DOWN && phase != FORKED;
}

void double_require_alive(const char *call)
{
    if (phase == TORN_DOWN)
        violation("%s after the driver was torn down", call);
    if (phase == FORKED)
        violation("%s in a child that was forked after cuInit", call);
}

static void tear_down(void)
{
    phase = TORN_DOWN;
}

static void mark_forked(void)
{
    phase = FORKED;
}

/* cuDNN does not run here either, and PyTorch has attention kernels of its own. */
__attribute__((constructor)) static void steer_pytorch(void)
{
    setenv("TORCH_CUDNN_SDPA_DEPRIORITIZED", "1", false);
}

static void configure(struct driver_settings *settings)
{
    char directory[PATH_MAX] = "";

    settings->version = behaviours.driver_version;
    settings->device_count = behaviours.devices;
    settings->arch = behaviours.arch;
    settings->name = behaviours.mig ? "Test Double MIG 1g.10gb" : "Test Double";
    settings->integrated = behaviours.integrated;
    settings->sample_blocks = behaviours.sample_blocks;
    settings->arch_is_a_guess = false;
    /* Tests run side by side, each in a directory of its own, and must not share a GPU. */
    if (getcwd(directory, sizeof directory))
        settings->uuid_seed = hash_bytes(directory, strlen(directory));
}

static CUresult initialize(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static __thread bool initializing;

    if (initializing)
        violation("cuInit inside InitializeInjection");
    initializing = true;
    pthread_mutex_lock(&lock);
    if (phase == NOT_STARTED) {
        phase = RUNNING;
        /* Before the tool's own handler is registered, so that this one runs after it. */
        atexit(tear_down);
        pthread_atfork(NULL, NULL, mark_forked);
    }
    injection_run();
    pthread_mutex_unlock(&lock);
    initializing = false;
    return behaviours.no_device ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

struct driver_place double_context(CUcontext context, const char *call)
{
    pthread_mutex_lock(&contexts.lock);

    const struct map_entry *entry = map_find(&contexts.by_handle, &context, sizeof context);

    if (!entry)
        violation("%s on a context that does not exist", call);

    struct driver_place place = {context, (uint32_t)entry->number, entry->number >> 32};

    pthread_mutex_unlock(&contexts.lock);
    return place;
}

static void context_created(const struct driver_place *place)
{
    pthread_mutex_lock(&contexts.lock);

    struct map_entry *entry =
        map_insert(&contexts.by_handle, &place->context, sizeof place->context);

    if (!entry)
        violation("out of memory");
    entry->number = (uint64_t)place->context_id << 32 | place->device;
    pthread_mutex_unlock(&contexts.lock);
    if (listener)
        listener->context_created(place);
}

static void context_ending(const struct driver_place *place)
{
    if (listener && process_is_usable())
        listener->context_ending(place);
    pthread_mutex_lock(&contexts.lock);
    map_remove(&contexts.by_handle, &place->context, sizeof place->context);
    pthread_mutex_unlock(&contexts.lock);
}

static void module_loaded(const struct driver_place *place, unsigned module_id,
                          const struct simulated_module *module)
{
    CUpti_ModuleResourceData data = work_module(module_id, module);

    if (listener && !behaviours.hide_cubins)
        listener->module_loaded(place, &data);
}

static void module_unloading(const struct driver_place *place, unsigned module_id,
                             const struct simulated_module *module)
{
    CUpti_ModuleResourceData data = work_module(module_id, module);

    if (listener && process_is_usable())
        listener->module_unloading(place, &data);
}

static void trouble(enum cause cause, const char *text)
{
    if (cause == CAUSE_UNSUPPORTED_CALL && double_thread()->is_tool)
        violation("the tool made a call that the double lacks: %s", text);
    journal("trouble %s", text);
}

static const struct driver_observer observer = {
    .call_begins = call_begins,
    .call_ends = call_ends,
    .context_created = context_created,
    .context_ending = context_ending,
    .module_loaded = module_loaded,
    .module_unloading = module_unloading,
};

const struct driver_owner driver_owner = {
    .configure = configure,
    .initialize = initialize,
    .kernel_begins = work_kernel_begins,
    .kernel_ended = work_kernel_ended,
    .transferred = work_transferred,
    .trouble = trouble,
    .observer = &observer,
};
