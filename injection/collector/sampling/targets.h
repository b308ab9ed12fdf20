/*
 * A target is what the launching thread can know of a launch: a handle, in a context, with a shape.
 * Finding a known one takes no lock. Targets live for good. Thread-safe.
 */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "injection/collector/code/shapes.h"
#include "injection/collector/sampling/classes.h"
#include "injection/shadow/outline.h"

#define TARGET_LIMIT 32768

struct target {
    CUcontext context;
    CUfunction function;
    struct launch_shape shape;
    const char *name; /* mangled; empty if it could not be found */
    const struct device *device;
    struct target *namesake; /* the previous target of this name */
    uint32_t context_id, origin;
    uint32_t earlier_namesakes;
    uint16_t number;         /* from 1 */
    uint16_t first_namesake; /* the number of the first target of this name */
    uint16_t exclusion;      /* enum cause: why it is never to be sampled */
    uint16_t for_nodes;      /* the number of that target, or 0; guarded by the table's lock */
    _Atomic uint32_t unloads_seen, shape_id;
    atomic_bool captured; /* made a graph's node, or launched while a capture was open */
    atomic_bool was_held; /* and simulated with its data */
    const struct outline *_Atomic outline; /* NULL until it is needed */

    /* From its records. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t gpu_ns;
    _Atomic uint64_t graph_launches;

    /* Guarded by the gate's lock, and apart from what the thread that reads records looks at. */
    _Alignas(CACHE_LINE_BYTES) uint64_t launches;
    uint64_t last_counted; /* as a number of launches; 0 for none */
    struct classes classes;
    uint64_t replays; /* as graphs.h counts them */
    bool has_had_turn;
    bool has_lost_nodes; /* to changes that it could not follow */
};

/*
 * Also sets the call's name. `claimed_name` is the callback's symbolName, and is not trusted.
 * NULL past TARGET_LIMIT, or when memory runs out.
 */
struct target *targets_find(struct launch_call *call, const char *claimed_name);
struct target *targets_numbered(uint16_t number);
uint32_t targets_count(void);
/* The newest with this name, or NULL. */
struct target *targets_named(const char *name);

/*
 * A capture and a call that builds a node may name one kernel by different handles, and a graph's
 * records name neither. This gives the one target that stands for them all, and marks it captured.
 */
struct target *targets_for_nodes(struct target *target);

/* After an unload, a known handle may stand for other code. */
void targets_note_unload(void);

/* These two may be called only once the target has been launched. */
const struct kernel *target_kernel(const struct target *target);
uint32_t target_shape_id(struct target *target);
