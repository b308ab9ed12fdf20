/* A model of NVIDIA's host library, for the many tests that are not about metrics or passes. */
#include <stdlib.h>
#include <string.h>

#include "tests/double/cupti/library.h"

#include <cupti_profiler_host.h>

struct CUpti_Profiler_Host_Object {
    const char *dram_prefix; /* NULL on integrated chips */
    bool poisoned;
    uint64_t metrics; /* also serves as the config image */
};

static CUptiResult initialize(void *argument)
{
    CUpti_Profiler_Host_Initialize_Params *parameters = argument;
    const char *chip = parameters->pChipName;

    if (!chip || !(parameters->pHostObject = calloc(1, sizeof *parameters->pHostObject)))
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!string_ends(chip, "B"))
        parameters->pHostObject->dram_prefix =
            string_starts(chip, "GB20") ? "dram__bytes_op_" : "dram__bytes_";
    return CUPTI_SUCCESS;
}

static CUptiResult deinitialize(void *argument)
{
    free(((CUpti_Profiler_Host_Deinitialize_Params *)argument)->pHostObject);
    return CUPTI_SUCCESS;
}

static uint64_t bit_on_chip(const CUpti_Profiler_Host_Object *host, const char *name)
{
    const char *prefix = host->dram_prefix;

    if (string_starts(name, "dram__") &&
        (!prefix || !string_starts(name, prefix) || string_starts(name + strlen(prefix), "op_")))
        return 0;
    return host_metric_bit(name);
}

static CUptiResult get_properties(void *argument)
{
    CUpti_Profiler_Host_GetMetricProperties_Params *parameters = argument;

    return bit_on_chip(parameters->pHostObject, parameters->pMetricName)
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_INVALID_METRIC_NAME;
}

static CUptiResult add_metrics(void *argument)
{
    CUpti_Profiler_Host_ConfigAddMetrics_Params *parameters = argument;
    CUpti_Profiler_Host_Object *host = parameters->pHostObject;

    if (host->poisoned)
        return CUPTI_ERROR_UNKNOWN;
    for (size_t i = 0; i < parameters->numMetrics && !host->poisoned; i++) {
        const char *name = parameters->ppMetricNames[i];
        uint64_t bit = bit_on_chip(host, name);

        host->metrics |= bit;
        host->poisoned = !bit || (behaviours.dram_unavailable && string_starts(name, "dram__"));
    }
    return host->poisoned ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

static CUptiResult get_image_size(void *argument)
{
    ((CUpti_Profiler_Host_GetConfigImageSize_Params *)argument)->configImageSize = sizeof(uint64_t);
    return CUPTI_SUCCESS;
}

static CUptiResult get_image(void *argument)
{
    CUpti_Profiler_Host_GetConfigImage_Params *parameters = argument;

    if (parameters->configImageSize < sizeof(uint64_t))
        return CUPTI_ERROR_INVALID_PARAMETER;
    memcpy(parameters->pConfigImage, &parameters->pHostObject->metrics, sizeof(uint64_t));
    return CUPTI_SUCCESS;
}

static CUptiResult get_passes(void *argument)
{
    ((CUpti_Profiler_Host_GetNumOfPasses_Params *)argument)->numOfPasses = 1;
    return CUPTI_SUCCESS;
}

CUptiResult quick_host_call(const char *name, void *parameters)
{
    static const struct {
        const char *name;
        CUptiResult (*answer)(void *parameters);
    } calls[] = {
        {"cuptiProfilerHostInitialize", initialize},
        {"cuptiProfilerHostDeinitialize", deinitialize},
        {"cuptiProfilerHostGetMetricProperties", get_properties},
        {"cuptiProfilerHostConfigAddMetrics", add_metrics},
        {"cuptiProfilerHostGetConfigImageSize", get_image_size},
        {"cuptiProfilerHostGetConfigImage", get_image},
        {"cuptiProfilerHostGetNumOfPasses", get_passes},
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (string_equal(name, calls[i].name))
            return calls[i].answer(parameters);
    return CUPTI_ERROR_NOT_SUPPORTED;
}
