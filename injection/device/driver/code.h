/*
 * Device code: modules and their functions in a context, libraries and their kernels outside any.
 */
#pragma once

#include "analysis/binary/occupancy.h"
#include "injection/device/driver/memory.h"

/* What a program has set for a function, or for a kernel and so for all of its functions. */
struct function_settings {
    bool has_shared_limit;
    int dynamic_shared_limit, carveout_percent;
    unsigned cluster[3]; /* zeros unless the program has fixed it */
    bool allows_large_clusters;
};

struct CUfunc_st {
    struct object object;
    CUmodule module;
    struct simulated_kernel *kernel;
    struct function_settings settings;
};

/* Zeroed, none has a place yet. */
struct module_variables {
    ARRAY(struct allocation *) allocations; /* all but those that its library owns */
    struct map by_name;
    struct arena arena;
    bool placed_for_machine_code, placed_for_ptx, failed;
};

struct CUmod_st {
    struct object object;
    CUlibrary library; /* NULL if the program loaded it */
    struct simulated_module *code;
    CUfunction *functions; /* for each kernel; NULL until asked for */
    struct module_variables variables;
};

struct CUkern_st {
    struct object object;
    CUlibrary library;
    size_t index;
    struct function_settings settings;
};

struct CUlib_st {
    struct object object;
    struct simulated_module *code; /* copied into each context, and never run itself */
    CUkernel *kernels;             /* NULL until asked for */
    ARRAY(CUmodule) modules;
    struct map managed; /* __managed__ variables, which all contexts share, by name */
};

extern struct object_kind function_kind, kernel_kind;

/* The options of the driver's compiler, as a call passes them. Zeroed, there are none. */
struct jit_options {
    unsigned count;
    const CUjit_option *names;
    void **values;
};

/* Adds those that change the code to `into`. The logs that they ask for stay empty. */
CUresult code_read_options(struct jit_options options, struct compiler_options *into);
/* Opens an image, or the one in a file, and reports why not. */
CUresult code_open(struct simulated_module **code, const void *image, struct jit_options options);
CUresult code_open_file(struct simulated_module **code, const char *path,
                        struct jit_options options);

/* Loads code into the current context. Takes it over, even on failure. */
CUresult module_load(CUmodule *handle, struct simulated_module *code, CUlibrary library);
CUresult module_function(CUfunction *handle, CUmodule module, size_t index);

/* Gives memory and a first value to the variables of each form of the code that has been loaded. */
CUresult variables_place(CUmodule module);
CUresult variables_find(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name);
void variables_release(struct module_variables *variables);

/* Replaces a handle, which may be a CUkernel, by the function in the current context. */
CUresult function_resolve(CUfunction *function);
/* Of a function or a CUkernel; NULL for a bad handle. */
const char *function_name(CUfunction handle);
unsigned function_thread_limit(const struct simulated_kernel *kernel);
unsigned function_dynamic_shared_limit(CUfunction function);
struct occupancy function_occupancy(CUfunction function, unsigned threads,
                                    size_t dynamic_shared_bytes);

/* The error for a cause that simulated_module_load or simulated_kernel_prepare gave. */
static inline CUresult code_error(enum cause cause)
{
    return cause == CAUSE_UNREADABLE_PTX ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU;
}
unsigned function_attribute(CUfunction function, CUfunction_attribute attribute);

/* ---- Clusters ---- */

/* The size that the launch asks for, or else that its function requires. Zeros for neither. */
void cluster_of_launch(unsigned size[3], CUfunction function, const CUlaunchConfig *config);
/* If not, `why` gets a clause with the limit that it breaks. */
bool cluster_fits(CUfunction function, const unsigned size[3], const unsigned grid[3],
                  struct error *why);
