#include "injection/bridge/module.h"

#include <stdlib.h>
#include <string.h>

#include "schemas/tables/record.h"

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

unsigned simulated_image_arch(const void *pointer)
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

static bool add_ptx(struct simulated_module *module, const char *text, size_t length,
                    struct error *err)
{
    text_append(&module->ptx, text, length);
    text_add(&module->ptx, "\n");
    return !module->ptx.failed || error_no_memory(err);
}

static bool take_cubin(struct simulated_module *module, struct bytes content, struct error *err)
{
    module->cubin_bytes.data = arena_copy(&module->arena, content.data, content.size);
    module->cubin_bytes.size = content.size;
    if (!module->cubin_bytes.data)
        return error_no_memory(err);
    module->cubin = cubin_open(module->cubin_bytes.data, content.size, err);
    return module->cubin != NULL;
}

/* Takes the image's cubin or PTX for the device, if it has any. */
static bool take_entry(struct simulated_module *module, const void *pointer, enum entry_kind kind,
                       struct error *err)
{
    struct image image;
    struct image_entry entry;

    if (!image_from_pointer(pointer, &image, err))
        return false;
    if (kind == ENTRY_PTX)
        module->oldest_ptx = MAX(module->oldest_ptx, arch_range(&image, ENTRY_PTX).oldest);
    if (!image_select(&image, kind, module->device, &entry))
        return true;
    if (kind == ENTRY_PTX && entry.arch.number >= module->ptx_arch.number)
        module->ptx_arch = entry.arch;

    struct unpacker unpacker = {0};
    struct bytes content;
    bool ok = image_unpack(&entry, &unpacker, &content, err) &&
              (kind == ENTRY_PTX ? add_ptx(module, (const char *)content.data, content.size, err)
                                 : take_cubin(module, content, err));
    unpacker_free(&unpacker);
    return ok;
}

/* The PTX that -lineinfo leaves inside a cubin has lost its line numbers, so it comes second. */
static bool take_embedded_ptx(struct simulated_module *module, struct error *err)
{
    module->ptx_arch = cubin_arch(module->cubin);
    for (size_t unit = 0; unit < cubin_ptx_count(module->cubin); unit++) {
        cubin_ptx(module->cubin, unit, &module->ptx);
        text_add(&module->ptx, "\n");
    }
    return !module->ptx.failed || error_no_memory(err);
}

static bool describe_from_cubin(struct simulated_kernel *kernel, size_t index, struct error *err)
{
    struct simulated_module *module = kernel->module;

    kernel->name = cubin_kernel_name(module->cubin, index);
    kernel->resources = cubin_kernel_resources(module->cubin, index);
    return cubin_kernel_parameters(module->cubin, index, &module->arena, &kernel->parameters,
                                   &kernel->parameter_count, err);
}

static bool describe_from_ptx(struct simulated_kernel *kernel, size_t index, struct error *err)
{
    struct simulated_module *module = kernel->module;
    const struct sim_kernel_info *info = sim_kernel_info(sim_module_kernel(module->code, index));

    kernel->name = info->name;
    kernel->resources = (struct kernel_resources){
        .stack_bytes = info->local_bytes,
        .shared_bytes = info->shared_bytes,
        .parameter_bytes = info->parameter_bytes,
        .max_block_threads = info->max_threads,
    };
    memcpy(kernel->resources.required_block, info->required_block, sizeof info->required_block);

    kernel->parameters =
        arena_new(&module->arena, struct kernel_parameter, info->parameter_count + 1);
    if (!kernel->parameters)
        return error_no_memory(err);
    kernel->parameter_count = info->parameter_count;
    for (size_t i = 0; i < info->parameter_count; i++)
        kernel->parameters[i] =
            (struct kernel_parameter){info->parameters[i].offset, info->parameters[i].bytes};
    return true;
}

static bool list_kernels(struct simulated_module *module, struct error *err)
{
    if (module->cubin)
        module->kernel_count = cubin_kernel_count(module->cubin);
    else if (simulated_module_parse(module, NULL) == CAUSE_NONE)
        module->kernel_count = sim_module_kernel_count(module->code);

    module->kernels = arena_new(&module->arena, struct simulated_kernel, module->kernel_count + 1);
    if (!module->kernels)
        return error_no_memory(err);
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct simulated_kernel *kernel = &module->kernels[i];

        kernel->module = module;
        if (!(module->cubin ? describe_from_cubin : describe_from_ptx)(kernel, i, err))
            return false;

        struct map_entry *entry = map_insert_string(&module->kernels_by_name, kernel->name);
        if (!entry)
            return error_no_memory(err);
        entry->pointer = kernel;
    }
    return true;
}

static struct simulated_module *finish(struct simulated_module *module, bool ok, struct error *err)
{
    if (ok && list_kernels(module, err))
        return module;
    simulated_module_close(module);
    return NULL;
}

static struct simulated_module *create(unsigned device, struct error *err)
{
    struct simulated_module *module = calloc(1, sizeof *module);

    if (module)
        module->device = device;
    else
        error_no_memory(err);
    return module;
}

struct simulated_module *simulated_module_open(const void *pointer, unsigned device,
                                               struct error *err)
{
    struct simulated_module *module = create(device, err);
    const void *own[2];

    if (!module)
        return NULL;

    bool ok = take_entry(module, pointer, ENTRY_CUBIN, err);
    for (const void *const *source = ptx_sources(pointer, own); ok && *source; source++)
        ok = take_entry(module, *source, ENTRY_PTX, err);
    if (ok && module->ptx.length == 0 && module->cubin)
        ok = take_embedded_ptx(module, err);
    return finish(module, ok, err);
}

struct simulated_module *simulated_module_copy(const struct simulated_module *module,
                                               struct error *err)
{
    struct simulated_module *copy = create(module->device, err);

    if (!copy)
        return NULL;
    copy->ptx_arch = module->ptx_arch;
    copy->oldest_ptx = module->oldest_ptx;
    text_append(&copy->ptx, text_string(&module->ptx), module->ptx.length);

    bool ok = (!copy->ptx.failed || error_no_memory(err)) &&
              (!module->cubin || take_cubin(copy, module->cubin_bytes, err));
    return finish(copy, ok, err);
}

void simulated_module_close(struct simulated_module *module)
{
    if (!module)
        return;
    sim_module_free(module->code);
    cubin_close(module->cubin);
    text_free(&module->ptx);
    map_free(&module->kernels_by_name);
    arena_free(&module->arena);
    free(module);
}

static enum cause parse(struct simulated_module *module, struct error *err)
{
    if (module->ptx.length == 0 && module->oldest_ptx > module->device) {
        error_format(err,
                     "its PTX is for compute_%u, which an sm_%u cannot run; add "
                     "-gencode arch=compute_%u,code=compute_%u, or simulate with --arch sm_%u",
                     module->oldest_ptx, module->device, module->device, module->device,
                     module->oldest_ptx);
        return CAUSE_PTX_TOO_NEW;
    }
    if (module->ptx.length == 0) {
        error_format(err,
                     "it has no PTX for an sm_%u; add -gencode arch=compute_%u,code=compute_%u",
                     module->device, module->device, module->device);
        return CAUSE_NO_PTX;
    }
    module->code = sim_module_load(module->ptx.data, module->ptx.length, err);
    return module->code ? CAUSE_NONE : CAUSE_UNREADABLE_PTX;
}

enum cause simulated_module_parse(struct simulated_module *module, struct error *err)
{
    if (!module->code && !module->failure) {
        struct error problem;

        module->failure = parse(module, &problem);
        if (module->failure)
            module->failure_message = arena_strdup(&module->arena, problem.message);
    }
    if (module->failure)
        error_format(err, "%s", module->failure_message ?: "out of memory");
    return module->failure;
}

/* The cubin counts accesses of 1, 2, 4, 8 and 16 bytes; banks tell only the last three apart. */
static void count_widths(const uint32_t counts[MEMORY_WIDTH_COUNT], uint32_t into[SIM_WIDTH_COUNT])
{
    into[SIM_WIDTH_32] = counts[0] + counts[1] + counts[2];
    into[SIM_WIDTH_64] = counts[3];
    into[SIM_WIDTH_128] = counts[4];
}

static struct sim_compiled compiled_facts(const struct simulated_kernel *kernel)
{
    struct cubin *cubin = kernel->module->cubin;
    size_t index = (size_t)(kernel - kernel->module->kernels);
    struct sim_compiled facts = {0};
    struct memory_instructions instructions;

    if (cubin_kernel_instructions(cubin, index, &instructions)) {
        facts.has_shared_instructions = true;
        count_widths(instructions.count[MEMORY_SHARED_LOAD], facts.shared_loads);
        count_widths(instructions.count[MEMORY_SHARED_STORE], facts.shared_stores);
    }

    struct arena scratch = {0};
    struct kernel_record record = {0};
    if (cubin_kernel_record(cubin, index, &scratch, &record, NULL)) {
        facts.has_resources = !kernel->resources.stack_is_partial || kernel->resources.stack_bytes;
        facts.stack_bytes = kernel->resources.stack_bytes;
        facts.spill_load_bytes = (uint32_t)record.figures.of[METRIC_SPILL_LOAD_BYTES].value;
        facts.spill_store_bytes = (uint32_t)record.figures.of[METRIC_SPILL_STORE_BYTES].value;
    }
    arena_free(&scratch);
    return facts;
}

enum cause simulated_kernel_prepare(struct simulated_kernel *kernel, struct error *err)
{
    struct simulated_module *module = kernel->module;

    if (kernel->code)
        return CAUSE_NONE;
    if (simulated_module_parse(module, err) != CAUSE_NONE)
        return module->failure;
    kernel->code = sim_module_find_kernel(module->code, kernel->name);
    if (!kernel->code) {
        error_format(err,
                     "it is not in its module's PTX; add -gencode arch=compute_%u,code=compute_%u",
                     module->device, module->device);
        return CAUSE_NO_PTX;
    }
    if (module->cubin)
        kernel->compiled = compiled_facts(kernel);
    return CAUSE_NONE;
}

struct simulated_kernel *simulated_module_find(const struct simulated_module *module,
                                               const char *name)
{
    struct map_entry *entry = map_find_string(&module->kernels_by_name, name);

    return entry ? entry->pointer : NULL;
}
