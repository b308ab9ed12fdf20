#include "injection/shadow/images.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/binary/cubin.h"
#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "injection/gpu/origins.h"

enum { HEAD_BYTES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t unloading = PTHREAD_MUTEX_INITIALIZER;
static struct map by_origin;
static atomic_size_t copied_bytes;

struct extent {
    const void *start;
    size_t bytes;
    ElfW(Word) unwanted_flags;
};

static int object_holds(struct dl_phdr_info *object, size_t size, void *argument)
{
    const struct extent *extent = argument;

    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)extent->start - object->dlpi_addr - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && !(segment->p_flags & extent->unwanted_flags) &&
            offset < segment->p_filesz && extent->bytes <= segment->p_filesz - offset)
            return true;
    }
    return false;
}

/* Such fatbins reach hundreds of megabytes, and can neither change nor be freed. */
static bool lies_in_program_file(const struct image *image)
{
    return dl_iterate_phdr(object_holds, &(struct extent){image->data, image->size, PF_W});
}

/* As the wrappers that nvcc emits are. */
static bool is_static(const void *pointer)
{
    return dl_iterate_phdr(object_holds, &(struct extent){pointer, 1, 0});
}

static uint64_t hash_head(const struct image *image)
{
    return hash_bytes(image->data, MIN(image->size, HEAD_BYTES));
}

bool images_borrow(const struct loaded_image *loaded)
{
    pthread_mutex_lock(&unloading);
    return loaded->copy || (!loaded->is_unloaded && lies_in_program_file(&loaded->image) &&
                            hash_head(&loaded->image) == loaded->head_hash);
}

void images_give_back(void)
{
    pthread_mutex_unlock(&unloading);
}

static bool may_hold_ptx(const struct image *image)
{
    if (image->kind != IMAGE_CUBIN)
        return true;

    struct cubin *cubin = cubin_open(image->data, image->size, NULL);
    bool has_ptx = cubin && cubin_ptx_count(cubin) > 0;

    cubin_close(cubin);
    return has_ptx;
}

static enum cause keep(struct loaded_image *loaded, const struct image *image, const void *pointer)
{
    if (lies_in_program_file(image)) {
        loaded->pointer = is_static(pointer) ? pointer : image->data;
        loaded->image = *image;
        loaded->head_hash = hash_head(image);
        return CAUSE_NONE;
    }
    if (!may_hold_ptx(image))
        return CAUSE_SHADOW_NO_PTX;
    if (atomic_fetch_add(&copied_bytes, image->size) + image->size <= IMAGES_COPY_LIMIT_BYTES)
        loaded->copy = calloc(image->size + 1, 1);
    if (!loaded->copy) {
        copied_bytes -= image->size;
        return CAUSE_SHADOW_TOO_LARGE;
    }
    memcpy(loaded->copy, image->data, image->size);
    loaded->pointer = loaded->copy;
    loaded->image = (struct image){image->kind, loaded->copy, image->size};
    return CAUSE_NONE;
}

static enum cause keep_pointer(struct loaded_image *loaded, const void *pointer)
{
    struct image image;

    return image_from_pointer(pointer, &image, NULL) ? keep(loaded, &image, pointer)
                                                     : CAUSE_SHADOW_NO_PTX;
}

static enum cause keep_file(struct loaded_image *loaded, const void *path)
{
    struct text content = {0};
    struct image image;
    enum cause cause = CAUSE_SHADOW_TOO_LARGE;

    if (file_read(path, IMAGES_COPY_LIMIT_BYTES, &content, NULL))
        cause = image_from_bytes(content.data, content.length, &image, NULL)
                    ? keep(loaded, &image, image.data)
                    : CAUSE_SHADOW_NO_PTX;
    text_free(&content);
    return cause;
}

static void destroy(struct loaded_image *loaded)
{
    if (loaded->copy)
        copied_bytes -= loaded->image.size;
    free(loaded->copy);
    free(loaded);
}

void images_release(struct loaded_image *loaded)
{
    if (loaded && --loaded->references == 0)
        destroy(loaded);
}

static struct loaded_image *find_locked(uint32_t origin)
{
    const struct map_entry *entry = map_find(&by_origin, &origin, sizeof origin);

    return entry ? entry->pointer : NULL;
}

struct loaded_image *images_find(const void *handle)
{
    uint32_t origin = origins_of_handle(handle);

    pthread_mutex_lock(&lock);

    struct loaded_image *loaded = find_locked(origin);

    if (loaded)
        loaded->references++;
    pthread_mutex_unlock(&lock);
    return loaded;
}

typedef enum cause keeper(struct loaded_image *loaded, const void *source);

static void add(struct image_owner owner, keeper *keep_source, const void *source)
{
    uint32_t origin = origins_of_handle(owner.module ? (void *)owner.module : owner.library);
    struct loaded_image *loaded = origin == ORIGIN_UNKNOWN ? NULL : malloc(sizeof *loaded);

    if (!loaded)
        return;
    *loaded =
        (struct loaded_image){origin, owner.context, owner.module, owner.library, .references = 1};
    loaded->absent = keep_source(loaded, source);
    pthread_mutex_lock(&lock);

    struct map_entry *entry = map_insert(&by_origin, &origin, sizeof origin);

    if (entry && !entry->pointer)
        entry->pointer = loaded;
    else
        destroy(loaded);
    pthread_mutex_unlock(&lock);
}

void images_add_pointer(struct image_owner owner, const void *pointer)
{
    add(owner, keep_pointer, pointer);
}

void images_add_file(struct image_owner owner, const char *path)
{
    add(owner, keep_file, path);
}

static void remove_locked(struct loaded_image *loaded)
{
    map_remove(&by_origin, &loaded->origin, sizeof loaded->origin);
    pthread_mutex_lock(&unloading);
    loaded->is_unloaded = true;
    pthread_mutex_unlock(&unloading);
    images_release(loaded);
}

void images_forget(const void *handle)
{
    uint32_t origin = origins_of_handle(handle);

    pthread_mutex_lock(&lock);

    struct loaded_image *loaded = find_locked(origin);

    if (loaded && (handle == loaded->module || handle == loaded->library))
        remove_locked(loaded);
    pthread_mutex_unlock(&lock);
}

void images_forget_context(CUcontext context)
{
    ARRAY(struct loaded_image *) ending = {0};

    pthread_mutex_lock(&lock);
    map_each (entry, &by_origin) {
        struct loaded_image *loaded = entry->pointer;

        if (loaded->module && loaded->context == context && !array_push(&ending, loaded))
            break;
    }
    array_each (loaded, &ending)
        remove_locked(*loaded);
    pthread_mutex_unlock(&lock);
    array_free(&ending);
}
