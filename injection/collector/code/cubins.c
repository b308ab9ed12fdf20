#include "injection/collector/code/cubins.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"

/* Maths libraries load hundreds of megabytes. Past this much, large cubins wait on disk. */
#define HEAP_ALLOWANCE_BYTES (4 * MIB)
#define SMALLEST_FILE_BYTES (64 * KIB)

struct kept_cubin {
    void *bytes;
    size_t size;
    size_t kernel_count;
    uint64_t name_hashes[]; /* sorted */
};

static struct {
    struct map copies_by_hash;
    size_t heap_bytes;
    /* Kernels of one module tend to come together, and its line table is costly to read. */
    const struct kept_cubin *last_opened;
    struct cubin *last_cubin;
} cubins;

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

const struct kept_cubin *cubins_keep(const void *bytes, size_t size)
{
    uint64_t key[] = {hash_bytes(bytes, size), size};
    struct map_entry *entry = map_insert(&cubins.copies_by_hash, key, sizeof key);

    if (entry && !entry->pointer)
        entry->pointer = make_copy(bytes, size);
    return entry ? entry->pointer : NULL;
}

bool cubins_has_kernel(const struct kept_cubin *kept, const char *mangled_name)
{
    uint64_t hash = hash_name(mangled_name);

    return bsearch(&hash, kept->name_hashes, kept->kernel_count, sizeof hash, compare_hashes);
}

struct cubin *cubins_open(const struct kept_cubin *kept)
{
    if (kept != cubins.last_opened) {
        cubin_close(cubins.last_cubin);
        cubins.last_cubin = cubin_open(kept->bytes, kept->size, NULL);
        cubins.last_opened = kept;
    }
    return cubins.last_cubin;
}
