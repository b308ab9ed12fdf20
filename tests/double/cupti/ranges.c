/* The range profiler's half that needs a GPU. Calls out of order abort. */
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "tests/double/cupti/library.h"

#define DATA_MAGIC 0x617461646c627564ULL

/* The sizes of CUPTI 12.6, which every later version accepts; newer headers give larger ones. */
enum { AVAILABILITY_PARAMETERS_BYTES = 40, SUPPORT_PARAMETERS_BYTES = 52 };
enum { AVAILABILITY_IMAGE_BYTES = 256, PENDING_LIMIT = 64 };

/* The start of a counter data image; its ranges follow. */
struct counter_data {
    uint64_t magic, metrics, capacity, count;
    struct kernel_counts ranges[];
};

struct CUpti_RangeProfiler_Object {
    CUcontext context; /* NULL unless enabled */
    bool orphaned;     /* its context ended while it was enabled */
    pthread_t enabled_by;
    bool started;
    unsigned pushed;
    uint64_t metrics;
    CUpti_RangeProfiler_SetConfig_Params config;
    uint64_t config_hash;
    struct kernel_counts pending[PENDING_LIMIT];
    size_t pending_count, dropped;
};

typedef struct CUpti_RangeProfiler_Object profiler;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static profiler profilers[DRIVER_MAX_DEVICES];
static atomic_uint enabled_count;
static atomic_bool initialized, was_enabled;

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_Profiler_Initialize_Params);
    initialized = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_Profiler_DeInitialize_Params);
    initialized = false;
    return CUPTI_SUCCESS;
}

static void require_initialized(const char *call)
{
    if (!initialized)
        violation("%s before cuptiProfilerInitialize", call);
}

static CUpti_Profiler_Support_Level support_of(const char *feature)
{
    return string_equal(behaviours.unsupported, feature) ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                                                         : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params *pParams)
{
    RETURN_ON_FAILURE(library_enter_sized(__func__, pParams, SUPPORT_PARAMETERS_BYTES));
    require_initialized(__func__);
    if ((uint64_t)pParams->cuDevice >= behaviours.devices)
        return CUPTI_ERROR_INVALID_DEVICE;
    pParams->isSupported = behaviours.unsupported ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                                                  : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    pParams->architecture = support_of("architecture");
    pParams->sli = support_of("sli");
    pParams->vGpu = support_of("vgpu");
    pParams->confidentialCompute = support_of("confidential");
    pParams->cmp = support_of("cmp");
    pParams->wsl = support_of("wsl");
    return CUPTI_SUCCESS;
}

static const char *chip_name(void)
{
    static const char *const chips[] = {
        [70] = "GV100", [75] = "TU102", [80] = "GA100",  [86] = "GA102",  [87] = "GA10B",
        [89] = "AD102", [90] = "GH100", [100] = "GB100", [120] = "GB202", [121] = "GB20B",
    };

    if (behaviours.chip)
        return behaviours.chip;
    if (behaviours.arch >= COUNT_OF(chips) || !chips[behaviours.arch])
        violation("this architecture needs the behaviour chip=NAME");
    return chips[behaviours.arch];
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams)
{
    if (behaviours.no_device && library_version() >= 130000)
        crash(__func__);
    ENTER_SIZED(pParams, CUpti_Device_GetChipName_Params);
    require_initialized(__func__);
    if (pParams->deviceIndex >= behaviours.devices)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->pChipName = chip_name();
    return CUPTI_SUCCESS;
}

/* NULL stands for the current context. */
static struct driver_place require_current(CUcontext context, const char *call)
{
    CUcontext current = NULL;

    UNWATCHED(cuCtxGetCurrent(&current));
    if (!current || (context && context != current))
        violation("%s while its context is not current", call);
    return double_context(current, call);
}

CUptiResult
cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *pParams)
{
    RETURN_ON_FAILURE(library_enter_sized(__func__, pParams, AVAILABILITY_PARAMETERS_BYTES));
    if (library_version() >= 130100)
        ((char *)pParams)[AVAILABILITY_PARAMETERS_BYTES] = false; /* its new field's default */
    require_initialized(__func__);

    unsigned device = require_current(pParams->ctx, __func__).device;

    if (!pParams->pCounterAvailabilityImage) {
        pParams->counterAvailabilityImageSize = AVAILABILITY_IMAGE_BYTES;
        return CUPTI_SUCCESS;
    }
    if (behaviours.deny_counters)
        return library_refuse_counters(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    if (pParams->counterAvailabilityImageSize < AVAILABILITY_IMAGE_BYTES)
        return CUPTI_ERROR_INVALID_PARAMETER;
    memset(pParams->pCounterAvailabilityImage, 0xFF, AVAILABILITY_IMAGE_BYTES);
    pthread_mutex_lock(&lock);

    bool busy = profilers[device].context;

    pthread_mutex_unlock(&lock);
    return busy ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_Enable_Params);
    require_initialized(__func__);

    struct driver_place place = require_current(pParams->ctx, __func__);
    profiler *object = &profilers[place.device];

    if (behaviours.deny_counters)
        return library_refuse_counters(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    pthread_mutex_lock(&lock);
    if (object->context)
        violation("a second range profiler on device %u", place.device);
    *object = (profiler){.context = place.context, .enabled_by = pthread_self()};
    enabled_count++;
    was_enabled = true;
    pthread_mutex_unlock(&lock);
    pParams->pRangeProfilerObject = object;
    journal("enabled %u", place.device);
    return CUPTI_SUCCESS;
}

/* Checks the object, and returns with the lock held. */
static profiler *acquire(profiler *object, bool needs_current, const char *call)
{
    CUcontext current = NULL;

    UNWATCHED(cuCtxGetCurrent(&current));
    pthread_mutex_lock(&lock);
    if (object < profilers || object >= profilers + DRIVER_MAX_DEVICES)
        violation("%s on something that is no range profiler", call);
    if (!object->context)
        violation(object->orphaned ? "%s on a destroyed context" : "%s after Disable", call);
    if (needs_current && object->context != current)
        violation("%s while its context is not current", call);
    return object;
}

static CUptiResult release(CUptiResult result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_Disable_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, false, __func__);

    if (object->started && !behaviours.fail)
        violation("Disable between Start and Stop");
    object->context = NULL;
    enabled_count--;
    journal("disabled %td", object - profilers);
    return release(CUPTI_SUCCESS);
}

bool ranges_enabled_by_another_thread(void)
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (const profiler *object = profilers; object < profilers + DRIVER_MAX_DEVICES; object++)
        found |= object->context && !pthread_equal(object->enabled_by, pthread_self());
    pthread_mutex_unlock(&lock);
    return found;
}

void ranges_context_ending(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (profiler *object = profilers; object < profilers + DRIVER_MAX_DEVICES; object++) {
        if (object->context == context) {
            *object = (profiler){.orphaned = true};
            enabled_count--;
        }
    }
    pthread_mutex_unlock(&lock);
}

CUptiResult
cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_GetCounterDataSize_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    if (!pParams->numMetrics || !pParams->maxNumOfRanges ||
        pParams->maxNumRangeTreeNodes < pParams->maxNumOfRanges)
        return release(CUPTI_ERROR_INVALID_PARAMETER);
    object->metrics = 0;
    for (size_t i = 0; i < pParams->numMetrics; i++)
        object->metrics |= host_metric_bit(pParams->pMetricNames[i]);
    pParams->counterDataSize =
        sizeof(struct counter_data) + pParams->maxNumOfRanges * sizeof(struct kernel_counts);
    return release(CUPTI_SUCCESS);
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_CounterDataImage_Initialize_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);
    struct counter_data *data = (struct counter_data *)pParams->pCounterData;

    if (!object->metrics)
        violation("%s before GetCounterDataSize", __func__);
    if (!data || pParams->counterDataSize <= sizeof *data)
        return release(CUPTI_ERROR_INVALID_PARAMETER);
    *data = (struct counter_data){
        .magic = DATA_MAGIC,
        .metrics = object->metrics,
        .capacity = (pParams->counterDataSize - sizeof *data) / sizeof data->ranges[0],
    };
    return release(CUPTI_SUCCESS);
}

static struct counter_data *counter_data_of(const uint8_t *image, size_t size)
{
    struct counter_data *data = (struct counter_data *)image;

    return data && size > sizeof *data && data->magic == DATA_MAGIC ? data : NULL;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_SetConfig_Params);

    size_t passes = host_pass_count(pParams->pConfig, pParams->configSize);
    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    if (object->started)
        violation("SetConfig between Start and Stop");
    if (!counter_data_of(pParams->pCounterDataImage, pParams->counterDataImageSize))
        violation("SetConfig before CounterDataImageInitialize");
    if (passes > 1 && !behaviours.allow_passes)
        violation("a config of %zu passes replays the program's kernels", passes);
    if (!passes || pParams->range != CUPTI_AutoRange || pParams->replayMode != CUPTI_KernelReplay ||
        !pParams->maxRangesPerPass || pParams->numNestingLevels != 1 ||
        pParams->minNestingLevel != 1 || pParams->passIndex || pParams->targetNestingLevel > 1)
        return release(CUPTI_ERROR_INVALID_PARAMETER);
    memcpy(&object->config, pParams, pParams->structSize);
    object->config_hash = hash_bytes(pParams->pConfig, pParams->configSize);
    return release(CUPTI_SUCCESS);
}

static struct counter_data *require_live_images(const profiler *object, const char *call)
{
    const CUpti_RangeProfiler_SetConfig_Params *config = &object->config;
    struct counter_data *data =
        counter_data_of(config->pCounterDataImage, config->counterDataImageSize);

    if (!config->pConfig)
        violation("%s before SetConfig", call);
    if (!data || hash_bytes(config->pConfig, config->configSize) != object->config_hash)
        violation("%s after an image of SetConfig was freed or changed", call);
    return data;
}

static void trace_own_kernel(void)
{
    struct driver_launch launch = {require_current(NULL, __func__), .grid = {1, 1, 1},
                                   .block = {1, 1, 1}};
    struct kernel_run run = {&launch, "WaitNs", .start_ns = clock_wall_ns()};

    activity_add_kernel(&run, RECORD_WHOLE);
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_Start_Params);
    if (double_capture_is_open())
        violation("Start while a stream is being captured");
    if (behaviours.own_kernel)
        trace_own_kernel();

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    require_live_images(object, __func__);
    if (object->started)
        violation("Start between Start and Stop");
    object->started = true;
    return release(CUPTI_SUCCESS);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_Stop_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    if (!object->started || (object->pushed && !behaviours.fail))
        violation("Stop without Start, or inside a pushed range");
    object->started = false;
    pParams->passIndex = 0;
    pParams->targetNestingLevel = object->config.targetNestingLevel;
    pParams->isAllPassSubmitted = true;
    return release(CUPTI_SUCCESS);
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_PushRange_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    if (!object->started)
        violation("PushRange before Start");
    object->pushed++;
    return release(CUPTI_SUCCESS);
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_PopRange_Params);

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);

    if (!object->pushed)
        violation("PopRange without PushRange");
    object->pushed--;
    return release(CUPTI_SUCCESS);
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_DecodeData_Params);
    buffers_complete();

    profiler *object = acquire(pParams->pRangeProfilerObject, true, __func__);
    struct counter_data *data = require_live_images(object, __func__);

    if (object->started && !behaviours.fail)
        violation("DecodeData before Stop");
    for (size_t i = 0; i < object->pending_count; i++) {
        if (data->count < data->capacity)
            data->ranges[data->count++] = object->pending[i];
        else
            object->dropped++;
    }
    pParams->numOfRangeDropped = object->dropped;
    object->pending_count = object->dropped = 0;
    return release(CUPTI_SUCCESS);
}

CUptiResult
cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *pParams)
{
    ENTER_SIZED(pParams, CUpti_RangeProfiler_GetCounterDataInfo_Params);

    const struct counter_data *data =
        counter_data_of(pParams->pCounterDataImage, pParams->counterDataImageSize);

    if (!data)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->numTotalRanges = data->count;
    return CUPTI_SUCCESS;
}

const struct kernel_counts *ranges_read(const uint8_t *image, size_t size, size_t index,
                                        uint64_t *metrics)
{
    const struct counter_data *data = counter_data_of(image, size);

    if (!data)
        return NULL;
    if (index >= data->count)
        violation("range %zu was asked of an image that has %zu", index, (size_t)data->count);
    *metrics = data->metrics;
    return &data->ranges[index];
}

static void add_ranges(profiler *object, const struct kernel_run *run)
{
    size_t limit = MIN(object->config.maxRangesPerPass, PENDING_LIMIT);

    if (strcasestr(run->name, "nccl") || strcasestr(run->name, "nvshmem"))
        violation("%s waits for other kernels, so it hangs under the range profiler", run->name);
    journal("counted %s", run->name);
    if (behaviours.push_required && !(object->pushed && object->config.targetNestingLevel == 1))
        return;
    for (uint64_t i = 0; i < behaviours.ranges; i++) {
        if (object->pending_count < limit)
            object->pending[object->pending_count++] = run->counts;
        else
            object->dropped++;
    }
}

static bool spans_launch(const char *span, bool started)
{
    return string_equal(span, "enabled") || (started && string_equal(span, "bracket"));
}

enum visibility ranges_count_kernel(const struct kernel_run *run)
{
    profiler *object = &profilers[run->launch->place.device];

    if (!enabled_count && was_enabled && string_equal(behaviours.omit_records, "ever-after"))
        return RECORD_OMITTED;
    if (!enabled_count && was_enabled && string_equal(behaviours.zero_times, "ever-after"))
        return RECORD_UNTIMED;
    if (!enabled_count)
        return RECORD_WHOLE;
    pthread_mutex_lock(&lock);

    bool enabled = object->context == run->launch->place.context;
    bool started = enabled && object->started;

    if (started)
        add_ranges(object, run);
    pthread_mutex_unlock(&lock);
    if (started && behaviours.counted_ms)
        clock_sleep_ns((int64_t)behaviours.counted_ms * MILLISECOND_NS);
    if (started && behaviours.hang_counted)
        block_for_good(run->name);
    if (started && behaviours.crash_counted)
        crash(run->name);
    if (enabled && spans_launch(behaviours.omit_records, started))
        return RECORD_OMITTED;
    return enabled && spans_launch(behaviours.zero_times, started) ? RECORD_UNTIMED : RECORD_WHOLE;
}
