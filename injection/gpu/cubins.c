#include "injection/gpu/cubins.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/binary/cubin.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "injection/gpu/origins.h"

/* Maths libraries load hundreds of megabytes. Past this much, large cubins wait on disk. */
#define HEAP_ALLOWANCE_BYTES (4 * MIB)
#define SMALLEST_FILE_BYTES (64 * KIB)

struct kept_cubin {
    void *bytes;
    size_t size;
    size_t kernel_count;
    uint64_t name_hashes[]; /* sorted */
};

struct module {
    const struct kept_cubin *cubin;
    uint32_t context_id, origin;
};

static struct {
    pthread_mutex_t lock;
    ARRAY(struct module) modules;
    _Atomic uint32_t module_count;
    struct map copies_by_hash;
    size_t heap_bytes;
} cubins = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *copy_to_unnamed_file(const void *bytes, size_t size)
{
    struct rlimit limit;
    void *copy = MAP_FAILED;

    /* Passing the limit would raise SIGXFSZ in the program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur)
        return NULL;
    int file = open(file_temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (file < 0)
        return NULL;
    if (file_write_all(file, bytes, size))
        copy = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return copy == MAP_FAILED ? NULL : copy;
}

static void *copy_bytes(const void *bytes, size_t size)
{
    bool to_disk = size >= SMALLEST_FILE_BYTES && cubins.heap_bytes + size > HEAP_ALLOWANCE_BYTES;
    void *copy = to_disk ? copy_to_unnamed_file(bytes, size) : NULL;

    if (copy)
        return copy;
    copy = malloc(size);
    if (!copy)
        return NULL;
    cubins.heap_bytes += size;
    return memcpy(copy, bytes, size);
}

static uint64_t hash_name(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct kept_cubin *make_copy(const void *bytes, size_t size)
{
    struct cubin *cubin = cubin_open(bytes, size, NULL);
    size_t count = cubin ? cubin_kernel_count(cubin) : 0;
    struct kept_cubin *kept = count ? malloc(sizeof *kept + count * sizeof(uint64_t)) : NULL;

    if (kept) {
        *kept = (struct kept_cubin){copy_bytes(bytes, size), size, count};
        for (size_t i = 0; i < count; i++)
            kept->name_hashes[i] = hash_name(cubin_kernel_name(cubin, i));
        qsort(kept->name_hashes, count, sizeof(uint64_t), compare_hashes);
    }
    cubin_close(cubin);
    if (kept && kept->bytes)
        return kept;
    free(kept);
    return NULL;
}

void cubins_add(const void *bytes, size_t size, uint32_t context_id, uint32_t origin)
{
    uint64_t key[] = {hash_bytes(bytes, size), size};

    pthread_mutex_lock(&cubins.lock);

    struct map_entry *entry = map_insert(&cubins.copies_by_hash, key, sizeof key);

    if (entry && !entry->pointer)
        entry->pointer = make_copy(bytes, size);
    if (entry && entry->pointer &&
        array_push(&cubins.modules, (struct module){entry->pointer, context_id, origin}))
        cubins.module_count++;
    pthread_mutex_unlock(&cubins.lock);
}

uint32_t cubins_count(void)
{
    return cubins.module_count;
}

static enum likeness likeness_of(const struct module *module, uint32_t origin)
{
    if (origin == ORIGIN_UNKNOWN || module->origin == ORIGIN_UNKNOWN)
        return PERHAPS_ORIGIN;
    return module->origin == origin ? SAME_ORIGIN : OTHER_ORIGIN;
}

static void add_once(cubin_list *list, const struct kept_cubin *cubin)
{
    array_each (known, list)
        if (*known == cubin)
            return;
    (void)array_push(list, cubin);
}

enum likeness cubins_find(const char *mangled_name, uint32_t context_id, uint32_t origin,
                          cubin_list *found)
{
    enum { SAME_CONTEXT = SAME_ORIGIN + 1 };
    uint64_t hash = hash_name(mangled_name);
    unsigned best = 0;

    pthread_mutex_lock(&cubins.lock);
    array_each (module, &cubins.modules) {
        const struct kept_cubin *kept = module->cubin;
        unsigned rank =
            likeness_of(module, origin) + (module->context_id == context_id ? SAME_CONTEXT : 0);

        if (rank < best ||
            !bsearch(&hash, kept->name_hashes, kept->kernel_count, sizeof hash, compare_hashes))
            continue;
        if (rank > best)
            found->count = 0;
        best = rank;
        add_once(found, kept);
    }
    pthread_mutex_unlock(&cubins.lock);
    return best < SAME_CONTEXT ? OTHER_ORIGIN : best - SAME_CONTEXT;
}

struct bytes cubins_bytes(const struct kept_cubin *kept)
{
    return (struct bytes){kept->bytes, kept->size};
}
