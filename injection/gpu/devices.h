/* The GPUs that the program has used. Thread-safe. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#define DEVICE_LIMIT 256

struct device {
    int ordinal;
    uint32_t id;            /* in the profile */
    unsigned arch;          /* 90 for sm_90; 0 if the driver did not say */
    int sm_count, l2_bytes; /* 0 if the driver did not say */
    bool is_integrated;     /* so that the host's memory is its DRAM */
    char uuid[48]; /* "GPU-..." or "MIG-...", as NVML spells it; empty if the driver did not say */
};

/*
 * Never NULL, and valid for good. The first call for a device waits for the worker, so hold no lock
 * that a callback takes.
 */
const struct device *devices_get(uint32_t ordinal);
