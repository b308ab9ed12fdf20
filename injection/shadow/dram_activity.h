/* Device-wide DRAM activity from NVML, which needs no privilege. It is never a kernel's figure. */
#pragma once

#include "injection/gpu/devices.h"

/*
 * Records the device's activity a few times a second from now on, from a thread of its own, if
 * NVML offers any. Repeats are ignored.
 */
void dram_activity_watch(const struct device *gpu);
