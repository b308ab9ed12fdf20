#pragma once

#include "injection/gpu/launch_call.h"
#include "simulator/simulator.h"

/*
 * Copies a launch's arguments, whichever way they were passed, into the kernel's parameter_bytes
 * at `packed`. False if the call gives too few.
 */
bool arguments_pack(const struct launch_call *call, const struct sim_kernel_info *kernel,
                    uint8_t *packed);

/* Those that change what a kernel computes. */
struct launch_attributes {
    bool cooperative;
    uint32_t cluster[3]; /* zeros where the launch names none */
};

struct launch_attributes arguments_read_attributes(const struct launch_call *call);
