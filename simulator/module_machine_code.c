/* Modules that are made from machine code. */
#include "simulator/machine_code.h"
#include "simulator/module.h"
#include "simulator/sass/lower.h"

static bool lower(const struct sim_kernel *kernel, struct ir_kernel *lowered, struct error *err)
{
    const struct sim_machine_code *code = kernel->module->code;

    return sass_lower(code, &code->kernels[kernel->number], lowered, err);
}

static bool list_contents(struct sim_module *module, const struct sim_machine_code *code)
{
    bool fits = true;

    for (size_t i = 0; fits && i < code->kernel_count; i++) {
        const struct sim_code_kernel *kernel = &code->kernels[i];
        const uint32_t *cluster = kernel->cluster;

        fits = array_push(
            &module->kernels,
            (struct sim_kernel){module, i, kernel->info, {cluster[0], cluster[1], cluster[2]}});
    }
    for (size_t i = 0; fits && i < code->external_count; i++)
        fits = array_push(&module->symbols,
                          (struct ir_symbol){code->externals[i], .is_external = true});
    for (size_t i = 0; fits && i < code->variable_count; i++)
        fits = array_push(&module->variables, code->variables[i].info);
    return fits;
}

struct sim_module *sim_module_load_machine_code(const struct sim_machine_code *code,
                                                struct error *err)
{
    static const struct front_end front_end = {.lower = lower};
    struct sim_module *module = module_create(&front_end, code->arch);

    if (module)
        module->code = code;
    return module_finish(module, module && list_contents(module, code), err);
}
