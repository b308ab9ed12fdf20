#include "injection/collector/counters/config.h"

#include <math.h>
#include <stdlib.h>

#include "injection/collector/cupti/activity.h"

/*
 * These fit in one pass on every chip from Volta on, so that no kernel is replayed. Sector counts
 * would take a second, and so would any further counter of shared memory. The conflict counters
 * also count lost arbitration for L1, hence the bound.
 */
static const struct counter {
    enum metric metric;
    const char *names[2]; /* the first that the chip has is used */
    enum bound bound;
} counters[COUNTER_LIMIT] = {
    {METRIC_DURATION_NS, {"gpu__time_duration.sum"}},
    {METRIC_DRAM_READ_BYTES, {"dram__bytes_read.sum", "dram__bytes_op_read.sum"}},
    {METRIC_DRAM_WRITE_BYTES, {"dram__bytes_write.sum", "dram__bytes_op_write.sum"}},
    {METRIC_LOCAL_LOAD_REQUESTS, {"smsp__inst_executed_op_local_ld.sum"}},
    {METRIC_LOCAL_STORE_REQUESTS, {"smsp__inst_executed_op_local_st.sum"}},
    {METRIC_SHARED_LOAD_WAVEFRONTS, {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"}},
    {METRIC_SHARED_STORE_WAVEFRONTS, {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"}},
    {METRIC_SHARED_LOAD_CONFLICTS,
     {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"},
     BOUND_AT_MOST},
    {METRIC_SHARED_STORE_CONFLICTS,
     {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"},
     BOUND_AT_MOST},
};

static const enum metric second_pass_metrics[] = {
    METRIC_LOCAL_LOAD_SECTORS,     METRIC_LOCAL_STORE_SECTORS,      METRIC_GLOBAL_LOAD_SECTORS,
    METRIC_GLOBAL_STORE_SECTORS,   METRIC_SHARED_ATOMIC_WAVEFRONTS, METRIC_SHARED_ATOMIC_CONFLICTS,
    METRIC_SHARED_COPY_WAVEFRONTS, METRIC_SHARED_COPY_CONFLICTS,
};

static bool allocate(uint8_t **bytes, size_t size, const char *call, struct attempt *attempt)
{
    *bytes = calloc(1, size ? size : 1);
    return *bytes || attempt_refuse(attempt, call, CUPTI_ERROR_OUT_OF_MEMORY, "out of memory");
}

/* Each name is looked up first, since adding one that the chip lacks spoils the host object. */
static bool choose_name(struct counter_config *config, size_t row, struct attempt *attempt)
{
    const struct counter *counter = &counters[row];

    for (size_t i = 0; i < COUNT_OF(counter->names) && counter->names[i]; i++) {
        PARAMETERS(CUpti_Profiler_Host_GetMetricProperties_Params, query, metricType,
                   .pHostObject = config->host, .pMetricName = counter->names[i]);
        struct attempt lookup = {.announce = attempt->announce};

        if (ATTEMPT(&lookup, cupti, cuptiProfilerHostGetMetricProperties, query)) {
            config->names[config->count] = counter->names[i];
            config->rows[config->count++] = row;
            config->has_dram |= counter->metric == METRIC_DRAM_READ_BYTES;
            break;
        }
        if (lookup.code != CUPTI_ERROR_INVALID_METRIC_NAME)
            return attempt_check(attempt, lookup.call, lookup.code);
    }
    return true;
}

static bool build_image(struct counter_config *config, struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, numMetrics,
               .pHostObject = config->host, .ppMetricNames = config->names,
               .numMetrics = config->count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, configImageSize,
               .pHostObject = config->host);

    if (!ATTEMPT(attempt, cupti, cuptiProfilerHostConfigAddMetrics, add) ||
        !ATTEMPT(attempt, cupti, cuptiProfilerHostGetConfigImageSize, size) ||
        !allocate(&config->image, size->configImageSize, "cuptiProfilerHostGetConfigImage",
                  attempt))
        return false;
    config->image_size = size->configImageSize;

    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, image, pConfigImage,
               .pHostObject = config->host, .configImageSize = config->image_size,
               .pConfigImage = config->image);
    return ATTEMPT(attempt, cupti, cuptiProfilerHostGetConfigImage, image);
}

static bool check_passes(struct counter_config *config, struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, query, numOfPasses,
               .configImageSize = config->image_size, .pConfigImage = config->image);

    if (!ATTEMPT(attempt, cupti, cuptiProfilerHostGetNumOfPasses, query))
        return false;
    config->passes = query->numOfPasses;
    return config->passes == 1 ||
           attempt_refuse(attempt, "cuptiProfilerHostGetNumOfPasses", CUPTI_ERROR_NOT_COMPATIBLE,
                          "the counters need several passes here, and kernels are never replayed");
}

static bool is_dram(const struct counter *counter)
{
    return counter->metric == METRIC_DRAM_READ_BYTES || counter->metric == METRIC_DRAM_WRITE_BYTES;
}

static bool schedule(struct counter_config *config, const char *chip, bool with_dram,
                     struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host, pHostObject,
               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
               .pCounterAvailabilityImage = config->availability);

    if (!ATTEMPT(attempt, cupti, cuptiProfilerHostInitialize, host))
        return false;
    config->host = host->pHostObject;
    for (size_t row = 0; row < COUNT_OF(counters); row++)
        if ((with_dram || !is_dram(&counters[row])) && !choose_name(config, row, attempt))
            return false;
    return build_image(config, attempt);
}

static void forget_schedule(struct counter_config *config)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, host, pHostObject,
               .pHostObject = config->host);

    if (config->host)
        cupti.cuptiProfilerHostDeinitialize(host);
    free(config->image);
    *config = (struct counter_config){
        .availability = config->availability, .chip = config->chip, .support = config->support};
}

/* A metric that the chip has and this device withholds fails late, and spoils the host object. */
bool counter_config_for_chip(struct counter_config *config, const char *chip,
                             struct attempt *attempt)
{
    struct attempt with_dram = {.announce = attempt->announce};

    if (schedule(config, chip, true, &with_dram))
        return check_passes(config, attempt);
    if (!config->has_dram)
        return attempt_refuse(attempt, with_dram.call, with_dram.code, with_dram.detail);
    forget_schedule(config);
    return schedule(config, chip, false, attempt) && check_passes(config, attempt);
}

static bool check_support(struct counter_config *config, int device, struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_DeviceSupported_Params, support, api, .cuDevice = device,
               .api = CUPTI_PROFILER_RANGE_PROFILING);

    if (!ATTEMPT(attempt, cupti, cuptiProfilerDeviceSupported, support))
        return false;
    config->support = *support;
    /* Later releases add levels of partial support, which are worth a try. */
    if (support->isSupported != CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED &&
        support->isSupported != CUPTI_PROFILER_CONFIGURATION_DISABLED)
        return true;
    return attempt_refuse(attempt, "cuptiProfilerDeviceSupported", CUPTI_ERROR_NOT_SUPPORTED,
                          "CUPTI cannot read counters on this device");
}

static bool read_availability(struct counter_config *config, CUcontext context,
                              struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, query, pCounterAvailabilityImage,
               .ctx = context);

    if (!ATTEMPT(attempt, cupti, cuptiProfilerGetCounterAvailability, query) ||
        !allocate(&config->availability, query->counterAvailabilityImageSize,
                  "cuptiProfilerGetCounterAvailability", attempt))
        return false;
    query->pCounterAvailabilityImage = config->availability;
    return ATTEMPT(attempt, cupti, cuptiProfilerGetCounterAvailability, query);
}

bool counter_config_for_device(struct counter_config *config, CUcontext context, int device,
                               struct attempt *attempt)
{
    PARAMETERS(CUpti_Profiler_Initialize_Params, profiler, pPriv);
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, pChipName, .deviceIndex = (size_t)device);

    cupti_load_counter_libraries();
    if (!ATTEMPT(attempt, cupti, cuptiProfilerInitialize, profiler) ||
        !check_support(config, device, attempt) ||
        !ATTEMPT(attempt, cupti, cuptiDeviceGetChipName, chip))
        return false;
    config->chip = chip->pChipName;
    /* The calls that were refused on the way may have switched activity records off. */
    return read_availability(config, context, attempt) &&
           counter_config_for_chip(config, config->chip, attempt) && activity_enable(attempt);
}

void counter_config_figures(const struct counter_config *config, const double *values,
                            struct figures *figures)
{
    for (size_t row = 0; row < COUNT_OF(counters); row++)
        figures->of[counters[row].metric] = figure_missing(CAUSE_COUNTER_ABSENT);
    figures->of[METRIC_DRAM_READ_BYTES] = figure_missing(CAUSE_DRAM_NOT_COUNTED);
    figures->of[METRIC_DRAM_WRITE_BYTES] = figure_missing(CAUSE_DRAM_NOT_COUNTED);
    for (size_t i = 0; i < COUNT_OF(second_pass_metrics); i++)
        figures->of[second_pass_metrics[i]] = figure_missing(CAUSE_NEEDS_SECOND_PASS);
    for (size_t i = 0; i < config->count; i++) {
        const struct counter *counter = &counters[config->rows[i]];
        /* At most zero is zero. */
        enum bound bound = values[i] > 0 ? counter->bound : BOUND_EXACT;

        figures->of[counter->metric] = isfinite(values[i]) && values[i] >= 0
                                           ? figure_bounded(values[i], SOURCE_MEASURED, bound)
                                           : figure_missing(CAUSE_COUNTER_UNREADABLE);
    }
}
