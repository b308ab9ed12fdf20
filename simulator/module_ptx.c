/* Modules that are made from PTX. */
#include "simulator/module.h"
#include "simulator/ptx/layout.h"
#include "simulator/ptx/lower/lower.h"

/* A module's variables are its PTX's, but for the shared ones. */
struct ptx_code {
    struct ptx_module *ptx;
    uint32_t *variable_numbers;            /* by ptx_variable.index */
    const struct ptx_variable **variables; /* by number */
};

static void describe(struct sim_kernel *kernel)
{
    const struct ptx_code *code = kernel->module->code;
    struct kernel_layout layout;

    if (layout_kernel(code->ptx, code->ptx->functions[kernel->number], &layout, NULL))
        kernel->info.shared_bytes = layout.static_shared_bytes;
    layout_free(&layout);
}

static bool lower(const struct sim_kernel *kernel, struct ir_kernel *lowered, struct error *err)
{
    const struct ptx_code *code = kernel->module->code;

    if (lowered->in_clusters)
        return error_set(err, "the simulator runs clusters of blocks only from machine code");
    return ptx_lower(code->ptx, code->ptx->functions[kernel->number], code->variable_numbers,
                     lowered, err);
}

static void free_code(struct sim_module *module)
{
    const struct ptx_code *code = module->code;

    if (code)
        ptx_free(code->ptx);
}

static bool add_kernel(struct sim_module *module, const struct ptx_function *function)
{
    struct sim_parameter *parameters =
        arena_new(&module->arena, struct sim_parameter, function->parameter_count);
    const uint32_t *most = function->max_threads;
    struct sim_kernel kernel = {module, function->index,
                                .info = {
                                    .name = function->name,
                                    .parameters = parameters,
                                    .parameter_count = function->parameter_count,
                                    .parameter_bytes = function->parameter_bytes,
                                    .local_bytes = function->local_bytes,
                                    .max_threads = most[0] * most[1] * most[2],
                                }};

    for (uint32_t i = 0; parameters && i < function->parameter_count; i++)
        parameters[i] = (struct sim_parameter){function->parameters[i]->offset,
                                               function->parameters[i]->size_bytes};
    memcpy(kernel.info.required_block, function->required_threads,
           sizeof kernel.info.required_block);
    memcpy(kernel.cluster, function->required_cluster, sizeof kernel.cluster);
    return parameters && array_push(&module->kernels, kernel);
}

static bool list_functions(struct sim_module *module, const struct ptx_module *ptx)
{
    for (uint32_t i = 0; i < ptx->function_count; i++) {
        const struct ptx_function *function = ptx->functions[i];
        bool is_kernel = function->is_kernel && function->is_defined;

        if (!array_push(&module->symbols, (struct ir_symbol){function->name, !function->is_defined,
                                                             is_kernel, function->parameter_bytes}))
            return false;
        if (is_kernel && !add_kernel(module, function))
            return false;
    }
    return true;
}

static bool list_variables(struct sim_module *module, struct ptx_code *code)
{
    const struct ptx_module *ptx = code->ptx;

    code->variable_numbers = arena_new(&module->arena, uint32_t, ptx->variable_count);
    code->variables = arena_new(&module->arena, const struct ptx_variable *, ptx->variable_count);
    if (module->arena.failed)
        return false;
    for (uint32_t i = 0; i < ptx->variable_count; i++) {
        const struct ptx_variable *variable = ptx->variables[i];

        code->variable_numbers[i] = IR_NONE;
        if (variable->space == IR_SHARED)
            continue;
        code->variable_numbers[i] = module->variables.count;
        code->variables[module->variables.count] = variable;
        if (!array_push(&module->variables,
                        (struct sim_variable){variable->name, variable->size_bytes,
                                              variable->alignment, variable->space == IR_CONST,
                                              variable->is_managed, variable->is_extern}))
            return false;
    }
    return true;
}

struct sim_module *sim_module_load(const char *text, size_t length, struct error *err)
{
    static const struct front_end front_end = {describe, lower, free_code};
    struct ptx_module *ptx = ptx_parse(text, length, err);

    if (!ptx)
        return NULL;

    struct sim_module *module = module_create(&front_end, ptx->target);
    struct ptx_code *code = module ? arena_new(&module->arena, struct ptx_code, 1) : NULL;

    if (!code) {
        ptx_free(ptx);
        return module_finish(module, false, err);
    }
    code->ptx = ptx;
    module->code = code;
    return module_finish(module, list_functions(module, ptx) && list_variables(module, code), err);
}

static uint64_t relocated_address(const struct sim_module *module,
                                  const struct ptx_relocation *relocation)
{
    const struct ptx_code *code = module->code;

    if (relocation->function)
        return function_address(relocation->function->index);

    uint32_t number = code->variable_numbers[relocation->variable->index];

    return number == IR_NONE ? 0 : module->variable_addresses[number];
}

void sim_module_initial_value(const struct sim_module *module, size_t index, void *into)
{
    const struct ptx_code *code = module->code;
    const struct ptx_variable *variable = code->variables[index];
    uint8_t *bytes = into;

    if (variable->initial_bytes)
        memcpy(bytes, variable->initial, variable->initial_bytes);
    if (variable->size_bytes > variable->initial_bytes)
        memset(bytes + variable->initial_bytes, 0, variable->size_bytes - variable->initial_bytes);
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        const struct ptx_relocation *relocation = &variable->relocations[i];
        uint64_t address =
            (relocated_address(module, relocation) + relocation->addend) >> relocation->shift;

        memcpy(bytes + relocation->offset, &address, relocation->size);
    }
}

static int compare_with_line(const void *line, const void *instruction)
{
    return COMPARE(*(const uint32_t *)line,
                   ((const struct ptx_instruction *)instruction)->ptx_line);
}

const struct sim_location *sim_module_locate(struct sim_module *module, uint32_t ptx_line)
{
    const struct ptx_module *ptx = ((const struct ptx_code *)module->code)->ptx;

    for (uint32_t i = 0; i < ptx->function_count; i++) {
        const struct ptx_function *function = ptx->functions[i];
        const struct ptx_instruction *first = function->instructions;
        uint32_t count = function->instruction_count;

        if (count == 0 || ptx_line < first->ptx_line || ptx_line > first[count - 1].ptx_line)
            continue;

        const struct ptx_instruction *found =
            bsearch(&ptx_line, first, count, sizeof *first, compare_with_line);

        return found ? ptx_copy_locations(ptx, found->location, &module->arena) : NULL;
    }
    return NULL;
}
