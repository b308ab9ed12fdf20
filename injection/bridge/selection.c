#include "injection/bridge/selection.h"

#include "analysis/binary/image.h"

/* What nvcc registers. After -rdc, `linked` lists the fatbins that went in, which hold the PTX. */
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *linked;
};

enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_DEVICE_LINKED = 2, OLDEST_DEVICE = 75 };

/* The images that may hold PTX, ending with NULL. `own` is room for the usual list of one. */
static const void *const *ptx_sources(const void *pointer, const void *own[2])
{
    const struct fatbin_wrapper *wrapper = pointer;
    uint32_t magic = WRAPPER_MAGIC;

    if (strncmp(pointer, (const char *)&magic, sizeof magic) == 0 &&
        wrapper->version == WRAPPER_DEVICE_LINKED && wrapper->linked)
        return wrapper->linked;
    own[0] = pointer;
    own[1] = NULL;
    return own;
}

struct arch_range {
    unsigned oldest, newest; /* 0 without any */
};

static struct arch_range arch_range(const struct image *image, enum entry_kind kind)
{
    struct arch_range range = {0};
    struct image_entry entry;

    for (size_t cursor = 0; image_next(image, &cursor, &entry, NULL) == IMAGE_ENTRY;) {
        if (entry.kind != kind)
            continue;
        range.oldest = range.oldest ? MIN(range.oldest, entry.arch.number) : entry.arch.number;
        range.newest = MAX(range.newest, entry.arch.number);
    }
    return range;
}

unsigned selection_best_device(const void *pointer)
{
    struct image image;
    struct image_entry entry;

    if (!image_from_pointer(pointer, &image, NULL))
        return 0;

    struct arch_range ptx = arch_range(&image, ENTRY_PTX), cubins = arch_range(&image, ENTRY_CUBIN);
    bool newest_ptx_is_compiled =
        ptx.newest && image_select(&image, ENTRY_CUBIN, ptx.newest, &entry);
    bool newest_cubin_has_ptx = cubins.newest >= ptx.oldest;
    unsigned arch = newest_cubin_has_ptx && !newest_ptx_is_compiled ? cubins.newest : ptx.newest;
    return arch ? MAX(arch, OLDEST_DEVICE) : 0;
}

bool selection_is_portable(const void *pointer, unsigned device)
{
    struct image image;
    struct image_entry entry;

    if (!image_from_pointer(pointer, &image, NULL))
        return false;

    struct arch_range cubins = arch_range(&image, ENTRY_CUBIN);
    return cubins.oldest / 10 != cubins.newest / 10 &&
           image_select(&image, ENTRY_CUBIN, device, &entry);
}

static bool add_content(struct selection *selection, enum entry_kind kind, struct bytes content)
{
    struct text *text = kind == ENTRY_PTX ? &selection->ptx : &selection->cubin;

    text_append(text, content.data, content.size);
    if (kind != ENTRY_PTX)
        return !text->failed;
    text_add(text, "\n");
    return !text->failed && array_push(&selection->ptx_ends, text->length);
}

/* Takes the image's cubin or PTX for the device, if it has any. */
static bool take_entry(struct selection *selection, const void *pointer, enum entry_kind kind,
                       unsigned device, struct error *err)
{
    struct image image;
    struct image_entry entry;

    if (!image_from_pointer(pointer, &image, err))
        return false;
    if (kind == ENTRY_PTX)
        selection->oldest_ptx = MAX(selection->oldest_ptx, arch_range(&image, ENTRY_PTX).oldest);
    if (!image_select(&image, kind, device, &entry))
        return true;
    if (kind == ENTRY_PTX && entry.arch.number >= selection->ptx_arch.number)
        selection->ptx_arch = entry.arch;

    struct unpacker unpacker = {0};
    struct bytes content;
    bool ok = image_unpack(&entry, &unpacker, &content, err) &&
              (add_content(selection, kind, content) || error_no_memory(err));
    unpacker_free(&unpacker);
    return ok;
}

bool selection_take(struct selection *selection, const void *pointer, unsigned device,
                    struct error *err)
{
    const void *own[2];
    bool ok = take_entry(selection, pointer, ENTRY_CUBIN, device, err);

    for (const void *const *source = ptx_sources(pointer, own); ok && *source; source++)
        ok = take_entry(selection, *source, ENTRY_PTX, device, err);
    return ok;
}

bool selection_copy_ptx(struct selection *copy, const struct selection *selection,
                        struct error *err)
{
    *copy =
        (struct selection){.ptx_arch = selection->ptx_arch, .oldest_ptx = selection->oldest_ptx};
    text_append(&copy->ptx, text_string(&selection->ptx), selection->ptx.length);
    array_each (end, &selection->ptx_ends)
        copy->ptx.failed |= !array_push(&copy->ptx_ends, *end);
    return !copy->ptx.failed || error_no_memory(err);
}

void selection_free(struct selection *selection)
{
    text_free(&selection->cubin);
    text_free(&selection->ptx);
    array_free(&selection->ptx_ends);
}
