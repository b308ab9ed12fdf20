#include "injection/collector/counters/session.h"

#include <stdlib.h>

#include "injection/collector/cupti/activity.h"

/* Room for a second range, so that a stray kernel shows. The pushed range is a node too. */
enum { RANGE_LIMIT = 2, TREE_NODE_LIMIT = RANGE_LIMIT + 1 };

static bool make_data_image(struct counter_session *session, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size, counterDataSize,
               .pRangeProfilerObject = session->profiler, .pMetricNames = session->config->names,
               .numMetrics = session->config->count, .maxNumOfRanges = RANGE_LIMIT,
               .maxNumRangeTreeNodes = TREE_NODE_LIMIT);

    if (!ATTEMPT(attempt, cupti, cuptiRangeProfilerGetCounterDataSize, size))
        return false;
    session->data_size = size->counterDataSize;
    session->data = calloc(1, session->data_size);
    if (!session->data)
        return attempt_refuse(attempt, "cuptiRangeProfilerCounterDataImageInitialize",
                              CUPTI_ERROR_OUT_OF_MEMORY, "out of memory");

    PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, image, pCounterData,
               .pRangeProfilerObject = session->profiler, .counterDataSize = session->data_size,
               .pCounterData = session->data);
    return ATTEMPT(attempt, cupti, cuptiRangeProfilerCounterDataImageInitialize, image);
}

/* With a config of one pass, kernel replay runs the kernel once and saves no memory. */
static bool configure(struct counter_session *session, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, config, targetNestingLevel,
               .pRangeProfilerObject = session->profiler, .configSize = session->config->image_size,
               .pConfig = session->config->image, .counterDataImageSize = session->data_size,
               .pCounterDataImage = session->data, .range = CUPTI_AutoRange,
               .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = RANGE_LIMIT,
               .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0,
               .targetNestingLevel = session->nesting == NESTING_PUSHED ? 1 : 0);

    return ATTEMPT(attempt, cupti, cuptiRangeProfilerSetConfig, config);
}

bool counter_session_open(struct counter_session *session, struct counter_config *config,
                          CUcontext context, enum nesting nesting, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_Enable_Params, enable, pRangeProfilerObject, .ctx = context);

    *session = (struct counter_session){.config = config, .nesting = nesting};
    if (!ATTEMPT(attempt, cupti, cuptiRangeProfilerEnable, enable))
        return false;
    session->profiler = enable->pRangeProfilerObject;
    return make_data_image(session, attempt) && configure(session, attempt);
}

bool counter_session_start(struct counter_session *session, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_Start_Params, start, pRangeProfilerObject,
               .pRangeProfilerObject = session->profiler);
    PARAMETERS(CUpti_RangeProfiler_PushRange_Params, push, pRangeName,
               .pRangeProfilerObject = session->profiler, .pRangeName = "warpstat");

    session->started = ATTEMPT(attempt, cupti, cuptiRangeProfilerStart, start);
    if (!session->started || session->nesting == NESTING_BARE)
        return session->started;
    session->pushed = ATTEMPT(attempt, cupti, cuptiRangeProfilerPushRange, push);
    return session->pushed;
}

bool counter_session_stop(struct counter_session *session, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_PopRange_Params, pop, pRangeProfilerObject,
               .pRangeProfilerObject = session->profiler);
    PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, isAllPassSubmitted,
               .pRangeProfilerObject = session->profiler);
    bool popped = !session->pushed || ATTEMPT(attempt, cupti, cuptiRangeProfilerPopRange, pop);
    bool stopped = !session->started || ATTEMPT(attempt, cupti, cuptiRangeProfilerStop, stop);

    session->pushed = session->started = false;
    return popped && stopped;
}

bool counter_session_read(struct counter_session *session, struct figures *figures,
                          struct attempt *attempt)
{
    double values[COUNTER_LIMIT] = {0};
    PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decode, numOfRangeDropped,
               .pRangeProfilerObject = session->profiler);
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info, numTotalRanges,
               .pCounterDataImage = session->data, .counterDataImageSize = session->data_size);
    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate, pMetricValues,
               .pHostObject = session->config->host, .pCounterDataImage = session->data,
               .counterDataImageSize = session->data_size, .rangeIndex = 0,
               .ppMetricNames = session->config->names, .numMetrics = session->config->count,
               .pMetricValues = values);

    if (!ATTEMPT(attempt, cupti, cuptiRangeProfilerDecodeData, decode) ||
        !ATTEMPT(attempt, cupti, cuptiRangeProfilerGetCounterDataInfo, info))
        return false;
    session->ranges = info->numTotalRanges + decode->numOfRangeDropped;
    if (info->numTotalRanges == 0)
        session->ranges = 0;
    if (session->ranges != 1)
        return true;
    if (!ATTEMPT(attempt, cupti, cuptiProfilerHostEvaluateToGpuValues, evaluate))
        return false;
    counter_config_figures(session->config, values, figures);
    return true;
}

bool counter_session_close(struct counter_session *session, struct attempt *attempt)
{
    PARAMETERS(CUpti_RangeProfiler_Disable_Params, disable, pRangeProfilerObject,
               .pRangeProfilerObject = session->profiler);
    bool stopped = counter_session_stop(session, attempt);
    bool disabled =
        !session->profiler || ATTEMPT(attempt, cupti, cuptiRangeProfilerDisable, disable);

    /* A profiler that is still enabled may still write to its image. */
    if (disabled)
        free(session->data);
    /* A refused profiler call can switch activity records off. */
    if (attempt->call)
        activity_enable(&(struct attempt){0});
    session->profiler = NULL;
    session->data = NULL;
    return stopped && disabled;
}
