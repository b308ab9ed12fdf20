#include "injection/shadow/code.h"

#include "analysis/binary/cubin.h"
#include "injection/gpu/cubins.h"
#include "injection/gpu/driver.h"

#define CUBIN_LIMIT_BYTES (4 * CODE_PTX_LIMIT_BYTES)

struct code_cache code_of_worker = {.may_call_driver = true};

/* NULL unless the cubin carries its own PTX, as -lineinfo makes it. */
static struct simulated_module *open_embedded(const struct image_entry *cubin)
{
    struct unpacker unpacker = {0};
    struct simulated_module *module = NULL;
    struct bytes content;

    if (image_unpack(cubin, &unpacker, &content, NULL))
        module = simulated_module_open(content.data, cubin->arch.number, NULL, NULL);
    unpacker_free(&unpacker);
    if (module && module->cubin && cubin_ptx_count(module->cubin) > 0)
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
        opened->module = simulated_module_open(loaded->pointer, arch, NULL, NULL);
    if (!opened->module)
        return CAUSE_SHADOW_NO_PTX;
    if (opened->module->source.ptx.length <= CODE_PTX_LIMIT_BYTES)
        return CAUSE_NONE;
    simulated_module_close(opened->module);
    opened->module = NULL;
    return CAUSE_SHADOW_TOO_LARGE;
}

static void evict(struct opened *opened)
{
    simulated_module_close(opened->module);
    *opened = (struct opened){0};
}

static uint64_t held_bytes(const struct opened *opened)
{
    return opened->module ? opened->module->source.ptx.length + opened->module->source.cubin.length
                          : 0;
}

/* Drops the images that were used longest ago until the rest fit, and at least keeps `newest`. */
static void trim_cache(struct code_cache *cache, const struct opened *newest)
{
    for (;;) {
        struct opened *oldest = NULL;
        uint64_t bytes = 0;

        for (struct opened *slot = cache->slots; slot < cache->slots + CODE_CACHE_SLOTS; slot++) {
            bytes += held_bytes(slot);
            if (slot != newest && !slot->cubin && slot->module &&
                (!oldest || slot->last_use < oldest->last_use))
                oldest = slot;
        }
        if (!oldest || bytes <= CODE_PTX_LIMIT_BYTES)
            return;
        evict(oldest);
    }
}

/*
 * The slot that has the key's cubin, origin and architecture. A new one has no module or failure.
 */
static struct opened *find_slot(struct code_cache *cache, struct opened key)
{
    struct opened *found = NULL, *oldest = cache->slots;

    for (struct opened *slot = cache->slots; slot < cache->slots + CODE_CACHE_SLOTS; slot++) {
        if (slot->cubin == key.cubin && slot->origin == key.origin &&
            slot->device_arch == key.device_arch)
            found = slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    if (!found) {
        evict(oldest);
        found = oldest;
        *found = key;
    }
    found->last_use = ++cache->uses;
    return found;
}

/* NULL unless exactly one cubin is at least so likely to be the kernel's. */
static const struct kept_cubin *find_cubin(const struct code_request *request, enum likeness least)
{
    cubin_list found = {0};
    enum likeness likeness =
        cubins_find(request->name, request->context_id, request->loaded->origin, &found);
    const struct kept_cubin *cubin = found.count == 1 && likeness >= least ? found.items[0] : NULL;

    array_free(&found);
    return cubin;
}

/* A library's cubin arrives inside its first launch, which is too late, so it is asked for now. */
static const struct kept_cubin *find_or_load_cubin(struct code_cache *cache,
                                                   const struct code_request *request)
{
    const struct kept_cubin *cubin = find_cubin(request, SAME_ORIGIN);
    CUmodule module = request->loaded->module;
    CUfunction function;

    if (cubin)
        return cubin;
    if (!cache->may_call_driver)
        return find_cubin(request, PERHAPS_ORIGIN);
    if (!module && driver.cuLibraryGetModule)
        driver.cuLibraryGetModule(&module, request->loaded->library);
    if (!module || driver.cuModuleGetFunction(&function, module, request->name) != CUDA_SUCCESS)
        return NULL;
    return find_cubin(request, PERHAPS_ORIGIN);
}

static struct simulated_kernel *kernel_of_driver(struct code_cache *cache,
                                                 const struct code_request *request)
{
    const struct kept_cubin *cubin = find_or_load_cubin(cache, request);

    if (!cubin)
        return NULL;

    struct opened *opened = find_slot(cache, (struct opened){cubin, request->loaded->origin,
                                                             .device_arch = request->device_arch});
    if (!opened->module)
        opened->module = simulated_module_of_cubin(cubins_bytes(cubin), request->device_arch, NULL);
    return opened->module ? simulated_module_find(opened->module, request->name) : NULL;
}

static enum cause kernel_of_image(struct code_cache *cache, const struct code_request *request,
                                  struct simulated_kernel **kernel, struct error *why)
{
    const struct loaded_image *loaded = request->loaded;

    if (loaded->absent)
        return loaded->absent;

    struct opened *opened = find_slot(
        cache, (struct opened){.origin = loaded->origin, .device_arch = request->device_arch});

    if (!opened->module && !opened->failure) {
        opened->failure =
            images_borrow(loaded) ? open_image(loaded, opened) : CAUSE_SHADOW_UNKNOWN_IMAGE;
        images_give_back();
        trim_cache(cache, opened);
    }
    if (!opened->module)
        return opened->failure;
    *kernel = simulated_module_find(opened->module, request->name);
    if (opened->module->ptx_failure != CAUSE_UNREADABLE_PTX)
        return *kernel ? CAUSE_NONE : CAUSE_SHADOW_NO_PTX;
    error_format(why, "%s", opened->module->ptx_failure_message ?: "");
    return CAUSE_SHADOW_UNSUPPORTED;
}

static enum cause use_ptx(struct code_cache *cache, const struct code_request *request,
                          struct code *code, struct error *why)
{
    struct simulated_kernel *kernel = NULL;
    enum cause cause = kernel_of_image(cache, request, &kernel, why);

    if (cause)
        return cause;
    cause = kernel->code ? CAUSE_NONE : simulated_kernel_use_ptx(kernel, why);
    if (cause == CAUSE_UNREADABLE_PTX)
        return CAUSE_SHADOW_UNSUPPORTED;
    *why = (struct error){0};
    if (cause)
        return CAUSE_SHADOW_NO_PTX;
    code->kernel = kernel;
    if (kernel->module->cubin) {
        code->running = cubin_arch(kernel->module->cubin);
        code->other_target = code->running.number != sim_module_target(kernel->module->ptx_code);
    }
    return CAUSE_NONE;
}

enum cause code_find(struct code_cache *cache, const struct code_request *request,
                     struct code *code, struct error *why)
{
    *code = (struct code){0};

    struct simulated_kernel *loaded = kernel_of_driver(cache, request);

    if (loaded && simulated_kernel_use_machine_code(loaded, true))
        code->kernel = loaded;
    code->obstacle = loaded ? loaded->obstacle : NULL;
    if (code->kernel && !code->obstacle)
        return CAUSE_NONE;

    /* Without PTX the machine code runs all the same: the sample may never reach the obstacle. */
    enum cause cause = use_ptx(cache, request, code, why);

    if (code->kernel)
        *why = (struct error){0};
    return code->kernel ? CAUSE_NONE : cause;
}
