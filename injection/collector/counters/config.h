/* The hardware counters that warpstat reads, chosen and scheduled for one chip. */
#pragma once

#include "injection/collector/cupti/attempt.h"
#include "schemas/tables/metric.h"

#define COUNTER_LIMIT 9

/* Zeroed, it is empty. */
struct counter_config {
    CUpti_Profiler_Host_Object *host;
    const char *names[COUNTER_LIMIT];
    uint8_t rows[COUNTER_LIMIT]; /* each name's place in the table of counters */
    size_t count;
    bool has_dram;
    uint8_t *availability, *image;
    size_t image_size;
    size_t passes;

    /* From counter_config_for_device alone. */
    const char *chip;
    CUpti_Profiler_DeviceSupported_Params support;
};

/* Needs no GPU. Fails unless the counters fit in one pass. A config lives for good. */
bool counter_config_for_chip(struct counter_config *config, const char *chip,
                             struct attempt *attempt);

/* The same for a device, with `context` current on it and no session open. */
bool counter_config_for_device(struct counter_config *config, CUcontext context, int device,
                               struct attempt *attempt);

/* Turns values, in the order of `names`, into a launch's duration and all its traffic figures. */
void counter_config_figures(const struct counter_config *config, const double *values,
                            struct figures *figures);
