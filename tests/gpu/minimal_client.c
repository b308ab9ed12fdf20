/*
 * The least that any tracer costs: CUPTI's records, thrown away. Inject it through
 * CUDA_INJECTION64_PATH, with CUPTI's path in MINIMAL_CUPTI. MINIMAL_CALLBACKS adds an empty
 * callback around each launch.
 */
#include <stdlib.h>

#include "injection/collector/cupti/api.h"

static void lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(MIB);
    *size = *buffer ? MIB : 0;
    *record_limit = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    (void)context, (void)stream, (void)size, (void)valid;
    free(buffer);
}

static void ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
}

EXPORTED int InitializeInjection(void)
{
    const char *path = getenv("MINIMAL_CUPTI");
    CUpti_SubscriberHandle subscriber;

    if (!path || !cupti_load(path, NULL) || cupti.cuptiActivityRegisterCallbacks(lend, discard) ||
        cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort();
    if (getenv("MINIMAL_CALLBACKS") &&
        (cupti.cuptiSubscribe(&subscriber, ignore, NULL) ||
         cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                   CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)))
        abort();
    return 1;
}
