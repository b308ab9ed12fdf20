/*
 * Every launch passes through its device's gate, which a sampled launch closes behind itself:
 * another thread's kernel would spoil its counters, and lose its own record.
 *
 * The gate's lock is the only one that a traced launch takes, so it guards all that launches share.
 * Hold it briefly, and never while calling CUPTI.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "injection/gpu/devices.h"
#include "schemas/tables/cause.h"

/* Call once, before the rest. */
void gate_init(void);

void gate_lock(void);
void gate_unlock(void);

/* Takes the lock, once the gate is open. Returns whether a stream capture is open. */
bool gate_enter(const struct device *device);
void gate_leave(const struct device *device);

/* With the lock held. */
uint64_t gate_launches_inside(void);

/*
 * Waits until no other launch is being made on the device, or sampled on any. Returns why that
 * failed, or CAUSE_NONE, in which case gate_open must follow. The caller must not be inside.
 */
enum cause gate_close(const struct device *device, int64_t deadline_ns);
void gate_open(void);

/* No gate closes while a stream capture is open, and none begins while a gate is closed. */
void gate_capture_begin(void);
void gate_capture_end(void);
