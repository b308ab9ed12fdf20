#include "injection/collector/cupti/contexts.h"

#include "injection/collector/cupti/api.h"

const struct device *context_device(CUcontext context)
{
    uint32_t ordinal = 0;

    cupti.cuptiGetDeviceId(context, &ordinal);
    return devices_get(ordinal);
}
