#include "simulator/module.h"

#include "simulator/assemble.h"

struct sim_module *module_create(const struct front_end *front_end, unsigned target)
{
    struct sim_module *module = calloc(1, sizeof *module);

    if (module) {
        module->front_end = front_end;
        module->target = target;
        pthread_mutex_init(&module->lock, NULL);
    }
    return module;
}

static bool index_module(struct sim_module *module)
{
    module->variable_addresses = arena_new(&module->arena, uint64_t, module->variables.count);
    if (module->arena.failed)
        return false;
    for (size_t i = 0; i < module->variables.count; i++)
        module->variable_addresses[i] = UNPLACED_WINDOWS + i * WINDOW_BYTES;
    array_each (kernel, &module->kernels) {
        struct map_entry *entry = map_insert_string(&module->kernels_by_name, kernel->info.name);

        if (!entry)
            return false;
        entry->pointer = kernel;
    }
    return true;
}

struct sim_module *module_finish(struct sim_module *module, bool is_filled, struct error *err)
{
    if (is_filled && index_module(module))
        return module;
    sim_module_free(module);
    error_format(err, "out of memory");
    return NULL;
}

void sim_module_free(struct sim_module *module)
{
    if (!module)
        return;
    array_each (kernel, &module->kernels)
        for (unsigned vectors = 0; vectors < SIM_VECTORS_COUNT; vectors++)
            for (unsigned goal = 0; goal < 2; goal++) {
                executable_free(kernel->executables[vectors][goal][false]);
                executable_free(kernel->executables[vectors][goal][true]);
            }
    if (module->front_end->free)
        module->front_end->free(module);
    array_free(&module->kernels);
    map_free(&module->kernels_by_name);
    array_free(&module->symbols);
    array_free(&module->variables);
    arena_free(&module->arena);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

unsigned sim_module_target(const struct sim_module *module)
{
    return module->target;
}

/* ---- Kernels ---- */

size_t sim_module_kernel_count(const struct sim_module *module)
{
    return module->kernels.count;
}

static struct sim_kernel *described(struct sim_kernel *kernel)
{
    struct sim_module *module = kernel->module;

    pthread_mutex_lock(&module->lock);
    if (!kernel->is_described && module->front_end->describe)
        module->front_end->describe(kernel);
    kernel->is_described = true;
    pthread_mutex_unlock(&module->lock);
    return kernel;
}

struct sim_kernel *sim_module_kernel(struct sim_module *module, size_t index)
{
    return described(&module->kernels.items[index]);
}

struct sim_kernel *sim_module_find_kernel(struct sim_module *module, const char *name)
{
    const struct map_entry *entry = map_find_string(&module->kernels_by_name, name);

    return entry ? described(entry->pointer) : NULL;
}

const struct sim_kernel_info *sim_kernel_info(const struct sim_kernel *kernel)
{
    return &kernel->info;
}

static struct executable *prepare(const struct sim_kernel *kernel, enum sim_vectors vectors,
                                  bool addresses_only, bool in_clusters, struct error *err)
{
    const struct sim_module *module = kernel->module;
    struct executable *executable = malloc(sizeof *executable);

    if (!executable) {
        error_format(err, "out of memory");
        return NULL;
    }
    *executable = (struct executable){
        .ir = {.symbols = module->symbols.items,
               .symbol_count = module->symbols.count,
               .in_clusters = in_clusters},
        .name = kernel->info.name,
        .parameter_bytes = kernel->info.parameter_bytes,
        .addresses_only = addresses_only,
    };
    if (module->front_end->lower(kernel, &executable->ir, err) &&
        executable_assemble(executable, vectors, err))
        return executable;
    executable_free(executable);
    return NULL;
}

const struct executable *kernel_executable(struct sim_kernel *kernel, enum sim_vectors vectors,
                                           bool addresses_only, bool in_clusters, struct error *err)
{
    struct executable **kept = &kernel->executables[vectors][addresses_only][in_clusters];

    pthread_mutex_lock(&kernel->module->lock);
    if (!*kept)
        *kept = prepare(kernel, vectors, addresses_only, in_clusters, err);

    const struct executable *executable = *kept;

    pthread_mutex_unlock(&kernel->module->lock);
    return executable;
}

static bool fixes_clusters(const struct sim_kernel *kernel)
{
    return kernel->cluster[0] > 1 || kernel->cluster[1] > 1 || kernel->cluster[2] > 1;
}

bool sim_kernel_can_run(struct sim_kernel *kernel, bool addresses_only, struct error *why)
{
    const struct executable *executable =
        kernel_executable(kernel, SIM_VECTORS_BEST, addresses_only, fixes_clusters(kernel), why);

    if (executable && executable->unsupported)
        return error_set(why, "the simulator does not support %.200s", executable->unsupported);
    return executable;
}

bool sim_kernel_needs(struct sim_kernel *kernel, struct sim_needs *needs, struct error *err)
{
    const struct executable *executable =
        kernel_executable(kernel, SIM_VECTORS_BEST, true, fixes_clusters(kernel), err);

    if (executable) {
        const struct ir_needs *found = &executable->ir.needs;

        *needs = (struct sim_needs){found->parameter_mask, found->compared_with,
                                    found->reads_device, found->polls};
    }
    return executable;
}

/* ---- Variables ---- */

size_t sim_module_variable_count(const struct sim_module *module)
{
    return module->variables.count;
}

const struct sim_variable *sim_module_variable(const struct sim_module *module, size_t index)
{
    return &module->variables.items[index];
}

void sim_module_place_variable(struct sim_module *module, size_t index, uint64_t address)
{
    module->variable_addresses[index] = address;
}
