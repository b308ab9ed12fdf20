/* What must be known of a kernel while it is being launched: its parameters, and what it needs. */
#pragma once

#include "injection/gpu/devices.h"
#include "injection/shadow/arguments.h"
#include "schemas/tables/cause.h"

struct outline {
    enum cause failure; /* why it cannot be simulated; then the rest but `detail` is zeroed */
    const char *detail; /* may be NULL */

    struct sim_kernel_info kernel;
    struct argument_key key;
    bool reads_device, polls; /* as in struct sim_needs */
};

/*
 * For the callback of a launch. Waits for the worker, so hold no lock that a callback takes. Never
 * NULL, and valid for good.
 */
const struct outline *outline_find(const struct launch_call *call, const struct device *device);
