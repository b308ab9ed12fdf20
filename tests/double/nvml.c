/* As much of NVML as reports device-wide DRAM activity. Device N reads 40+N and 60+N percent. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "injection/shadow/nvml.h"
#include "tests/double/common/journal.h"
#include "tests/double/driver/link.h"

enum { BANDWIDTH_PERCENT = 40, BUSY_PERCENT = 60 };

struct nvml_device {
    int ordinal; /* CUDA's */
};

struct nvml_sample {
    const struct nvml_device *device;
    int64_t time_ns;
};

static struct nvml_device devices[DRIVER_MAX_DEVICES];
static bool initialized;

static int refusal(const char *behaviour)
{
    if (!initialized)
        violation("an NVML call before nvmlInit_v2");
    if (string_equal(behaviour, "unsupported"))
        return NVML_RESULT_NOT_SUPPORTED;
    return string_equal(behaviour, "denied") ? NVML_RESULT_NO_PERMISSION : NVML_RESULT_SUCCESS;
}

EXPORTED int nvmlInit_v2(void)
{
    if (string_equal(behaviours.nvml, "no-driver"))
        return NVML_RESULT_DRIVER_NOT_LOADED;
    for (int i = 0; i < DRIVER_MAX_DEVICES; i++)
        devices[i].ordinal = i;
    initialized = true;
    return NVML_RESULT_SUCCESS;
}

/* NVML's order is not CUDA's: here it is the reverse. */
EXPORTED int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    if (index >= behaviours.devices)
        return NVML_RESULT_INVALID_ARGUMENT;
    *device = &devices[behaviours.devices - 1 - index];
    return refusal(NULL);
}

static bool has_uuid(int ordinal, const char *uuid)
{
    CUuuid own;
    char text[64];
    size_t length = stpcpy(text, behaviours.mig ? "MIG" : "GPU") - text;

    if (UNWATCHED(cuDeviceGetUuid(&own, ordinal)) != CUDA_SUCCESS)
        return false;
    for (size_t i = 0; i < sizeof own.bytes; i++) {
        bool starts_group = i % 2 == 0 && i != 2 && i <= 10;

        length += snprintf(text + length, sizeof text - length, "%s%02x", starts_group ? "-" : "",
                           (uint8_t)own.bytes[i]);
    }
    return string_equal(text, uuid);
}

EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device)
{
    for (int i = 0; i < (int)behaviours.devices; i++) {
        if (has_uuid(i, uuid)) {
            *device = &devices[i];
            return refusal(NULL);
        }
    }
    return NVML_RESULT_NOT_FOUND;
}

EXPORTED int nvmlDeviceGetUtilizationRates(struct nvml_device *device,
                                           struct nvml_utilization *utilization)
{
    *utilization = (struct nvml_utilization){100, BUSY_PERCENT + device->ordinal};
    journal("nvml utilization");
    return refusal(behaviours.nvml);
}

EXPORTED int nvmlGpmSampleAlloc(struct nvml_sample **sample)
{
    *sample = calloc(1, sizeof **sample);
    return *sample ? refusal(NULL) : NVML_RESULT_UNKNOWN;
}

static int gpm_refusal(void)
{
    return refusal(behaviours.nvml ? behaviours.nvml : behaviours.gpm);
}

EXPORTED int nvmlGpmSampleGet(struct nvml_device *device, struct nvml_sample *sample)
{
    *sample = (struct nvml_sample){device, clock_monotonic_ns()};
    return gpm_refusal();
}

EXPORTED int nvmlGpmMetricsGet(struct nvml_gpm_request *request)
{
    const struct nvml_sample *earlier = request->earlier, *later = request->later;

    if (request->version != NVML_GPM_REQUEST_VERSION || !earlier->device ||
        earlier->device != later->device)
        return NVML_RESULT_INVALID_ARGUMENT;
    if (later->time_ns - earlier->time_ns < 100 * MILLISECOND_NS)
        violation("GPM samples less than 100 ms apart");
    for (unsigned i = 0; i < request->metric_count; i++) {
        struct nvml_gpm_metric *metric = &request->metrics[i];

        metric->result =
            metric->id == NVML_GPM_DRAM_BANDWIDTH ? NVML_RESULT_SUCCESS : NVML_RESULT_NOT_SUPPORTED;
        metric->value = BANDWIDTH_PERCENT + later->device->ordinal;
    }
    journal("nvml gpm");
    return gpm_refusal();
}
