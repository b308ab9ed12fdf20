/* Other clients of CUPTI in the program: what they do to a tool, and what only they call. */
#include <stdlib.h>

#include "tests/double/cupti/library.h"

static void ignore_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
}

static void finalize(void)
{
    callbacks_reset();
    activity_disable_all();
    buffers_forget_client();
    journal("finalized");
}

void clients_after_launch(void)
{
    static atomic_ullong launches;
    CUpti_SubscriberHandle subscriber;

    /* The probe is no program, and has no other clients. */
    if (!(behaviours.refused_after || behaviours.finalized_after) ||
        !getenv("CUDA_INJECTION64_PATH"))
        return;

    uint64_t number = ++launches;

    if (number == behaviours.refused_after)
        cuptiSubscribe(&subscriber, ignore_callback, NULL);
    if (number == behaviours.finalized_after) {
        buffers_complete();
        buffers_flush(true);
        finalize();
    }
}

CUptiResult cuptiFinalize(void)
{
    if (double_is_tool(__builtin_return_address(0)))
        violation("cuptiFinalize, which crashes programs that use graphs");
    ENTER();
    finalize();
    return CUPTI_SUCCESS;
}

/* PyTorch's profiler makes the calls below. They ask for records that the double does not write. */

CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable)
{
    (void)enable;
    return library_enter(__func__);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable)
{
    (void)cbid, (void)enable;
    return library_enter(__func__);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable)
{
    (void)cbid, (void)enable;
    return library_enter(__func__);
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id)
{
    (void)kind, (void)id;
    return library_enter(__func__);
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t *lastId)
{
    (void)kind;
    if (lastId)
        *lastId = 0;
    return library_enter(__func__);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    (void)domain, (void)cbid;
    *name = NULL;
    return CUPTI_ERROR_INVALID_PARAMETER;
}
