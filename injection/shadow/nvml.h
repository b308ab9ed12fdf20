/*
 * The few parts of NVML's interface that we use. Its header ships apart from the compiler's, so
 * they are declared here, and a test compares them with the real ones.
 */
#pragma once

enum {
    NVML_RESULT_SUCCESS = 0,
    NVML_RESULT_INVALID_ARGUMENT = 2,
    NVML_RESULT_NOT_SUPPORTED = 3,
    NVML_RESULT_NO_PERMISSION = 4,
    NVML_RESULT_NOT_FOUND = 6,
    NVML_RESULT_DRIVER_NOT_LOADED = 9,
    NVML_RESULT_UNKNOWN = 999,
};

enum { NVML_GPM_REQUEST_VERSION = 1, NVML_GPM_DRAM_BANDWIDTH = 10 };

struct nvml_device;
struct nvml_sample;

struct nvml_utilization {
    unsigned gpu_percent, memory_percent;
};

struct nvml_gpm_metric {
    unsigned id;
    int result;
    double value;
    const char *names[3];
};

struct nvml_gpm_request {
    unsigned version, metric_count;
    struct nvml_sample *earlier, *later;
    struct nvml_gpm_metric metrics[1024]; /* NVML's array grows with each release */
};

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device);
int nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *utilization);
int nvmlGpmSampleAlloc(struct nvml_sample **sample);
int nvmlGpmSampleGet(struct nvml_device *device, struct nvml_sample *sample);
int nvmlGpmMetricsGet(struct nvml_gpm_request *request);
