/* Modules: code in one context. */
#include "base/file.h"
#include "injection/device/driver/backlog.h"
#include "injection/device/driver/code.h"

#define NO_OPTIONS ((struct jit_options){0})

struct object_kind function_kind;

static void release_module(void *object)
{
    CUmodule module = object;
    struct driver_place place = context_place(module->object.context);

    backlog_clear_context(place.context);
    context_flush_output(place.context);
    NOTIFY_OBSERVER(module_unloading, &place, module->object.id, module->code);
    for (size_t i = 0; module->library && i < module->library->modules.count; i++)
        if (module->library->modules.items[i] == module)
            module->library->modules.items[i] =
                module->library->modules.items[--module->library->modules.count];
    for (size_t i = 0; i < module->code->kernel_count; i++)
        object_destroy(module->functions[i]);
    variables_release(&module->variables);
    free(module->functions);
    simulated_module_close(module->code);
}

static struct object_kind module_kind = {release_module};

CUresult code_read_options(struct jit_options options, struct compiler_options *into)
{
    if (options.count && (!options.names || !options.values))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < options.count; i++) {
        CUjit_option name = options.names[i];
        void *value = options.values[i];

        if (name == CU_JIT_MAX_REGISTERS)
            into->max_registers = (unsigned)(uintptr_t)value;
        if ((name == CU_JIT_INFO_LOG_BUFFER || name == CU_JIT_ERROR_LOG_BUFFER) && value)
            *(char *)value = '\0';
    }
    return CUDA_SUCCESS;
}

CUresult code_open(struct simulated_module **code, const void *image, struct jit_options options)
{
    struct compiler_options compiling = {0};
    struct error err;

    if (!image || code_read_options(options, &compiling) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_VALUE;
    *code = simulated_module_open(image, device_arch(image), &compiling, &err);
    if (!*code)
        return driver_trouble(CUDA_ERROR_INVALID_IMAGE, CAUSE_UNREADABLE_PTX,
                              "A module cannot be loaded: %s.", err.message);

    /* With a cubin it loads as on a GPU, and only a launch shows whether it can run. */
    enum cause cause = (*code)->cubin ? CAUSE_NONE : simulated_module_load(*code, &err);
    if (cause == CAUSE_NONE)
        return CUDA_SUCCESS;
    simulated_module_close(*code);
    return driver_trouble(code_error(cause), cause, "A module cannot be loaded: %s.", err.message);
}

CUresult code_open_file(struct simulated_module **code, const char *path,
                        struct jit_options options)
{
    struct text file = {0};
    struct image image;
    CUresult result = CUDA_ERROR_INVALID_VALUE;

    /* The size that an image claims is checked against the file's before it is trusted. */
    if (path && !file_read(path, IMAGE_ENTRY_LIMIT_BYTES, &file, NULL))
        result = CUDA_ERROR_FILE_NOT_FOUND;
    else if (path && !image_from_bytes(text_string(&file), file.length, &image, NULL))
        result = CUDA_ERROR_INVALID_IMAGE;
    else if (path)
        result = code_open(code, text_string(&file), options);
    text_free(&file);
    return result;
}

CUresult module_load(CUmodule *handle, struct simulated_module *code, CUlibrary library)
{
    CUfunction *functions = calloc(code->kernel_count + 1, sizeof *functions);
    CUmodule module =
        functions ? object_create(&module_kind, sizeof *module, context_current()) : NULL;

    if (!module) {
        free(functions);
        simulated_module_close(code);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *module = (struct CUmod_st){module->object, library, code, functions};
    *handle = module;

    struct driver_place place = context_place(context_current());
    NOTIFY_OBSERVER(module_loaded, &place, module->object.id, code);
    return CUDA_SUCCESS;
}

CUresult module_function(CUfunction *handle, CUmodule module, size_t index)
{
    CUfunction function = module->functions[index];

    if (!function) {
        function = module->functions[index] = object_create(&function_kind, sizeof *function, NULL);
        if (!function)
            return CUDA_ERROR_OUT_OF_MEMORY;
        function->module = module;
        function->kernel = &module->code->kernels[index];
        function->settings.carveout_percent = -1;
    }
    return PUT(handle, function);
}

static CUresult load_image(CUmodule *module, const void *image, struct jit_options options)
{
    struct simulated_module *code = NULL;

    return REQUIRE(module) ?: code_open(&code, image, options) ?: module_load(module, code, NULL);
}

static CUresult load_file(CUmodule *module, const char *path)
{
    struct simulated_module *code = NULL;

    return REQUIRE(module) ?: code_open_file(&code, path, NO_OPTIONS) ?: module_load(module, code, NULL);
}

static CUresult unload(CUmodule module)
{
    if (module->library)
        return CUDA_ERROR_NOT_PERMITTED;
    object_destroy(module);
    return CUDA_SUCCESS;
}

static CUresult find_function(CUfunction *function, CUmodule module, const char *name)
{
    struct simulated_kernel *kernel = simulated_module_find(module->code, name);

    return kernel ? module_function(function, module, (size_t)(kernel - module->code->kernels))
                  : CUDA_ERROR_NOT_FOUND;
}

static CUresult list_functions(CUfunction *functions, unsigned room, CUmodule module)
{
    CUresult result = REQUIRE(functions);

    for (size_t i = 0; i < MIN(room, module->code->kernel_count) && result == CUDA_SUCCESS; i++)
        result = module_function(&functions[i], module, i);
    return result;
}

#define WITH_MODULE(body, ...) \
    WITH_DRIVER(CHECK_HANDLE(&module_kind, module) ?: (body), __VA_ARGS__)

/* clang-format off */
FORWARD(cuModuleLoad, (CUmodule *module, const char *path),
        WITH_CONTEXT(load_file(module, path), .arguments = {module, path}))
FORWARD(cuModuleLoadData, (CUmodule *module, const void *image),
        WITH_CONTEXT(load_image(module, image, NO_OPTIONS), .arguments = {module, image}))
FORWARD(cuModuleLoadFatBinary, (CUmodule *module, const void *image),
        WITH_CONTEXT(load_image(module, image, NO_OPTIONS), .arguments = {module, image}))
FORWARD(cuModuleLoadDataEx,
        (CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values),
        WITH_CONTEXT(load_image(module, image, (struct jit_options){count, options, values}),
                     .arguments = {module, image}))
FORWARD(cuModuleUnload, (CUmodule module), WITH_MODULE(unload(module), .arguments = {module}))
FORWARD(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),
        WITH_MODULE(REQUIRE(name) ?: find_function(function, module, name),
                    .arguments = {function, module, name}))
FORWARD(cuModuleGetFunctionCount, (unsigned *count, CUmodule module),
        WITH_MODULE(PUT(count, (unsigned)module->code->kernel_count)))
FORWARD(cuModuleEnumerateFunctions, (CUfunction *functions, unsigned room, CUmodule module),
        WITH_MODULE(list_functions(functions, room, module),
                    .arguments = {functions, (void *)(uintptr_t)room, module}))
FORWARD(cuModuleGetGlobal_v2,
        (CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name),
        WITH_MODULE(variables_find(address, bytes, module, name)))
FORWARD(cuModuleGetLoadingMode, (CUmoduleLoadingMode *mode),
        WITH_DRIVER(PUT(mode, CU_MODULE_LAZY_LOADING)))
/* clang-format on */
