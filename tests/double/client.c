/*
 * A small CUPTI client, which proves that the double's checks can fail: $MISTAKE names the rule
 * that it breaks. It prints what it is given, and brackets every launch if $COUNTERS is set.
 */
#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUFFER_BYTES = 4096 };

#define CALL(function, type, variable, ...)                          \
    type variable = {.structSize = type##_STRUCT_SIZE, __VA_ARGS__}; \
    if (failed(#function, function(&variable)))                      \
    return

static const char *metrics[] = {
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "smsp__sass_inst_executed_op_local_ld.sum", /* needs a pass of its own */
};
static CUpti_Profiler_Host_Object *host;
static CUpti_RangeProfiler_Object *profiler;
static _Alignas(8) uint8_t config[1 << 16], counter_data[1 << 12];
static size_t config_size, counter_data_size;

static bool making(const char *mistake)
{
    const char *chosen = getenv("MISTAKE");

    return chosen && strcmp(chosen, mistake) == 0;
}

static bool failed(const char *call, CUptiResult result)
{
    if (result != CUPTI_SUCCESS)
        printf("%s %d\n", call, result);
    return result != CUPTI_SUCCESS;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    static _Alignas(8) uint8_t dirty[BUFFER_BYTES + 1] = {[100] = 1};

    *buffer = making("misaligned") ? dirty + 1 : making("not-zeroed") ? dirty : NULL;
    if (!*buffer && !making("declined"))
        *buffer = calloc(1, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *record_limit = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    CUpti_Activity *record = NULL;
    CUptiResult result;

    (void)context, (void)stream, (void)size;
    if (making("flush-in-buffer-callback"))
        cuptiActivityFlushAll(0);
    while ((result = cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS) {
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;

        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            printf("kernel %d %llu\n", kernel->gridX,
                   (unsigned long long)(kernel->end - kernel->start));
        else
            printf("other\n");
    }
    printf("buffer %zu %d\n", used, result);
    free(buffer);
}

static void configure(void)
{
    CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, start,
         .pPriv = making("private") ? &host : NULL);
    CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, chip);
    CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params, made,
         .pChipName = chip.pChipName);
    CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params, add,
         .pHostObject = made.pHostObject, .ppMetricNames = metrics,
         .numMetrics = making("two-passes") ? 2 : 1);
    CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params, size,
         .pHostObject = made.pHostObject);
    CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params, image,
         .pHostObject = made.pHostObject, .configImageSize = size.configImageSize,
         .pConfigImage = config);
    config_size = size.configImageSize;
    host = made.pHostObject;
}

static void start_counting(CUcontext context)
{
    CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);
    profiler = enable.pRangeProfilerObject;
    if (making("enable-twice"))
        cuptiRangeProfilerEnable(&enable);
    CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params, size,
         .pRangeProfilerObject = profiler, .pMetricNames = metrics, .numMetrics = 1,
         .maxNumOfRanges = 2, .maxNumRangeTreeNodes = 2);
    counter_data_size = size.counterDataSize;
    CALL(cuptiRangeProfilerCounterDataImageInitialize,
         CUpti_RangeProfiler_CounterDataImage_Initialize_Params, reset,
         .pRangeProfilerObject = profiler, .counterDataSize = counter_data_size,
         .pCounterData = counter_data);
    CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params, set,
         .pRangeProfilerObject = profiler, .configSize = config_size, .pConfig = config,
         .counterDataImageSize = counter_data_size, .pCounterDataImage = counter_data,
         .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 2,
         .numNestingLevels = 1, .minNestingLevel = 1);
    if (making("dead-image"))
        memset(config, 0, config_size);
    CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params, start,
         .pRangeProfilerObject = profiler);
}

static void stop_counting(void)
{
    double value;

    if (!making("no-stop")) {
        CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params, stop,
             .pRangeProfilerObject = profiler);
    }
    CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params, decode,
         .pRangeProfilerObject = profiler);
    CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params, info,
         .pCounterDataImage = counter_data, .counterDataImageSize = counter_data_size);
    printf("ranges %zu dropped %zu\n", info.numTotalRanges, decode.numOfRangeDropped);
    for (size_t i = 0; i < info.numTotalRanges + making("range-beyond"); i++) {
        CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
             evaluate, .pHostObject = host, .pCounterDataImage = counter_data,
             .counterDataImageSize = counter_data_size, .rangeIndex = i, .ppMetricNames = metrics,
             .numMetrics = 1, .pMetricValues = &value);
        printf("conflicts %g\n", value);
    }
    CALL(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params, disable,
         .pRangeProfilerObject = profiler);
}

static void *write_through_driver(void *address)
{
    return cuMemsetD8((CUdeviceptr)address, 1, 1) == CUDA_SUCCESS ? address : NULL;
}

static void misbehave_at_launch(const cuLaunchKernel_params *launch)
{
    char *data = *(char **)launch->kernelParams[1];
    pthread_t thread;

    if (making("driver-call-in-callback"))
        cuStreamQuery(NULL);
    if (making("write-directly"))
        ++*data;
    if (making("write-through-driver") &&
        !pthread_create(&thread, NULL, write_through_driver, data))
        pthread_join(thread, NULL);
    if (making("dead-context"))
        cuptiGetDeviceId((CUcontext)data, &(uint32_t){0});
    if (making("use-after-fork") && fork() == 0) {
        cuptiActivityFlushAll(0);
        _exit(0);
    }
    wait(NULL);
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *shown)
{
    const CUpti_CallbackData *call = shown;

    (void)unused, (void)id;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        if (making("flush-in-resource-callback"))
            cuptiActivityFlushAll(0);
    } else if (call->callbackSite == CUPTI_API_ENTER) {
        misbehave_at_launch(call->functionParams);
        if (getenv("COUNTERS") && !host)
            configure();
        if (host)
            start_counting(call->context);
    } else if (profiler) {
        stop_counting();
    }
}

static void finish(void)
{
    size_t dropped = 0;

    cuptiActivityFlushAll(0);
    printf("forced\n");
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    for (int i = 0; i < 2; i++)
        if (cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
            printf("dropped %zu\n", dropped);
}

__attribute__((destructor)) static void finish_late(void)
{
    if (making("use-after-teardown"))
        finish();
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;

    if (making("init-again"))
        cuInit(0);
    if (failed("cuptiSubscribe", cuptiSubscribe(&subscriber, on_callback, NULL)))
        return 1;
    cuptiEnableDomain(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1},
                              &(uint8_t){making("not-zeroed")});
    cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    atexit(finish);
    return 1;
}
