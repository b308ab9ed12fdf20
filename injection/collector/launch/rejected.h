/* Names a launch that the driver refused, which leaves no activity record. */
#pragma once

#include "injection/collector/sampling/targets.h"

/* Does nothing for a result that only repeats an earlier failure, such as a kernel's fault. */
void rejected_note(const struct target *target, CUresult result);
