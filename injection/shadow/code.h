/* Finds the PTX that best stands for the code that a device runs, and parses it. Worker only. */
#pragma once

#include "injection/shadow/images.h"
#include "simulator/simulator.h"

/* Larger PTX is not parsed, and parsed modules are dropped once their text adds up to more. */
#define CODE_PTX_LIMIT_BYTES (8 * MIB)

/* Its pointers are valid until the next code_find. */
struct code {
    struct sim_module *module;
    struct sim_kernel *kernel;
    struct sim_compiled compiled;
    struct arch running;   /* of the cubin; zeroed where the driver compiles the PTX itself */
    bool other_target;     /* the PTX was not compiled for that architecture */
    uint64_t parsed_bytes; /* by this call */
};

/* CAUSE_NONE on success; otherwise `why` may say more. */
enum cause code_find(const struct loaded_image *loaded, unsigned device_arch, const char *name,
                     struct code *code, struct error *why);
