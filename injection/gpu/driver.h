/* The CUDA driver, bound at run time. */
#pragma once

#include <cuda.h>

#include "base/error.h"

/* cuda.h renames many of these to a _v2 symbol, which is then the one that is bound. */
#define DRIVER_FUNCTIONS(X)     \
    X(cuInit)                   \
    X(cuDriverGetVersion)       \
    X(cuGetErrorName)           \
    X(cuDeviceGet)              \
    X(cuDeviceGetCount)         \
    X(cuDeviceGetName)          \
    X(cuDeviceGetUuid)          \
    X(cuDeviceGetAttribute)     \
    X(cuDeviceTotalMem)         \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent)          \
    X(cuCtxSynchronize)         \
    X(cuStreamCreate)           \
    X(cuEventCreate)            \
    X(cuEventQuery)             \
    X(cuEventDestroy)           \
    X(cuStreamQuery)            \
    X(cuMemcpyDtoHAsync)        \
    X(cuMemGetAddressRange)     \
    X(cuPointerGetAttribute)    \
    X(cuModuleGetGlobal)        \
    X(cuModuleLoadData)         \
    X(cuModuleGetFunction)      \
    X(cuLaunchKernel)

/* NULL where the driver is too old to have them. */
#define DRIVER_OPTIONAL_FUNCTIONS(X)     \
    X(cuFuncGetName)                     \
    X(cuKernelGetName)                   \
    X(cuCtxRecordEvent)                  \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuLibraryGetModule) X(cuLibraryGetGlobal) X(cuLibraryGetManaged)

struct driver_api {
#define FIELD(name) __typeof__(name) *name;
    DRIVER_FUNCTIONS(FIELD)
    DRIVER_OPTIONAL_FUNCTIONS(FIELD)
#undef FIELD
    const char *path;
};

/* Valid once driver_load has succeeded. */
extern struct driver_api driver;

/* A NULL path means the loader's libcuda.so.1, which is the program's own if it has one. */
bool driver_load(const char *path, struct error *err);

/* "CUDA_ERROR_NO_DEVICE"; never NULL. */
const char *driver_result_name(CUresult result);
