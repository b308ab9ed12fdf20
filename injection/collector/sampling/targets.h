/*
 * A target is what the launching thread can know of a launch: a handle, in a context, with a shape.
 * Finding a known one takes no lock. Targets live for good. Thread-safe.
 */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "injection/collector/code/shapes.h"
#include "injection/gpu/launch_call.h"

#define TARGET_LIMIT 32768

struct target {
    CUcontext context;
    CUfunction function;
    struct launch_shape shape;
    const char *name; /* mangled; empty if it could not be found */
    const struct device *device;
    const struct target *namesake; /* the previous target of this name */
    uint32_t context_id, origin;
    uint32_t earlier_namesakes;
    uint16_t number;    /* from 1 */
    uint16_t exclusion; /* enum cause: why it is never to be sampled */
    _Atomic uint32_t unloads_seen, shape_id;
    atomic_bool captured; /* launched while a capture was open, so perhaps part of a graph */

    /* Guarded by the gate's lock, and apart from what the thread that reads records looks at. */
    _Alignas(CACHE_LINE_BYTES) uint64_t launches;
    uint64_t eligible_launches;
};

/*
 * Also sets the call's name. `claimed_name` is the callback's symbolName, and is not trusted.
 * NULL past TARGET_LIMIT, or when memory runs out.
 */
struct target *targets_find(struct launch_call *call, const char *claimed_name);
struct target *targets_numbered(uint16_t number);
/* The newest with this name, or NULL. */
const struct target *targets_named(const char *name);

/* After an unload, a known handle may stand for other code. */
void targets_note_unload(void);

/* These two may be called only once the target has been launched. */
const struct kernel *target_kernel(const struct target *target);
uint32_t target_shape_id(struct target *target);
