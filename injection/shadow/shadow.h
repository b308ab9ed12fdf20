/*
 * Traffic figures without counters: a few blocks of a launch are simulated on the CPU, with its
 * real arguments and the device's memory, just before the GPU runs it. The device is only read.
 */
#pragma once

#include "injection/gpu/devices.h"
#include "injection/gpu/launch_call.h"
#include "schemas/tables/cause.h"

struct shadow;

/* Why no launch can be simulated any more, or CAUSE_NONE. Then a drain would be in vain. */
enum cause shadow_stopped(void);

/*
 * For the callback that enters a launch, once the context is idle and while no capture is open.
 * Waits for the worker, so hold no lock that a callback takes. NULL when memory runs out.
 */
struct shadow *shadow_simulate(const struct launch_call *call, const struct device *device);

/* Stores the figures, or the cause for having none with one note for each kernel and cause. */
void shadow_record(const struct shadow *shadow, uint32_t kernel_id, uint32_t shape_id,
                   uint64_t ordinal);

/* Accepts NULL. */
void shadow_free(struct shadow *shadow);
