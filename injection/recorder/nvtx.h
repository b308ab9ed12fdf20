/*
 * NVTX ranges. We are NVTX's tool ourselves, and CUPTI is not involved: that works before cuInit,
 * costs a range no record, and lets a launch read its ranges on the spot.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each library that uses NVTX has a copy of it, and each copy calls this. */
bool nvtx_attach(const void *(*get_export_table)(unsigned id));

/* Each of a copy's extensions calls this, with its nvtxExtModuleInfo_t. */
bool nvtx_attach_extension(void *module_info);

/* The profile's id for the ranges that are open on this thread, or 0 for none. */
uint32_t nvtx_current_range(void);
