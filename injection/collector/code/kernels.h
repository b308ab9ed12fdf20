/* From a launched kernel's name to its code, and its row in the profile. Thread-safe. */
#pragma once

#include "analysis/binary/cubin.h"
#include "injection/gpu/devices.h"
#include "schemas/tables/cause.h"

struct kernel {
    uint32_t id;
    enum cause cause; /* why its code, and so its resources, are unknown; or CAUSE_NONE */
    struct arch arch;
    struct kernel_resources resources;
    struct shared_use shared_use;
};

/*
 * Call only once the kernel has been launched, which loads it. The result lives for good, and is
 * the same for the same code. NULL when memory runs out.
 */
const struct kernel *kernels_resolve(const char *mangled_name, uint32_t context_id, uint32_t origin,
                                     const struct device *device);
