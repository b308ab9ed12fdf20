#include "injection/collector/code/kernels.h"

#include <pthread.h>

#include "analysis/binary/names.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "injection/gpu/cubins.h"
#include "injection/recorder/recorder.h"

/* A kernel's code, described but not yet recorded: it may prove not to be the one that ran. */
struct candidate {
    struct kernel_record record;
    struct kernel kernel;
};

static struct {
    pthread_mutex_t lock;
    struct map by_code, by_place;
    struct arena memory;
    /* Kernels of one module tend to come together, and its line table is costly to read. */
    const struct kept_cubin *last_opened;
    struct cubin *last_cubin;
} kernels = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Valid until the next call. NULL on failure. */
static struct cubin *open_cubin(const struct kept_cubin *kept)
{
    struct bytes bytes = cubins_bytes(kept);

    if (kept != kernels.last_opened) {
        cubin_close(kernels.last_cubin);
        kernels.last_cubin = cubin_open(bytes.data, bytes.size, NULL);
        kernels.last_opened = kept;
    }
    return kernels.last_cubin;
}

static bool describe(const struct kept_cubin *kept, const char *name, struct arena *arena,
                     struct candidate *candidate)
{
    struct cubin *cubin = open_cubin(kept);
    size_t index;

    *candidate = (struct candidate){0};
    if (!cubin || !cubin_find_kernel(cubin, name, &index) ||
        !cubin_kernel_record(cubin, index, arena, &candidate->record, NULL))
        return false;
    candidate->kernel.arch = cubin_arch(cubin);
    candidate->kernel.resources = cubin_kernel_resources(cubin, index);
    candidate->kernel.shared_use = cubin_kernel_shared_use(cubin, index);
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

    cubins_find(mangled_name, context_id, origin, &cubins);
    pthread_mutex_lock(&kernels.lock);
    const struct kernel *kernel = resolve_in(&cubins, mangled_name, device);
    pthread_mutex_unlock(&kernels.lock);
    array_free(&cubins);
    return kernel;
}
