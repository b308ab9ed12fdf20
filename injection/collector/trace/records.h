/* Turns CUPTI's activity records into the profile's launches and copies. Thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Call it inside the buffer's callback: the kernels' names may not outlive that. */
void records_read(uint8_t *buffer, size_t valid_bytes);

struct records_seen {
    uint64_t kernels;  /* those neither in a graph nor sampled, and unreadable records */
    int64_t newest_ns; /* the latest start of any traced kernel, since 1970; or 0 */
};

struct records_seen records_seen(void);
