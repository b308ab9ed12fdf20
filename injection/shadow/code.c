#include "injection/shadow/code.h"

#include "injection/bridge/module.h"

#define CUBIN_LIMIT_BYTES (4 * CODE_PTX_LIMIT_BYTES)

enum { CACHE_SLOTS = 16 };

/* One image, as one architecture sees it. */
struct opened {
    uint32_t origin;
    uint64_t last_use;
    unsigned device_arch;
    struct simulated_module *module;
    enum cause failure; /* why there is no module */
};

static struct opened cache[CACHE_SLOTS];

/* NULL unless the cubin carries its own PTX, as -lineinfo makes it. */
static struct simulated_module *open_embedded(const struct image_entry *cubin)
{
    struct unpacker unpacker = {0};
    struct simulated_module *module = NULL;
    struct bytes content;

    if (image_unpack(cubin, &unpacker, &content, NULL))
        module = simulated_module_open(content.data, cubin->arch.number, NULL);
    unpacker_free(&unpacker);
    if (module && module->ptx.length > 0)
        return module;
    simulated_module_close(module);
    return NULL;
}

/*
 * In order of likeness to the running code: PTX for the cubin's own architecture, the PTX inside
 * the cubin, older PTX, and PTX between the cubin and the device. Never PTX newer than the device.
 */
static enum cause open_image(const struct loaded_image *loaded, struct opened *opened)
{
    const struct image *image = &loaded->image;
    struct image_entry cubin, ptx;
    unsigned arch = opened->device_arch;
    bool has_cubin = image_select(image, ENTRY_CUBIN, arch, &cubin);

    if (has_cubin && image_select(image, ENTRY_PTX, cubin.arch.number, &ptx))
        arch = cubin.arch.number;

    bool has_ptx = image_select(image, ENTRY_PTX, arch, &ptx);

    if ((has_cubin && cubin.size > CUBIN_LIMIT_BYTES) ||
        (has_ptx && ptx.size > CODE_PTX_LIMIT_BYTES))
        return has_ptx ? CAUSE_SHADOW_TOO_LARGE : CAUSE_SHADOW_NO_PTX;
    if (has_cubin && has_ptx && ptx.arch.number != cubin.arch.number)
        opened->module = open_embedded(&cubin);
    if (!opened->module)
        opened->module = simulated_module_open(loaded->pointer, arch, NULL);

    size_t ptx_bytes = opened->module ? opened->module->ptx.length : 0;

    if (ptx_bytes > 0 && ptx_bytes <= CODE_PTX_LIMIT_BYTES)
        return CAUSE_NONE;
    simulated_module_close(opened->module);
    opened->module = NULL;
    return ptx_bytes ? CAUSE_SHADOW_TOO_LARGE : CAUSE_SHADOW_NO_PTX;
}

static void evict(struct opened *opened)
{
    simulated_module_close(opened->module);
    *opened = (struct opened){0};
}

static uint64_t held_bytes(const struct opened *opened)
{
    return opened->module ? opened->module->ptx.length + opened->module->cubin_bytes.size : 0;
}

/* Drops the modules that were used longest ago until the rest fit, and at least keeps `newest`. */
static void trim_cache(const struct opened *newest)
{
    for (;;) {
        struct opened *oldest = NULL;
        uint64_t bytes = 0;

        for (struct opened *slot = cache; slot < cache + CACHE_SLOTS; slot++) {
            bytes += held_bytes(slot);
            if (slot != newest && slot->module && (!oldest || slot->last_use < oldest->last_use))
                oldest = slot;
        }
        if (!oldest || bytes <= CODE_PTX_LIMIT_BYTES)
            return;
        evict(oldest);
    }
}

static struct opened *find_or_open(const struct loaded_image *loaded, unsigned device_arch,
                                   uint64_t *parsed_bytes)
{
    struct opened *oldest = cache;

    for (struct opened *slot = cache; slot < cache + CACHE_SLOTS; slot++) {
        if (slot->origin == loaded->origin && slot->device_arch == device_arch)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    evict(oldest);
    oldest->origin = loaded->origin;
    oldest->device_arch = device_arch;
    oldest->failure =
        images_still_readable(loaded) ? open_image(loaded, oldest) : CAUSE_SHADOW_UNKNOWN_IMAGE;
    *parsed_bytes = oldest->module ? oldest->module->ptx.length : 0;
    trim_cache(oldest);
    return oldest;
}

/* PTX for another target may even take other arguments, which we would then read past. */
static bool takes_same_arguments(const struct simulated_kernel *kernel)
{
    const struct sim_kernel_info *info = sim_kernel_info(kernel->code);

    if (info->parameter_count != kernel->parameter_count)
        return false;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (info->parameters[i].bytes != kernel->parameters[i].size)
            return false;
    return true;
}

static enum cause prepare(struct simulated_module *module, const char *name, struct code *code,
                          struct error *why)
{
    struct simulated_kernel *kernel = simulated_module_find(module, name);

    if (simulated_module_parse(module, why) != CAUSE_NONE)
        return CAUSE_SHADOW_UNSUPPORTED;
    if (!kernel || simulated_kernel_prepare(kernel, NULL) != CAUSE_NONE)
        return CAUSE_SHADOW_NO_PTX;
    code->module = module->code;
    code->kernel = kernel->code;
    code->compiled = kernel->compiled;
    if (module->cubin) {
        code->running = cubin_arch(module->cubin);
        code->other_target = code->running.number != sim_module_target(module->code);
    }
    return !code->other_target || takes_same_arguments(kernel) ? CAUSE_NONE : CAUSE_SHADOW_NO_PTX;
}

enum cause code_find(const struct loaded_image *loaded, unsigned device_arch, const char *name,
                     struct code *code, struct error *why)
{
    static uint64_t uses;

    *code = (struct code){0};
    if (loaded->absent)
        return loaded->absent;

    struct opened *opened = find_or_open(loaded, device_arch, &code->parsed_bytes);

    opened->last_use = ++uses;
    return opened->module ? prepare(opened->module, name, code, why) : opened->failure;
}
