/* From a finished simulation to its target's rows in the profile. Thread-safe. */
#pragma once

#include "injection/collector/sampling/targets.h"
#include "injection/shadow/shadow.h"

/* Call only once the target has been launched, and without the gate's lock. */
void simulated_record(struct target *target, struct launch_class *class, uint64_t ordinal,
                      struct shadow *shadow);
