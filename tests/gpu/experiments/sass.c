/* SASS metrics patch the kernel and exclude tracing, so nothing is subscribed here. */
#include "tests/gpu/experiments/experiments.h"

#include <cupti_sass_metrics.h>
#include <stdlib.h>

#define METRIC "smsp__sass_inst_executed"

/* A refusal is the answer, and no failure of the experiment. */
#define CALL_SASS(attempt, name, parameters) \
    (trial.attempt.announce(#name),          \
     attempt_check(attempt, #name, (int)FUNCTION_OF(cupti, name)(parameters)))

static bool enable(struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_Initialize_Params, profiler, pPriv);
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, pChipName, .deviceIndex = trial.device);

    cupti_load_counter_libraries();
    if (!CALL_SASS(attempt, cuptiProfilerInitialize, profiler) ||
        !CALL_SASS(attempt, cuptiDeviceGetChipName, chip))
        return false;

    PARAMETERS(CUpti_SassMetrics_GetProperties_Params, properties, metric,
               .pChipName = chip->pChipName, .pMetricName = METRIC);

    if (!CALL_SASS(attempt, cuptiSassMetricsGetProperties, properties))
        return false;

    CUpti_SassMetrics_Config metric = {properties->metric.metricId,
                                       CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    PARAMETERS(CUpti_SassMetricsSetConfig_Params, config, deviceIndex, .numOfMetricConfig = 1,
               .pConfigs = &metric, .deviceIndex = trial.device);
    PARAMETERS(CUpti_SassMetricsEnable_Params, on, enableLazyPatching, .ctx = trial.context,
               .enableLazyPatching = 1);

    return CALL_SASS(attempt, cuptiSassMetricsSetConfig, config) &&
           CALL_SASS(attempt, cuptiSassMetricsEnable, on);
}

static bool read_total(uint64_t *total, struct attempt *attempt)
{
    PARAMETERS(CUpti_SassMetricsGetDataProperties_Params, sizes, numOfInstances,
               .ctx = trial.context);

    if (!CALL_SASS(attempt, cuptiSassMetricsGetDataProperties, sizes))
        return false;
    size_t count = sizes->numOfPatchedInstructionRecords, instances = sizes->numOfInstances;

    if (count == 0 || instances == 0)
        return attempt_refuse(attempt, "cuptiSassMetricsGetDataProperties", 1,
                              "nothing was patched");

    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * instances, sizeof *values);
    PARAMETERS(CUpti_SassMetricsFlushData_Params, flush, pMetricsData, .ctx = trial.context,
               .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
               .pMetricsData = records);

    if (!records || !values)
        abort();
    for (size_t i = 0; i < count; i++)
        records[i] =
            (CUpti_SassMetrics_Data){sizeof *records, .pInstanceValues = values + i * instances};
    bool flushed = CALL_SASS(attempt, cuptiSassMetricsFlushData, flush);

    for (size_t i = 0; i < count * instances; i++)
        *total += values[i].value;
    free(values);
    free(records);
    return flushed;
}

static bool launch(struct attempt *attempt)
{
    return ATTEMPT(attempt, driver, cuLaunchKernel, trial.kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL,
                   NULL) &&
           ATTEMPT(attempt, driver, cuCtxSynchronize, );
}

void experiment_sass(void)
{
    struct attempt answer = {0};
    uint64_t instructions = 0;

    if (!FUNCTION_OF(cupti, cuptiSassMetricsEnable)) {
        trial_say("sass=this CUPTI has none");
        return;
    }
    if (!trial_load_kernel())
        return;
    if (enable(&answer) && launch(&answer) && read_total(&instructions, &answer))
        trial_say("sass=ok\ninstructions=%llu", (unsigned long long)instructions);
    else
        trial_say("sass=%s gave %s", answer.call, attempt_describe(&answer));
}
