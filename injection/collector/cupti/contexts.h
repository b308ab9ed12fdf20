/* What CUPTI knows of a context. Unlike the driver, it may be asked inside a callback. */
#pragma once

#include "injection/gpu/devices.h"

/* As devices_get gives it. */
const struct device *context_device(CUcontext context);
