/*
 * Gives the simulated driver to a program that opens the driver by any name: libcuda.so, or a path
 * to the host's. The loader by itself matches only libcuda.so.1 to a preloaded library.
 */
#include <dlfcn.h>
#include <stdatomic.h>

#include "base/file.h"

#define OWN_NAME "libcuda.so.1"

static bool names_driver(const char *path)
{
    return string_equal(path_name(path), "libcuda.so") ||
           string_starts(path_name(path), "libcuda.so.");
}

/* This must end in a tail call: the loader takes RUNPATH and $ORIGIN from the caller's address. */
EXPORTED void *dlopen(const char *file, int mode)
{
    static void *(*_Atomic next)(const char *, int);

    if (!next)
        next = __extension__(__typeof__(dlopen) *) dlsym(RTLD_NEXT, "dlopen");
    return next(file && names_driver(file) ? OWN_NAME : file, mode);
}
