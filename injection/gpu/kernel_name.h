/* The mangled name behind a launch's handle. Thread-safe. */
#pragma once

#include <cuda.h>

/*
 * `claimed` is where CUPTI says that the name is, which has been seen to be a wild pointer. If it
 * is, the worker asks the driver, so hold no lock that a callback takes. The caller frees the
 * result, which is NULL if neither knows.
 */
char *kernel_name_find(CUcontext context, CUfunction handle, const char *claimed);
