/*
 * Traffic figures without counters: a few blocks of a launch are simulated on the CPU, with its
 * real arguments. If the launch is held back they see the device's memory too, which is only ever
 * read.
 */
#pragma once

#include "injection/shadow/snapshot.h"
#include "schemas/tables/record.h"

struct shadow {
    enum cause failure; /* why there are no figures */
    enum cause caveat;  /* of figures that were had all the same */
    bool lacks_data;    /* it needed device memory, and had none */
    struct error detail;
    struct sample_record sample;
    uint64_t cost; /* in warp instructions */
    struct arena arena;
};

/* Why no launch can be held back for simulation any more, or CAUSE_NONE. */
enum cause shadow_stopped(void);

/* Whether so little has been spent on held launches that some can go to repeats. */
bool shadow_has_spare_budget(void);

/* These three give NULL when memory runs out. */

struct shadow *shadow_failed(enum cause cause);

/*
 * For the callback that enters a launch, once the context is idle and while no capture is open.
 * Takes the snapshot over. Waits for the worker, so hold no lock that a callback takes.
 */
struct shadow *shadow_simulate_held(struct snapshot *snapshot, CUcontext context);

/*
 * For any time after the launch, on the thread that owns the cache. It makes no driver call. Where
 * it needs device memory, it fails with CAUSE_SHADOW_NEEDS_DATA, or with `wants_partial` gives that
 * cause only to the figures that depend on it. The deadline may be 0, for none.
 */
struct shadow *shadow_simulate_later(const struct snapshot *snapshot, struct code_cache *cache,
                                     bool wants_partial, int64_t deadline_ns);

/*
 * Stores the figures, or the cause for having none with one note for each kernel and cause.
 * Returns the sample's id, or 0 if it has no figures.
 */
uint32_t shadow_record(const struct shadow *shadow, uint32_t kernel_id, uint32_t shape_id,
                       uint64_t ordinal);

/* Accepts NULL. */
void shadow_free(struct shadow *shadow);
