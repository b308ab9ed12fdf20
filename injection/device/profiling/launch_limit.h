/* --sample-launches: only the first launches of each kernel and shape run. */
#pragma once

#include "injection/device/driver/owner.h"

/* Counts the launch, and says whether it runs. Needs the driver's lock. */
bool launch_limit_admits(const struct driver_launch *launch);
