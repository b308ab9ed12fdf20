/* Libraries: code that becomes a module of each context that uses it. */
#include "injection/device/driver/code.h"

struct object_kind kernel_kind;

static void release_library(void *object)
{
    CUlibrary library = object;

    while (library->modules.count)
        object_destroy(library->modules.items[0]); /* which takes it off the list */
    array_free(&library->modules);
    map_each (variable, &library->managed)
        object_destroy(variable->pointer);
    map_free(&library->managed);
    for (size_t i = 0; i < library->code->kernel_count; i++)
        object_destroy(library->kernels[i]);
    free(library->kernels);
    simulated_module_close(library->code);
}

static struct object_kind library_kind = {release_library};

static CUresult load(CUlibrary *handle, const void *image, const char *path, struct jit_options jit)
{
    struct simulated_module *code = NULL;
    CUresult result = REQUIRE(handle)
                          ?: path ? code_open_file(&code, path, jit)
                                  : code_open(&code, image, jit);

    if (result != CUDA_SUCCESS)
        return result;

    CUkernel *kernels = calloc(code->kernel_count + 1, sizeof *kernels);
    CUlibrary library = kernels ? object_create(&library_kind, sizeof *library, NULL) : NULL;
    if (!library) {
        free(kernels);
        simulated_module_close(code);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    library->code = code;
    library->kernels = kernels;
    return PUT(handle, library);
}

static CUresult get_module(CUmodule *handle, CUlibrary library)
{
    CUresult result = REQUIRE(handle) ?: context_check();

    if (result != CUDA_SUCCESS)
        return result;
    array_each (module, &library->modules)
        if ((*module)->object.context == context_current())
            return PUT(handle, *module);

    struct simulated_module *code =
        array_reserve(&library->modules, 1) ? simulated_module_copy(library->code, NULL) : NULL;
    result = code ? module_load(handle, code, library) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        library->modules.items[library->modules.count++] = *handle;
    return result;
}

CUresult function_resolve(CUfunction *function)
{
    CUkernel kernel = object_find(&kernel_kind, *function);
    CUmodule module = NULL;

    if (!kernel)
        return CHECK_HANDLE(&function_kind, *function);
    return get_module(&module, kernel->library) ?: module_function(function, module, kernel->index);
}

static CUresult get_kernel(CUkernel *handle, CUlibrary library, size_t index)
{
    CUkernel kernel = library->kernels[index];

    if (!kernel) {
        kernel = library->kernels[index] = object_create(&kernel_kind, sizeof *kernel, NULL);
        if (!kernel)
            return CUDA_ERROR_OUT_OF_MEMORY;
        kernel->library = library;
        kernel->index = index;
        kernel->settings.carveout_percent = -1;
    }
    return PUT(handle, kernel);
}

static CUresult find_kernel(CUkernel *handle, CUlibrary library, const char *name)
{
    struct simulated_kernel *kernel = simulated_module_find(library->code, name);

    return kernel ? get_kernel(handle, library, (size_t)(kernel - library->code->kernels))
                  : CUDA_ERROR_NOT_FOUND;
}

static CUresult list_kernels(CUkernel *kernels, unsigned room, CUlibrary library)
{
    CUresult result = REQUIRE(kernels);

    for (size_t i = 0; i < MIN(room, library->code->kernel_count) && result == CUDA_SUCCESS; i++)
        result = get_kernel(&kernels[i], library, i);
    return result;
}

static CUresult get_variable(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                             const char *name)
{
    CUmodule module = NULL;

    return get_module(&module, library) ?: variables_find(address, bytes, module, name);
}

static CUresult get_function(CUfunction *handle, CUkernel kernel)
{
    CUfunction function = (CUfunction)kernel;

    return function_resolve(&function) ?: PUT(handle, function);
}

#define OPTIONS                                                       \
    CUjit_option *jit_options, void **jit_values, unsigned jit_count, \
        UNREAD CUlibraryOption *options, UNREAD void **values, UNREAD unsigned count
#define JIT ((struct jit_options){jit_count, jit_options, jit_values})
#define WITH_LIBRARY(body, ...) \
    WITH_DRIVER(CHECK_HANDLE(&library_kind, library) ?: (body), __VA_ARGS__)

/* clang-format off */
FORWARD(cuLibraryLoadData, (CUlibrary *library, const void *image, OPTIONS),
        WITH_DRIVER(load(library, image, NULL, JIT), .arguments = {library, image}))
FORWARD(cuLibraryLoadFromFile, (CUlibrary *library, const char *path, OPTIONS),
        WITH_DRIVER(load(library, NULL, path, JIT), .arguments = {library, path}))
FORWARD(cuLibraryUnload, (CUlibrary library),
        WITH_DRIVER(object_destroy_handle(&library_kind, library), .arguments = {library}))
FORWARD(cuLibraryGetModule, (CUmodule *module, CUlibrary library),
        WITH_LIBRARY(get_module(module, library), .arguments = {module, library}))
FORWARD(cuLibraryGetKernel, (CUkernel *kernel, CUlibrary library, const char *name),
        WITH_LIBRARY(REQUIRE(name) ?: find_kernel(kernel, library, name),
                     .arguments = {kernel, library, name}))
FORWARD(cuLibraryGetKernelCount, (unsigned *count, CUlibrary library),
        WITH_LIBRARY(PUT(count, (unsigned)library->code->kernel_count)))
FORWARD(cuLibraryEnumerateKernels, (CUkernel *kernels, unsigned room, CUlibrary library),
        WITH_LIBRARY(list_kernels(kernels, room, library),
                     .arguments = {kernels, (void *)(uintptr_t)room, library}))
FORWARD(cuLibraryGetGlobal,
        (CUdeviceptr *address, size_t *bytes, CUlibrary library, const char *name),
        WITH_LIBRARY(get_variable(address, bytes, library, name)))
FORWARD(cuLibraryGetManaged,
        (CUdeviceptr *address, size_t *bytes, CUlibrary library, const char *name),
        WITH_LIBRARY(get_variable(address, bytes, library, name)))
FORWARD(cuKernelGetFunction, (CUfunction *function, CUkernel kernel),
        WITH_CONTEXT(get_function(function, kernel), .arguments = {function, kernel}))
FORWARD(cuKernelGetLibrary, (CUlibrary *library, CUkernel kernel),
        WITH_DRIVER(CHECK_HANDLE(&kernel_kind, kernel) ?: PUT(library, kernel->library)))
/* clang-format on */
