/* Device-wide DRAM activity from NVML, which needs no privilege. It is never a kernel's figure. */
#pragma once

#include <stdint.h>

/*
 * Records the device's activity a few times a second from now on, from a thread of its own, if
 * NVML offers any. `uuid` has the form "GPU-...". Repeats are ignored.
 */
void dram_activity_watch(uint32_t device_id, const char *uuid);
