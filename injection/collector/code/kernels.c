#include "injection/collector/code/kernels.h"

#include <pthread.h>
#include <stdatomic.h>

#include "analysis/binary/names.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "injection/collector/code/cubins.h"
#include "injection/gpu/origins.h"
#include "injection/recorder/recorder.h"

struct module {
    const struct kept_cubin *cubin;
    uint32_t context_id, origin;
};

/* A kernel's code, described but not yet recorded: it may prove not to be the one that ran. */
struct candidate {
    struct kernel_record record;
    struct kernel kernel;
};

typedef ARRAY(const struct kept_cubin *) cubin_list;

static struct {
    pthread_mutex_t lock;
    ARRAY(struct module) modules;
    _Atomic uint32_t module_count;
    struct map by_code, by_place;
    struct arena memory;
} kernels = {.lock = PTHREAD_MUTEX_INITIALIZER};

void kernels_add_module(const void *cubin, size_t size, uint32_t context_id, uint32_t origin)
{
    pthread_mutex_lock(&kernels.lock);
    struct module module = {cubins_keep(cubin, size), context_id, origin};

    if (module.cubin && array_push(&kernels.modules, module))
        kernels.module_count++;
    pthread_mutex_unlock(&kernels.lock);
}

uint32_t kernels_module_count(void)
{
    return kernels.module_count;
}

/* How surely a module is the one behind a handle: higher is surer. */
static int rank_module(const struct module *module, uint32_t context_id, uint32_t origin)
{
    enum { OTHER_ORIGIN, PERHAPS_ORIGIN, SAME_ORIGIN, SAME_CONTEXT };
    int rank = module->context_id == context_id ? SAME_CONTEXT : 0;

    if (origin == ORIGIN_UNKNOWN || module->origin == ORIGIN_UNKNOWN)
        return rank + PERHAPS_ORIGIN;
    return rank + (module->origin == origin ? SAME_ORIGIN : OTHER_ORIGIN);
}

static void add_once(cubin_list *cubins, const struct kept_cubin *cubin)
{
    array_each (known, cubins)
        if (*known == cubin)
            return;
    (void)array_push(cubins, cubin);
}

static void find_best_cubins(const char *name, uint32_t context_id, uint32_t origin,
                             cubin_list *cubins)
{
    int best = 0;

    array_each (module, &kernels.modules) {
        int rank = rank_module(module, context_id, origin);

        if (rank < best || !cubins_has_kernel(module->cubin, name))
            continue;
        if (rank > best)
            cubins->count = 0;
        best = rank;
        add_once(cubins, module->cubin);
    }
}

static bool describe(const struct kept_cubin *kept, const char *name, struct arena *arena,
                     struct candidate *candidate)
{
    struct cubin *cubin = cubins_open(kept);
    size_t index;

    *candidate = (struct candidate){0};
    if (!cubin || !cubin_find_kernel(cubin, name, &index) ||
        !cubin_kernel_record(cubin, index, arena, &candidate->record, NULL))
        return false;
    candidate->kernel.arch = cubin_arch(cubin);
    candidate->kernel.resources = cubin_kernel_resources(cubin, index);
    return true;
}

/* A template that several modules instantiate alike is one kernel. */
static enum cause describe_all(const cubin_list *cubins, const char *name, struct arena *arena,
                               struct candidate *chosen)
{
    struct candidate other;

    if (cubins->count == 0 || !describe(cubins->items[0], name, arena, chosen))
        return CAUSE_CODE_NOT_SEEN;
    for (size_t i = 1; i < cubins->count; i++)
        if (!describe(cubins->items[i], name, arena, &other) ||
            other.record.code_hash != chosen->record.code_hash)
            return CAUSE_AMBIGUOUS_KERNEL;
    return CAUSE_NONE;
}

static void describe_without_code(const char *name, const struct device *device, enum cause cause,
                                  struct arena *arena, struct candidate *candidate)
{
    struct arch arch = {device->arch};
    const char *demangled = name_demangle(arena, name);

    *candidate = (struct candidate){
        .record = {.mangled_name = name,
                   .name = demangled ? demangled : name,
                   .arch = arch.number ? arena_strdup(arena, arch_name(arch).text) : NULL,
                   .ambiguous = cause == CAUSE_AMBIGUOUS_KERNEL},
        .kernel = {.cause = cause, .arch = arch},
    };
    figures_miss_compiled(&candidate->record.figures, cause);
}

static struct kernel *record_once(struct candidate *candidate, uint64_t name_hash)
{
    struct kernel *kernel = &candidate->kernel;
    uint64_t key[] = {name_hash, candidate->record.code_hash, kernel->arch.number,
                      (uint8_t)kernel->arch.suffix, kernel->cause};
    struct map_entry *entry = map_insert(&kernels.by_code, key, sizeof key);

    if (entry && !entry->pointer) {
        kernel->id = recorder_add_kernel(&candidate->record);
        entry->pointer = arena_copy(&kernels.memory, kernel, sizeof *kernel);
    }
    return entry ? entry->pointer : NULL;
}

/* Reading a kernel's spills is costly, so the answer is kept for each set of cubins. */
static const struct kernel *resolve_in(const cubin_list *cubins, const char *name,
                                       const struct device *device)
{
    uint64_t key[] = {
        hash_bytes(name, strlen(name)), device->arch,
        cubins->count ? hash_bytes(cubins->items, cubins->count * sizeof *cubins->items) : 0};
    struct map_entry *entry = map_insert(&kernels.by_place, key, sizeof key);

    if (entry && !entry->pointer) {
        struct arena arena = {0};
        struct candidate candidate;
        enum cause cause = describe_all(cubins, name, &arena, &candidate);

        if (cause)
            describe_without_code(name, device, cause, &arena, &candidate);
        entry->pointer = record_once(&candidate, key[0]);
        arena_free(&arena);
    }
    return entry ? entry->pointer : NULL;
}

const struct kernel *kernels_resolve(const char *mangled_name, uint32_t context_id, uint32_t origin,
                                     const struct device *device)
{
    cubin_list cubins = {0};

    pthread_mutex_lock(&kernels.lock);
    find_best_cubins(mangled_name, context_id, origin, &cubins);
    const struct kernel *kernel = resolve_in(&cubins, mangled_name, device);
    pthread_mutex_unlock(&kernels.lock);
    array_free(&cubins);
    return kernel;
}
