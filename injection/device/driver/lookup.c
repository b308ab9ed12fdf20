/* Entry points and errors by name, and the calls that are refused. */
#include <dlfcn.h>
#include <stdio.h>

#include "base/file.h"
#include "injection/device/driver/driver.h"
#include "injection/device/entries.h"
#include "injection/device/errors.h"

/* The release from which a plain name means this version. Others replaced theirs before CUDA 11. */
static const struct {
    const char *name;
    int since;
} late_versions[] = {
    {"cuCtxCreate_v3", 11040},
    {"cuCtxCreate_v4", 12050},
    {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},
    {"cuGetProcAddress_v2", 12000},
    {"cuGraphAddDependencies_v2", 12030},
    {"cuGraphAddKernelNode_v2", 12000},
    {"cuGraphAddNode_v2", 12030},
    {"cuGraphExecKernelNodeSetParams_v2", 12000},
    {"cuGraphExecUpdate_v2", 12000},
    {"cuGraphGetEdges_v2", 12030},
    {"cuGraphKernelNodeGetParams_v2", 12000},
    {"cuGraphKernelNodeSetParams_v2", 12000},
    {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2", 12020},
    {"cuStreamGetCaptureInfo_v2", 11030},
    {"cuStreamGetCaptureInfo_v3", 12030},
    {"cuStreamGetCtx_v2", 12050},
};

static bool exists_in(const char *name, int release)
{
    for (size_t i = 0; i < COUNT_OF(late_versions); i++)
        if (string_equal(late_versions[i].name, name))
            return release >= late_versions[i].since;
    return true;
}

static const struct entry_point *find_version(const char *symbol, int release, bool per_thread)
{
    static const char *const versions[] = {"_v4", "_v3", "_v2", ""};
    char name[128];

    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        snprintf(name, sizeof name, "%s%s", symbol, versions[i]);
        const struct entry_point *entry = entry_point_find(&driver_entries, name);
        if (!entry || !exists_in(name, release))
            continue;
        snprintf(name, sizeof name, "%s%s_ptsz", symbol, versions[i]);
        return per_thread ? entry_point_find(&driver_entries, name) ?: entry : entry;
    }
    return NULL;
}

/* Since CUDA 12 an unknown name is no error: it gives NULL, and says so in the status. */
static CUresult get_address(const char *symbol, void **address, int release, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *status)
{
    if (!symbol || !address)
        return CUDA_ERROR_INVALID_VALUE;

    const struct entry_point *entry =
        find_version(symbol, release, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    *address = entry ? (void *)entry->address : NULL;
    return PUT_IF_ASKED(status,
                        entry ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

int driver_refuse(const char *name)
{
    struct call call = {{.name = name}};

    return call_end(&call, call_begin(&call, NEEDS_NOTHING)
                               ?: driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                                                 "%s is not simulated.", name));
}

/* NVIDIA's runtime and libraries start by asking for tables of undocumented functions. */
static CUresult refuse_export_table(const void *caller)
{
    static const char *const vendors[] = {"libcublas",   "libcudnn",  "libcufft",    "libcufile",
                                          "libcupti",    "libcurand", "libcusolver", "libcusparse",
                                          "libcutensor", "libnccl",   "libnpp",      "libnv"};
    Dl_info place;
    const char *path = dladdr(caller, &place) && place.dli_fname ? place.dli_fname : "The program";
    const char *file = path_name(path);
    /* Whoever installed a wheel cannot link it another way. */
    bool from_wheel = strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");

    /* The compilers ask too, and do without. */
    if (string_starts(file, "libnvrtc") || string_starts(file, "libnvJitLink"))
        return CUDA_ERROR_NOT_SUPPORTED;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (string_starts(file, vendors[i]))
            return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_VENDOR_LIBRARY,
                                  "%s cannot run on the simulated device.", file);
    return driver_trouble(CUDA_ERROR_NOT_SUPPORTED,
                          from_wheel ? CAUSE_PACKAGED_RUNTIME : CAUSE_STATIC_RUNTIME,
                          "%s cannot use the simulated device.", file);
}

static CUresult describe_error(CUresult code, const char **text, bool as_name)
{
    const struct cuda_error *error = cuda_error_find(code);

    if (!error || !error->driver_name)
        return PUT(text, NULL) ?: CUDA_ERROR_INVALID_VALUE;
    return PUT(text, as_name ? error->driver_name : error->description);
}

#undef cuGetProcAddress

#if CUDA_VERSION < 12090
typedef void *CUlogsCallback, *CUlogsCallbackHandle;
#endif

/* clang-format off */
FORWARD(cuGetProcAddress_v2,
        (const char *symbol, void **address, int release, cuuint64_t flags,
         CUdriverProcAddressQueryResult *status),
        CALL(NEEDS_NOTHING, get_address(symbol, address, release, flags, status)))
FORWARD(cuGetProcAddress, (const char *symbol, void **address, int release, cuuint64_t flags),
        CALL(NEEDS_NOTHING, get_address(symbol, address, release, flags, NULL)
                                ?: *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND))
FORWARD(cuGetExportTable, (const void **table, const CUuuid *id),
        CALL(NEEDS_NOTHING, REQUIRE(id) ?: PUT(table, NULL)
                                ?: refuse_export_table(__builtin_return_address(0))))
FORWARD(cuGetErrorName, (CUresult code, const char **text),
        CALL(NEEDS_NOTHING, describe_error(code, text, true)))
FORWARD(cuGetErrorString, (CUresult code, const char **text),
        CALL(NEEDS_NOTHING, describe_error(code, text, false)))
/* The driver logs nothing, so a callback is never called. */
FORWARD(cuLogsRegisterCallback,
        (CUlogsCallback callback, UNREAD void *data, CUlogsCallbackHandle *handle),
        CALL(NEEDS_NOTHING,
             REQUIRE(callback) ?: PUT_IF_ASKED(handle, (CUlogsCallbackHandle)callback)))
FORWARD(cuLogsUnregisterCallback, (CUlogsCallbackHandle handle),
        CALL(NEEDS_NOTHING, REQUIRE(handle)))
/* clang-format on */
