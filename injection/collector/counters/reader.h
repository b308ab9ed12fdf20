/* Reads each device's counters for as long as that works, and remembers why once it does not. */
#pragma once

#include "injection/gpu/devices.h"
#include "schemas/tables/metric.h"

/*
 * Whether the device's counters are worth trying: CAUSE_NONE, or why not. The first call for a
 * device runs the probe, which takes about a second. Thread-safe.
 */
enum cause reader_check(const struct device *device);

/*
 * These two bracket a launch, on its thread, with the gate closed and the context idle. Each
 * returns CAUSE_NONE, or why there are no counters. Call reader_end only after a successful
 * reader_begin; `figures` is NULL if the launch failed.
 */
enum cause reader_begin(const struct device *device, CUcontext context);
enum cause reader_end(const struct device *device, struct figures *figures);

/* For a forked child, which would otherwise keep its parent's turn for good. */
void reader_disown(void);
