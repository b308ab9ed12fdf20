/*
 * Device code made ready for the simulator: the PTX that an architecture would run, beside the
 * facts of the cubin that it would load. One module serves one thread at a time.
 */
#pragma once

#include "analysis/binary/cubin.h"
#include "base/map.h"
#include "schemas/tables/cause.h"
#include "simulator/simulator.h"

struct simulated_kernel {
    struct simulated_module *module;
    const char *name; /* mangled */
    /* From the cubin; without one, the little that the PTX says, and no registers. */
    struct kernel_resources resources;
    struct kernel_parameter *parameters;
    size_t parameter_count;

    /* Set by simulated_kernel_prepare. */
    struct sim_kernel *code;
    struct sim_compiled compiled;
};

/* Read its members freely, and change none. */
struct simulated_module {
    unsigned device; /* 86 for sm_86 */
    struct bytes cubin_bytes;
    struct cubin *cubin; /* NULL where none suits the device */

    struct text ptx; /* that of each file that was linked, in turn; empty if none suits */
    struct arch ptx_arch;
    unsigned oldest_ptx;     /* of all in the image, suitable or not; 0 without any */
    struct sim_module *code; /* NULL until simulated_module_parse; its variables have no place */

    struct simulated_kernel *kernels; /* numbered as in the cubin, if there is one */
    size_t kernel_count;

    struct map kernels_by_name;
    struct arena arena;
    enum cause failure; /* of simulated_module_parse, which is not tried twice */
    const char *failure_message;
};

/*
 * `pointer` is what a program gives CUDA's loaders: a fatbin, its wrapper, a cubin or PTX. Copies
 * what it needs. NULL for a damaged image; one with nothing for this device has no kernels.
 */
struct simulated_module *simulated_module_open(const void *pointer, unsigned device,
                                               struct error *err);
/* The same code, to be given variables of its own. NULL on failure. */
struct simulated_module *simulated_module_copy(const struct simulated_module *module,
                                               struct error *err);
/* Accepts NULL. */
void simulated_module_close(struct simulated_module *module);

/* Both return CAUSE_NONE, or why the code cannot run, with the details and the way out in err. */
enum cause simulated_module_parse(struct simulated_module *module, struct error *err);
enum cause simulated_kernel_prepare(struct simulated_kernel *kernel, struct error *err);

/* By mangled name; NULL if absent. */
struct simulated_kernel *simulated_module_find(const struct simulated_module *module,
                                               const char *name);

/* The device on which an image shows the most: 86 for one built with -arch=sm_86; 0 if damaged. */
unsigned simulated_image_arch(const void *pointer);
