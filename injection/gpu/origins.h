/*
 * Which call loaded the code behind a handle. CUPTI shows each cubin without its CUmodule, and each
 * launch without its cubin, so two kernels of one name can only be told apart by this: a cubin
 * belongs to the module or library that the loading thread's driver call was about. Thread-safe.
 */
#pragma once

#include <stdint.h>

/* An origin is a serial number of a module or library load, or this. */
#define ORIGIN_UNKNOWN 0

uint32_t origins_new(void);

/* Of a CUfunction, CUkernel, CUmodule or CUlibrary. */
uint32_t origins_of_handle(const void *handle);
void origins_set(const void *handle, uint32_t origin);

/* What this thread's driver call is about. A launch sets it too, since it may load its module. */
extern _Thread_local uint32_t origin_in_progress;
