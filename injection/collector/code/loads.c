#include "injection/collector/code/loads.h"

#include <string.h>

#include "injection/gpu/cubins.h"
#include "injection/gpu/origins.h"
#include "injection/shadow/images.h"

#define NO_PARENT SIZE_MAX
#define LOADS(function, result)                                                            \
    {                                                                                      \
        CUPTI_DRIVER_TRACE_CBID_##function, offsetof(function##_params, result), NO_PARENT \
    }
#define DERIVES(function, result, parent)                                        \
    {                                                                            \
        CUPTI_DRIVER_TRACE_CBID_##function, offsetof(function##_params, result), \
            offsetof(function##_params, parent)                                  \
    }
#define LISTS(function, result, parent, count)                                      \
    {                                                                               \
        CUPTI_DRIVER_TRACE_CBID_##function, offsetof(function##_params, result),    \
            offsetof(function##_params, parent), offsetof(function##_params, count) \
    }

/* Each call writes new handles through one parameter, and may take their origin from another. */
static const struct handle_call {
    CUpti_CallbackId id;
    size_t result_offset, parent_offset;
    size_t count_offset; /* 0 where there is one handle */
} calls[] = {
    LOADS(cuModuleLoad, module),
    LOADS(cuModuleLoadData, module),
    LOADS(cuModuleLoadDataEx, module),
    LOADS(cuModuleLoadFatBinary, module),
    LOADS(cuLibraryLoadData, library),
    LOADS(cuLibraryLoadFromFile, library),
    DERIVES(cuModuleGetFunction, hfunc, hmod),
    DERIVES(cuLibraryGetModule, pMod, library),
    DERIVES(cuLibraryGetKernel, pKernel, library),
    DERIVES(cuLibraryGetGlobal, dptr, library),
    DERIVES(cuKernelGetFunction, pFunc, kernel),
    LISTS(cuModuleEnumerateFunctions, functions, mod, numFunctions),
    LISTS(cuLibraryEnumerateKernels, kernels, lib, numKernels),
};

#define NEW_MODULE ((struct image_owner){.context = data->context, .module = *p->module})
#define NEW_LIBRARY ((struct image_owner){.library = *p->library})

/* X(call, its effect on the images), in which `p` points to the call's parameters. */
#define AFTER_SUCCESS(X)                                                  \
    X(cuModuleLoad, images_add_file(NEW_MODULE, p->fname))                \
    X(cuModuleLoadData, images_add_pointer(NEW_MODULE, p->image))         \
    X(cuModuleLoadDataEx, images_add_pointer(NEW_MODULE, p->image))       \
    X(cuModuleLoadFatBinary, images_add_pointer(NEW_MODULE, p->fatCubin)) \
    X(cuLibraryLoadData, images_add_pointer(NEW_LIBRARY, p->code))        \
    X(cuLibraryLoadFromFile, images_add_file(NEW_LIBRARY, p->fileName))

/* Afterwards would be too late: another thread may already have been given the same handle. */
#define BEFOREHAND(X)                         \
    X(cuModuleUnload, images_forget(p->hmod)) \
    X(cuLibraryUnload, images_forget(p->library))

static void *pointer_at(const void *base, size_t offset)
{
    void *pointer;

    memcpy(&pointer, (const char *)base + offset, sizeof pointer);
    return pointer;
}

static void follow_handles(const struct handle_call *call, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER) {
        *data->correlationData = origin_in_progress;
        origin_in_progress =
            call->parent_offset == NO_PARENT
                ? origins_new()
                : origins_of_handle(pointer_at(data->functionParams, call->parent_offset));
        return;
    }
    const void *result = pointer_at(data->functionParams, call->result_offset);
    unsigned count = 1;

    if (call->count_offset)
        memcpy(&count, (const char *)data->functionParams + call->count_offset, sizeof count);
    if (result && *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS)
        for (size_t i = 0; i < count; i++)
            origins_set(pointer_at(result, i * sizeof(void *)), origin_in_progress);
    origin_in_progress = (uint32_t)*data->correlationData;
}

static void follow_images(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
#define APPLY(call, effect)                            \
    if (id == CUPTI_DRIVER_TRACE_CBID_##call) {        \
        const call##_params *p = data->functionParams; \
        effect;                                        \
    }
    if (data->callbackSite == CUPTI_API_ENTER) {
        BEFOREHAND(APPLY)
    } else if (*(const CUresult *)data->functionReturnValue == CUDA_SUCCESS) {
        AFTER_SUCCESS(APPLY)
    }
#undef APPLY
}

static const struct handle_call *find_call(CUpti_CallbackId id)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].id == id)
            return &calls[i];
    return NULL;
}

bool loads_wants(CUpti_CallbackId id)
{
#define IS(call, effect) || id == CUPTI_DRIVER_TRACE_CBID_##call
    return find_call(id) BEFOREHAND(IS);
#undef IS
}

void loads_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data, bool keep_images)
{
    const struct handle_call *call = find_call(id);

    if (call)
        follow_handles(call, data);
    if (keep_images)
        follow_images(id, data);
}

void loads_on_cubin(const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    uint32_t context_id = 0;

    if (!module || !module->pCubin)
        return;
    cupti.cuptiGetContextId(data->context, &context_id);
    cubins_add(module->pCubin, module->cubinSize, context_id, origin_in_progress);
}
