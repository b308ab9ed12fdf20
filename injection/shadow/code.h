/*
 * Finds the code that a device runs: the cubin that its driver loaded, or failing that the PTX that
 * best stands for it.
 */
#pragma once

#include "injection/bridge/module.h"
#include "injection/shadow/images.h"

/* Larger PTX is not parsed, and open modules are dropped once their copies add up to more. */
#define CODE_PTX_LIMIT_BYTES (8 * MIB)

struct code_request {
    struct loaded_image *loaded;
    const char *name; /* mangled; it lives for good */
    uint32_t context_id;
    unsigned device_arch;
};

struct code {
    const struct simulated_kernel *kernel; /* valid until the next code_find */
    const char *obstacle;                  /* to running the machine code; may be NULL */
    struct arch running;                   /* of the image's cubin, where PTX stands for one */
    bool other_target;                     /* the PTX was not compiled for that architecture */
};

#define CODE_CACHE_SLOTS 16

/* The modules that one thread has open. Zeroed, it is empty. */
struct code_cache {
    bool may_call_driver;
    uint64_t uses;
    /* A cubin that the driver loaded, or else one image as one architecture sees it. */
    struct opened {
        const struct kept_cubin *cubin;
        uint32_t origin;
        uint64_t last_use;
        unsigned device_arch;
        struct simulated_module *module;
        enum cause failure; /* why there is no module */
    } slots[CODE_CACHE_SLOTS];
};

extern struct code_cache code_of_worker;

/* CAUSE_NONE on success; otherwise `why` may say more. */
enum cause code_find(struct code_cache *cache, const struct code_request *request,
                     struct code *code, struct error *why);
