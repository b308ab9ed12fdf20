/*
 * Device code made ready for the simulator. It has two forms: the cubin that the device would load,
 * and PTX for the kernels whose machine code cannot run. One module serves one thread at a time.
 */
#pragma once

#include "analysis/binary/cubin.h"
#include "base/map.h"
#include "injection/bridge/compiler.h"
#include "injection/bridge/selection.h"
#include "simulator/machine_code.h"

struct simulated_kernel {
    struct simulated_module *module;
    const char *name; /* mangled */
    /* From the cubin; without one, the little that the PTX says, and no registers. */
    struct kernel_resources resources;
    struct kernel_parameter *parameters;
    size_t parameter_count;

    /* Set once a form has been chosen. */
    struct sim_kernel *code;
    enum executed executed;
    const char *obstacle; /* to running all of its machine code; may be NULL */
};

/* Read its members freely, and change none. */
struct simulated_module {
    unsigned device; /* 86 for sm_86 */
    struct selection source;
    struct bytes cubin_bytes;
    struct cubin *cubin; /* NULL where none suits the device, and none could be compiled */

    struct simulated_kernel *kernels; /* numbered as in the cubin, if there is one */
    size_t kernel_count;
    struct map kernels_by_name;

    /* Each form is loaded when first needed, and only once. Its variables have no place yet. */
    struct sim_machine_code *machine_code;
    struct sim_module *sass_code, *ptx_code;
    const char *why_no_machine_code;
    enum cause ptx_failure;
    const char *ptx_failure_message;

    struct arena arena;
};

/*
 * `pointer` is what a program gives CUDA's loaders: a fatbin, its wrapper, a cubin or PTX. Copies
 * what it needs. With `options`, PTX is compiled where no cubin suits. NULL for a damaged image;
 * one with nothing for this device has no kernels.
 */
struct simulated_module *simulated_module_open(const void *pointer, unsigned device,
                                               const struct compiler_options *options,
                                               struct error *err);
/* Borrows the bytes. NULL on failure. */
struct simulated_module *simulated_module_of_cubin(struct bytes cubin, unsigned device,
                                                   struct error *err);
/* The same code, to have variables of its own. Borrows the module's cubin. NULL on failure. */
struct simulated_module *simulated_module_copy(const struct simulated_module *module,
                                               struct error *err);
/* Accepts NULL. */
void simulated_module_close(struct simulated_module *module);

/* The module of the form that was chosen for the kernel. */
static inline struct sim_module *simulated_kernel_form(const struct simulated_kernel *kernel)
{
    return kernel->executed == EXECUTED_PTX ? kernel->module->ptx_code : kernel->module->sass_code;
}

/* By mangled name; NULL if absent. */
struct simulated_kernel *simulated_module_find(const struct simulated_module *module,
                                               const char *name);

/* A cause says why the code cannot run, with the details and the way out in err. */

/* Loads the machine code, or failing that the PTX. */
enum cause simulated_module_load(struct simulated_module *module, struct error *err);
/* Chooses the form that the kernel's launches will run, and loads it. */
enum cause simulated_kernel_prepare(struct simulated_kernel *kernel, struct error *err);

/* For a caller that does the choosing. On failure the kernel keeps the form that it had. */
bool simulated_kernel_use_machine_code(struct simulated_kernel *kernel, bool addresses_only);
enum cause simulated_kernel_use_ptx(struct simulated_kernel *kernel, struct error *err);
