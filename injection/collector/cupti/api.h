/* CUPTI 12 or 13, bound at run time. */
#pragma once

#include <stdbool.h> /* before NVIDIA's headers, which use bool without it */

#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "base/error.h"

#define CUPTI_TRACING_FUNCTIONS(X)    \
    X(cuptiGetVersion)                \
    X(cuptiGetResultString)           \
    X(cuptiGetLastError)              \
    X(cuptiGetCallbackState)          \
    X(cuptiGetTimestamp)              \
    X(cuptiSubscribe)                 \
    X(cuptiEnableCallback)            \
    X(cuptiGetContextId)              \
    X(cuptiGetDeviceId)               \
    X(cuptiGetStreamIdEx)             \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable)            \
    X(cuptiActivityFlushAll)          \
    X(cuptiActivityGetNextRecord)     \
    X(cuptiActivityGetNumDroppedRecords)

/* Complete from CUDA 12.6 Update 2. */
#define CUPTI_COUNTER_FUNCTIONS(X)                  \
    X(cuptiProfilerInitialize)                      \
    X(cuptiProfilerDeviceSupported)                 \
    X(cuptiProfilerGetCounterAvailability)          \
    X(cuptiDeviceGetChipName)                       \
    X(cuptiProfilerHostInitialize)                  \
    X(cuptiProfilerHostDeinitialize)                \
    X(cuptiProfilerHostGetMetricProperties)         \
    X(cuptiProfilerHostConfigAddMetrics)            \
    X(cuptiProfilerHostGetConfigImageSize)          \
    X(cuptiProfilerHostGetConfigImage)              \
    X(cuptiProfilerHostGetNumOfPasses)              \
    X(cuptiProfilerHostEvaluateToGpuValues)         \
    X(cuptiRangeProfilerEnable)                     \
    X(cuptiRangeProfilerDisable)                    \
    X(cuptiRangeProfilerGetCounterDataSize)         \
    X(cuptiRangeProfilerCounterDataImageInitialize) \
    X(cuptiRangeProfilerSetConfig)                  \
    X(cuptiRangeProfilerStart)                      \
    X(cuptiRangeProfilerStop)                       \
    X(cuptiRangeProfilerPushRange)                  \
    X(cuptiRangeProfilerPopRange)                   \
    X(cuptiRangeProfilerDecodeData)                 \
    X(cuptiRangeProfilerGetCounterDataInfo)

struct cupti_api {
#define FIELD(name) __typeof__(name) *name;
    CUPTI_TRACING_FUNCTIONS(FIELD)
    CUPTI_COUNTER_FUNCTIONS(FIELD)
#undef FIELD
    const char *path;
    uint32_t version;
    bool has_counters;
};

/* Valid once cupti_load has succeeded. */
extern struct cupti_api cupti;

/* As cuptiGetVersion gives them. The updates of a release follow it: 130001 is 13.0 Update 1. */
#define CUPTI_VERSION_12_9 27
#define CUPTI_VERSION_13_0 130000

/* Borrows the path for good. Load the driver first: CUPTI 13.2 crashes without it. */
bool cupti_load(const char *path, struct error *err);

/* Call before any counter function. It is left until then because it maps about 100 MB. */
void cupti_load_counter_libraries(void);

/* CUPTI opens those with RTLD_DEEPBIND, at the sight of which a sanitizer ends the program. */
bool cupti_would_meet_sanitizer(void);

/*
 * CUPTI refuses a structSize newer than itself, and the structures grow. So each is given the size
 * that it had in 12.6, by naming the field that then came last. Later releases accept that size,
 * but write defaults into their new fields all the same, so a second structure follows as room.
 */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define PARAMETERS(type, name, last_field, ...) \
    type name[2] = {{.structSize = SIZE_THROUGH(type, last_field), __VA_ARGS__}}
