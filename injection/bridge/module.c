#include "injection/bridge/module.h"

#include "analysis/binary/cubin_contents.h"
#include "injection/bridge/machine_code.h"

/* ---- Opening ---- */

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
    const struct sim_kernel_info *info =
        sim_kernel_info(sim_module_kernel(module->ptx_code, index));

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
    else if (simulated_module_load(module, NULL) == CAUSE_NONE)
        module->kernel_count = sim_module_kernel_count(module->ptx_code);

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

static bool open_cubin(struct simulated_module *module, struct error *err)
{
    const struct text *own = &module->source.cubin;

    if (own->length)
        module->cubin_bytes = (struct bytes){(const uint8_t *)own->data, own->length};
    if (!module->cubin_bytes.size)
        return true;
    module->cubin = cubin_open(module->cubin_bytes.data, module->cubin_bytes.size, err);
    return module->cubin != NULL;
}

static struct simulated_module *finish(struct simulated_module *module, bool ok, struct error *err)
{
    if (ok && open_cubin(module, err) && list_kernels(module, err))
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

static void note_no_machine_code(struct simulated_module *module, const char *reason)
{
    module->why_no_machine_code = arena_strdup(&module->arena, reason);
}

/* Where this fails, the PTX runs as it is written. */
static void compile(struct simulated_module *module, struct compiler_options options)
{
    struct selection *source = &module->source;
    size_t count = source->ptx_ends.count;
    struct compiler_input *inputs = arena_new(&module->arena, struct compiler_input, count);
    struct error why;

    for (size_t i = 0, start = 0; inputs && i < count; start = source->ptx_ends.items[i++])
        inputs[i] = (struct compiler_input){
            INPUT_PTX,
            {(const uint8_t *)source->ptx.data + start, source->ptx_ends.items[i] - start}};
    if (inputs && !compiler_build(inputs, count, module->device, options, &source->cubin, &why)) {
        text_clear(&source->cubin);
        note_no_machine_code(module, why.message);
    }
}

struct simulated_module *simulated_module_open(const void *pointer, unsigned device,
                                               const struct compiler_options *options,
                                               struct error *err)
{
    struct simulated_module *module = create(device, err);

    if (!module)
        return NULL;

    bool ok = selection_take(&module->source, pointer, device, err);

    if (ok && options && module->source.ptx.length && !module->source.cubin.length)
        compile(module, *options);
    return finish(module, ok, err);
}

struct simulated_module *simulated_module_of_cubin(struct bytes cubin, unsigned device,
                                                   struct error *err)
{
    struct simulated_module *module = create(device, err);

    if (!module)
        return NULL;
    module->cubin_bytes = cubin;
    return finish(module, true, err);
}

struct simulated_module *simulated_module_copy(const struct simulated_module *module,
                                               struct error *err)
{
    struct simulated_module *copy = create(module->device, err);

    if (!copy)
        return NULL;
    copy->cubin_bytes = module->cubin_bytes;
    note_no_machine_code(copy, module->why_no_machine_code);
    return finish(copy, selection_copy_ptx(&copy->source, &module->source, err), err);
}

static void drop_machine_code(struct simulated_module *module)
{
    sim_module_free(module->sass_code);
    machine_code_close(module->machine_code);
    module->sass_code = NULL;
    module->machine_code = NULL;
}

void simulated_module_close(struct simulated_module *module)
{
    if (!module)
        return;
    drop_machine_code(module);
    sim_module_free(module->ptx_code);
    cubin_close(module->cubin);
    selection_free(&module->source);
    map_free(&module->kernels_by_name);
    arena_free(&module->arena);
    free(module);
}

struct simulated_kernel *simulated_module_find(const struct simulated_module *module,
                                               const char *name)
{
    struct map_entry *entry = map_find_string(&module->kernels_by_name, name);

    return entry ? entry->pointer : NULL;
}

/* ---- Loading either form ---- */

/* The PTX that -lineinfo leaves inside a cubin has lost its line numbers, so it comes second. */
static void take_embedded_ptx(struct simulated_module *module)
{
    for (size_t unit = 0; unit < cubin_ptx_count(module->cubin); unit++) {
        cubin_ptx(module->cubin, unit, &module->source.ptx);
        text_add(&module->source.ptx, "\n");
    }
}

static enum cause parse_ptx(struct simulated_module *module, struct error *err)
{
    const struct text *ptx = &module->source.ptx;
    unsigned device = module->device, oldest = module->source.oldest_ptx;

    if (ptx->length == 0 && module->cubin)
        take_embedded_ptx(module);
    if (ptx->length == 0 && oldest > device) {
        error_format(err,
                     "its PTX is for compute_%u, which an sm_%u cannot run; add "
                     "-gencode arch=compute_%u,code=compute_%u, or simulate with --arch sm_%u",
                     oldest, device, device, device, oldest);
        return CAUSE_PTX_TOO_NEW;
    }
    if (ptx->length == 0) {
        error_format(err,
                     "it has no code that runs on a simulated sm_%u; add "
                     "-gencode arch=compute_%u,code=compute_%u",
                     device, device, device);
        return CAUSE_NO_PTX;
    }
    if (ptx->failed)
        error_no_memory(err);
    else
        module->ptx_code = sim_module_load(ptx->data, ptx->length, err);
    return module->ptx_code ? CAUSE_NONE : CAUSE_UNREADABLE_PTX;
}

static enum cause load_ptx(struct simulated_module *module, struct error *err)
{
    if (!module->ptx_code && !module->ptx_failure) {
        struct error problem;

        module->ptx_failure = parse_ptx(module, &problem);
        if (module->ptx_failure)
            module->ptx_failure_message = arena_strdup(&module->arena, problem.message);
    }
    if (module->ptx_failure)
        error_format(err, "%s", module->ptx_failure_message ?: "out of memory");
    return module->ptx_failure;
}

static bool every_kernel_can_run(struct simulated_module *module, struct error *why)
{
    for (size_t i = 0; i < module->kernel_count; i++)
        if (!sim_kernel_can_run(sim_module_kernel(module->sass_code, i), false, why))
            return false;
    return true;
}

/*
 * The two forms give a function different addresses. Where one kernel can hand a function pointer
 * to another, they must therefore all run in one form.
 */
static bool must_all_run_as_ptx(struct simulated_module *module, struct error *why)
{
    return cubin_has_function_pointers(module->cubin) && load_ptx(module, NULL) == CAUSE_NONE &&
           !every_kernel_can_run(module, why);
}

static void give_up_machine_code(struct simulated_module *module, const char *reason)
{
    drop_machine_code(module);
    note_no_machine_code(module, reason);
}

static void load_machine_code(struct simulated_module *module)
{
    struct error why;

    if (!module->cubin || module->sass_code || module->why_no_machine_code)
        return;
    module->machine_code =
        machine_code_open(module->cubin_bytes.data, module->cubin_bytes.size, &why);
    if (module->machine_code) {
        machine_code_consult_ptx(module->machine_code, module->source.ptx.data,
                                 module->source.ptx.length);
        module->sass_code = sim_module_load_machine_code(module->machine_code, &why);
    }
    if (!module->sass_code)
        give_up_machine_code(module, why.message);
}

enum cause simulated_module_load(struct simulated_module *module, struct error *err)
{
    struct error why;

    if (module->sass_code)
        return CAUSE_NONE;
    load_machine_code(module);
    if (module->sass_code && must_all_run_as_ptx(module, &why))
        give_up_machine_code(module, why.message);
    return module->sass_code ? CAUSE_NONE : load_ptx(module, err);
}

/* ---- Choosing a kernel's form ---- */

/* PTX for another target may take other arguments than the cubin, by which the program goes. */
static bool takes_same_arguments(const struct simulated_kernel *kernel, struct sim_kernel *code)
{
    const struct sim_kernel_info *info = sim_kernel_info(code);

    if (info->parameter_count != kernel->parameter_count)
        return false;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (info->parameters[i].bytes != kernel->parameters[i].size)
            return false;
    return true;
}

enum cause simulated_kernel_use_ptx(struct simulated_kernel *kernel, struct error *err)
{
    struct simulated_module *module = kernel->module;

    if (load_ptx(module, err) != CAUSE_NONE)
        return module->ptx_failure;

    struct sim_kernel *code = sim_module_find_kernel(module->ptx_code, kernel->name);

    if (!code || !takes_same_arguments(kernel, code)) {
        error_format(err,
                     "its module's PTX lacks it, or gives it other parameters; add "
                     "-gencode arch=compute_%u,code=compute_%u",
                     module->device, module->device);
        return CAUSE_NO_PTX;
    }
    kernel->code = code;
    kernel->executed = EXECUTED_PTX;
    return CAUSE_NONE;
}

bool simulated_kernel_use_machine_code(struct simulated_kernel *kernel, bool addresses_only)
{
    struct simulated_module *module = kernel->module;
    struct error why;

    load_machine_code(module);
    if (!module->sass_code) {
        kernel->obstacle = module->why_no_machine_code;
        return false;
    }
    kernel->code = sim_module_kernel(module->sass_code, kernel - module->kernels);
    kernel->executed = EXECUTED_MACHINE_CODE;
    if (!kernel->obstacle && !sim_kernel_can_run(kernel->code, addresses_only, &why))
        kernel->obstacle = arena_strdup(&module->arena, why.message);
    return true;
}

enum cause simulated_kernel_prepare(struct simulated_kernel *kernel, struct error *err)
{
    if (kernel->code)
        return CAUSE_NONE;

    enum cause cause = simulated_module_load(kernel->module, err);

    if (!simulated_kernel_use_machine_code(kernel, false))
        return cause ?: simulated_kernel_use_ptx(kernel, err);
    /* Unless its PTX is free of obstacles, machine code runs: the launch may never reach one. */
    if (kernel->obstacle && simulated_kernel_use_ptx(kernel, NULL) == CAUSE_NONE &&
        !sim_kernel_can_run(kernel->code, false, NULL))
        simulated_kernel_use_machine_code(kernel, false);
    return CAUSE_NONE;
}
