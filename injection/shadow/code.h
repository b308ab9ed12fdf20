/*
 * Finds the code that a device runs: the cubin that its driver loaded, or failing that the PTX that
 * best stands for it. Worker only.
 */
#pragma once

#include "injection/bridge/module.h"
#include "injection/shadow/images.h"

/* Larger PTX is not parsed, and open modules are dropped once their copies add up to more. */
#define CODE_PTX_LIMIT_BYTES (8 * MIB)

struct code_request {
    const struct loaded_image *loaded;
    const char *name; /* mangled */
    uint32_t context_id;
    unsigned device_arch;
};

struct code {
    const struct simulated_kernel *kernel; /* valid until the next code_find */
    const char *obstacle;                  /* to running the machine code; may be NULL */
    struct arch running;                   /* of the image's cubin, where PTX stands for one */
    bool other_target;                     /* the PTX was not compiled for that architecture */
    uint64_t parsed_bytes; /* of PTX by this call, or as many as would have cost the same */
};

/* CAUSE_NONE on success; otherwise `why` may say more. */
enum cause code_find(const struct code_request *request, struct code *code, struct error *why);
