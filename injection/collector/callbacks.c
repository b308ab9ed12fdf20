#include "injection/collector/callbacks.h"

#include <errno.h>

#include "injection/collector/code/loads.h"
#include "injection/collector/code/memory_calls.h"
#include "injection/collector/launch/faults.h"
#include "injection/collector/launch/launches.h"
#include "injection/collector/launch/nodes.h"
#include "injection/collector/launch/window.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/graphs.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/targets.h"
#include "injection/collector/trace/drain.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"
#include "injection/recorder/recorder.h"
#include "injection/shadow/images.h"

/* The runtime may reach the driver for this by a private way, which raises no callback. */
#define RUNTIME_RESET CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020

typedef void api_handler(CUpti_CallbackId id, const CUpti_CallbackData *data);

static struct {
    CUpti_SubscriberHandle handle;
    atomic_bool listening;
} subscription;

static CUresult result_of(const CUpti_CallbackData *data)
{
    return *(const CUresult *)data->functionReturnValue;
}

/* The parameters of every call that begins a capture start with its stream. */
static void on_begin_capture(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    (void)id;
    if (data->callbackSite == CUPTI_API_ENTER) {
        gate_capture_begin();
    } else if (result_of(data) != CUDA_SUCCESS) {
        gate_capture_end();
    } else {
        gate_lock();
        graphs_begin_capture(*(const CUstream *)data->functionParams);
        gate_unlock();
    }
}

/* Some failures end the capture too. In doubt it counts as open, which only costs samples. */
static void on_end_capture(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    const cuStreamEndCapture_params *call = data->functionParams;

    (void)id;
    if (data->callbackSite == CUPTI_API_ENTER ||
        (result_of(data) != CUDA_SUCCESS &&
         result_of(data) != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED &&
         result_of(data) != CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
        return;

    bool has_graph = result_of(data) == CUDA_SUCCESS && call->phGraph && !policy_refusal();

    gate_lock();
    graphs_end_capture(call->hStream, has_graph ? *call->phGraph : NULL);
    gate_unlock();
    gate_capture_end();
}

static void on_switch(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER)
        window_switch(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
}

static void on_wait(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    (void)id;
    if (data->callbackSite == CUPTI_API_EXIT)
        faults_note(result_of(data));
}

static void on_unload(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    (void)id, (void)data;
    targets_note_unload();
}

/* NVIDIA's samples flush here: a context may take its undelivered records with it. */
static void on_teardown(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    (void)id;
    if (data->callbackSite == CUPTI_API_ENTER && teardown_postpone()) {
        drain_before_teardown();
        teardown_allow();
    }
}

static api_handler *const api_handlers[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz] = launches_on_launch,
    [CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds] = on_wait,
    [CUPTI_DRIVER_TRACE_CBID_cuProfilerStart] = on_switch,
    [CUPTI_DRIVER_TRACE_CBID_cuProfilerStop] = on_switch,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz] = on_begin_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture] = on_end_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz] = on_end_capture,
    [CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy] = on_teardown,
    [CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2] = on_teardown,
    [CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset] = on_teardown,
    [CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2] = on_teardown,
    [CUPTI_DRIVER_TRACE_CBID_cuModuleUnload] = on_unload,
    [CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload] = on_unload,
};

static api_handler *handler_of(CUpti_CallbackId id)
{
    return id < COUNT_OF(api_handlers) ? api_handlers[id] : NULL;
}

static void on_api(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    api_handler *handler = handler_of(id);

    loads_on_call(id, data, !policy_refusal());
    memory_calls_on_call(id, data);
    nodes_on_call(id, data);
    if (handler)
        handler(id, data);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        loads_on_cubin(data);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        worker_forget_context(data->context);
        images_forget_context(data->context);
        targets_note_unload();
    }
}

static void on_state(const CUpti_StateData *data)
{
    recorder_add_note(&(struct note_record){.cause = CAUSE_CUPTI_COMPLAINED,
                                            .detail = data->notification.message,
                                            .code = data->notification.result});
}

static COLD void on_other(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    int saved_errno = errno;

    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_api(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == RUNTIME_RESET)
        on_teardown(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        on_state(data);
    errno = saved_errno;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (!subscription.listening)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && handler_of(id) == launches_on_launch)
        launches_on_launch(id, data);
    else
        on_other(domain, id, data);
}

/* An older CUPTI refuses the ids of calls that it has never heard of, which does no harm. */
static void enable_api(CUpti_SubscriberHandle subscriber, CUpti_CallbackId id)
{
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

bool callbacks_subscribe(struct attempt *attempt)
{
    CUpti_SubscriberHandle subscriber;

    if (!ATTEMPT(attempt, cupti, cuptiSubscribe, &subscriber, on_callback, NULL) ||
        !ATTEMPT(attempt, cupti, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                 CUPTI_CBID_RESOURCE_MODULE_LOADED) ||
        !ATTEMPT(attempt, cupti, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING))
        return false;
    for (CUpti_CallbackId id = 0; id < COUNT_OF(api_handlers); id++)
        if (api_handlers[id] || loads_wants(id) ||
            ((memory_calls_wants(id) || nodes_wants(id)) && !policy_refusal()))
            enable_api(subscriber, id);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_ERROR);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, RUNTIME_RESET);
    subscription.handle = subscriber;
    return true;
}

static bool is_enabled(CUpti_CallbackId id)
{
    uint32_t enabled = 0;

    cupti.cuptiGetCallbackState(&enabled, subscription.handle, CUPTI_CB_DOMAIN_DRIVER_API, id);
    return enabled;
}

/* A later subscriber may get the same handle, but hardly makes the same choice of these two. */
bool callbacks_still_subscribed(void)
{
    return is_enabled(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) &&
           !is_enabled(CUPTI_DRIVER_TRACE_CBID_cuInit);
}

void callbacks_listen(bool on)
{
    subscription.listening = on;
}
