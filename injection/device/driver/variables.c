/*
 * A module's variables. Its machine code and its PTX share them by name, so that a kernel of one
 * form sees what a kernel of the other wrote.
 */
#include "injection/bridge/machine_code.h"
#include "injection/device/driver/code.h"

struct variable {
    CUdeviceptr address;
    size_t bytes;
};

static const struct variable *find_named(const struct module_variables *variables, const char *name)
{
    const struct map_entry *entry = map_find_string(&variables->by_name, name);

    return entry ? entry->pointer : NULL;
}

static bool add_named(struct module_variables *variables, const struct sim_variable *variable,
                      CUdeviceptr address)
{
    struct map_entry *entry = map_insert_string(&variables->by_name, variable->name);

    if (entry && !entry->pointer)
        entry->pointer = arena_copy(&variables->arena, &(struct variable){address, variable->bytes},
                                    sizeof(struct variable));
    return entry && entry->pointer;
}

/*
 * Sets `*fresh` unless another context's module has given it its first value. 0 when memory runs
 * out.
 */
static CUdeviceptr allocate(CUmodule module, const struct sim_variable *variable, bool *fresh)
{
    bool of_library = variable->managed && module->library;
    struct map_entry own = {0};
    struct map_entry *slot =
        of_library ? map_insert_string(&module->library->managed, variable->name) : &own;

    if (!slot || !array_reserve(&module->variables.allocations, 1))
        return 0;
    *fresh = !slot->pointer;
    if (*fresh)
        slot->pointer = allocation_create(variable->managed ? DRIVER_MANAGED : DRIVER_DEVICE,
                                          MAX(variable->bytes, 1), NULL);

    struct allocation *allocation = slot->pointer;
    if (!allocation)
        return 0;
    allocation->permanent = true;
    if (!of_library)
        (void)array_push(&module->variables.allocations, allocation);
    return allocation->address;
}

static bool place_for_machine_code(CUmodule module, uint64_t *addresses, bool *fresh)
{
    const struct sim_machine_code *code = module->code->machine_code;
    uint32_t bank = code->bank3;

    if (bank != SIM_NO_VARIABLE &&
        !(addresses[bank] = allocate(module, &code->variables[bank].info, &fresh[bank])))
        return false;
    for (size_t i = 0; i < code->variable_count; i++) {
        const struct sim_code_variable *variable = &code->variables[i];

        if (variable->info.constant && bank != SIM_NO_VARIABLE)
            addresses[i] = addresses[bank] + variable->bank3_offset;
        else
            addresses[i] = allocate(module, &variable->info, &fresh[i]);
        if (!addresses[i] || !add_named(&module->variables, &variable->info, addresses[i]))
            return false;
        sim_module_place_variable(module->code->sass_code, i, addresses[i]);
    }
    for (size_t i = 0; i < code->variable_count; i++)
        if (fresh[i])
            machine_code_initial_value(code, i, addresses, (void *)addresses[i]);
    return true;
}

static bool place_for_ptx(CUmodule module, uint64_t *addresses, bool *fresh)
{
    struct sim_module *code = module->code->ptx_code;

    for (size_t i = 0; i < sim_module_variable_count(code); i++) {
        const struct sim_variable *variable = sim_module_variable(code, i);
        /* The compiler numbers its literals afresh for each file and architecture. */
        const struct variable *twin =
            module->code->sass_code && !machine_code_is_literal(variable->name)
                ? find_named(&module->variables, variable->name)
                : NULL;

        if (twin && (variable->external || twin->bytes == variable->bytes))
            addresses[i] = twin->address;
        else if (variable->external)
            continue;
        else
            addresses[i] = allocate(module, variable, &fresh[i]);
        if (!addresses[i] || !add_named(&module->variables, variable, addresses[i]))
            return false;
        sim_module_place_variable(code, i, addresses[i]);
    }
    for (size_t i = 0; i < sim_module_variable_count(code); i++)
        if (fresh[i])
            sim_module_initial_value(code, i, (void *)addresses[i]);
    return true;
}

static bool place_once(CUmodule module, const struct sim_module *form, bool *placed,
                       bool (*place)(CUmodule module, uint64_t *addresses, bool *fresh))
{
    if (!form || *placed)
        return true;

    size_t count = sim_module_variable_count(form);
    uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    bool *fresh = calloc(count + 1, sizeof *fresh);

    *placed = addresses && fresh && place(module, addresses, fresh);
    free(addresses);
    free(fresh);
    return *placed;
}

CUresult variables_place(CUmodule module)
{
    struct module_variables *variables = &module->variables;

    variables->failed =
        variables->failed ||
        !place_once(module, module->code->sass_code, &variables->placed_for_machine_code,
                    place_for_machine_code) ||
        !place_once(module, module->code->ptx_code, &variables->placed_for_ptx, place_for_ptx);
    return variables->failed ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult variables_find(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    struct error err;

    if (!name || (!address && !bytes))
        return CUDA_ERROR_INVALID_VALUE;

    enum cause cause = simulated_module_load(module->code, &err);
    if (cause != CAUSE_NONE)
        return driver_trouble(code_error(cause), cause, "The module of %s cannot be used: %s.",
                              name, err.message);

    CUresult result = variables_place(module);
    const struct variable *variable = find_named(&module->variables, name);
    if (result != CUDA_SUCCESS || !variable)
        return result ?: CUDA_ERROR_NOT_FOUND;
    return PUT_IF_ASKED(address, variable->address) ?: PUT_IF_ASKED(bytes, variable->bytes);
}

void variables_release(struct module_variables *variables)
{
    array_each (allocation, &variables->allocations)
        object_destroy(*allocation);
    array_free(&variables->allocations);
    map_free(&variables->by_name);
    arena_free(&variables->arena);
}
