/* Turns what the driver does into the rows of a profile. All run under the driver's lock. */
#pragma once

#include "injection/device/driver/owner.h"

void record_kernel_begins(const struct driver_launch *launch);
bool record_wants_layouts(const struct driver_launch *launch);
void record_kernel_ended(const struct driver_launch *launch, const struct sim_result *result,
                         enum cause failure);
void record_transfer(const struct driver_transfer *transfer);
