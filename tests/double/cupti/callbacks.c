/* The Callback API. Whatever a callback is shown is poisoned as soon as it returns. */
#include <stdlib.h>
#include <string.h>

#include "tests/double/cupti/library.h"

/* As it was seen in PyTorch's backward pass on CUDA 13.1. */
#define WILD_NAME ((const char *)0x8000000001)

enum { ID_LIMIT = 1024 };
_Static_assert((int)CUPTI_DRIVER_TRACE_CBID_SIZE <= (int)ID_LIMIT, "room for every driver call");

static struct CUpti_Subscriber_st {
    atomic_bool taken;
    _Atomic(CUpti_CallbackFunc) function;
    void *_Atomic argument;
    atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][ID_LIMIT];
} client;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    ENTER();
    if (behaviours.subscribed || atomic_exchange(&client.taken, true))
        return library_fail(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    client.argument = userdata;
    client.function = callback;
    *subscriber = &client;
    return CUPTI_SUCCESS;
}

static CUptiResult enable_range(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, uint64_t first, uint64_t end)
{
    if (subscriber != &client || !client.taken || domain == CUPTI_CB_DOMAIN_INVALID ||
        domain >= CUPTI_CB_DOMAIN_SIZE || end > ID_LIMIT)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (uint64_t id = first; id < end; id++)
        client.enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    ENTER();
    return enable_range(enable, subscriber, domain, cbid, cbid + 1ULL);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    ENTER();
    return enable_range(enable, subscriber, domain, 1, ID_LIMIT);
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        RETURN_ON_FAILURE(cuptiEnableDomain(enable, subscriber, domain));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    ENTER();
    if (subscriber != &client || !client.taken || domain >= CUPTI_CB_DOMAIN_SIZE ||
        cbid >= ID_LIMIT)
        return library_fail(CUPTI_ERROR_INVALID_PARAMETER);
    *enable = client.enabled[domain][cbid];
    return CUPTI_SUCCESS;
}

void callbacks_reset(void)
{
    for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        enable_range(false, &client, domain, 1, ID_LIMIT);
    client.taken = false;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    ENTER();
    if (subscriber != &client || !client.taken)
        return library_fail(CUPTI_ERROR_INVALID_PARAMETER);
    callbacks_reset();
    return CUPTI_SUCCESS;
}

bool callback_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return atomic_load_explicit(&client.enabled[domain][id], memory_order_acquire);
}

static void poison(void *data, size_t size)
{
    memset(data, POISON, size);
    __asm__ volatile("" : : "r"(data) : "memory"); /* or the compiler drops the dead store */
}

void callback_issue(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data, size_t size)
{
    struct calling_thread *thread = double_thread();
    enum callback_kind outer = thread->inside;

    if (!callback_is_enabled(domain, id))
        return;
    thread->inside = domain == CUPTI_CB_DOMAIN_DRIVER_API ? API_CALLBACK : RESOURCE_CALLBACK;
    client.function(client.argument, domain, id, data);
    thread->inside = outer;
    poison(data, size);
}

/*
 * CUPTI has one struct for each call. Those of the other calls that a tool reads begin with words.
 */
union call_parameters {
    cuLaunchKernel_params launch;
    cuLaunchKernelEx_params extended;
    cuGraphLaunch_params graph;
    const void *pointers[sizeof(cuLibraryLoadData_params) / sizeof(void *)];
};

static void fill_parameters(union call_parameters *to, const struct api_call *api)
{
    const struct driver_call *call = api->call;
    const CUlaunchConfig *config = call->config;

    if (api->id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx ||
        api->id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz)
        to->extended =
            (cuLaunchKernelEx_params){config, call->function, call->parameters, call->extra};
    else if (config)
        to->launch = (cuLaunchKernel_params){
            call->function,    config->gridDimX,  config->gridDimY,  config->gridDimZ,
            config->blockDimX, config->blockDimY, config->blockDimZ, config->sharedMemBytes,
            config->hStream,   call->parameters,  call->extra};
    else if (call->graph)
        to->graph = (cuGraphLaunch_params){call->graph, call->stream};
    else
        memcpy(memset(to, 0, sizeof *to), call->arguments, sizeof call->arguments);
}

static bool is_hidden(const char *name)
{
    return behaviours.hide_loads &&
           (string_starts(name, "cuModule") || string_starts(name, "cuLibrary") ||
            string_starts(name, "cuKernel"));
}

void callback_for_call(const struct api_call *call, CUpti_ApiCallbackSite site, CUresult result)
{
    if (!callback_is_enabled(CUPTI_CB_DOMAIN_DRIVER_API, call->id) || is_hidden(call->call->name))
        return;

    struct calling_thread *thread = double_thread();
    struct {
        CUpti_CallbackData data;
        union call_parameters parameters;
        CUresult result;
    } shown;

    fill_parameters(&shown.parameters, call);
    shown.result = result;
    shown.data = (CUpti_CallbackData){
        .callbackSite = site,
        .functionName = call->name,
        .functionParams = &shown.parameters,
        .functionReturnValue = site == CUPTI_API_EXIT ? &shown.result : NULL,
        .symbolName = behaviours.wild_names ? WILD_NAME : call->call->kernel_name,
        .context = call->call->context,
        .contextUid = call->call->context_id,
        .correlationData = &thread->correlation_data,
        .correlationId = thread->correlation_id,
    };
    callback_issue(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &shown, sizeof shown);
}

void callback_for_context(CUpti_CallbackId id, const struct driver_place *place)
{
    CUpti_ResourceData data = {.context = place->context};

    callback_issue(CUPTI_CB_DOMAIN_RESOURCE, id, &data, sizeof data);
}

void callback_for_module(CUpti_CallbackId id, const struct driver_place *place,
                         const CUpti_ModuleResourceData *module)
{
    if (!callback_is_enabled(CUPTI_CB_DOMAIN_RESOURCE, id))
        return;

    char *cubin = malloc(module->cubinSize + 1);
    struct {
        CUpti_ResourceData data;
        CUpti_ModuleResourceData module;
    } shown = {{.context = place->context}, {module->moduleId, module->cubinSize, cubin}};

    if (!cubin)
        violation("out of memory");
    if (module->cubinSize)
        memcpy(cubin, module->pCubin, module->cubinSize);
    shown.data.resourceDescriptor = &shown.module;
    callback_issue(CUPTI_CB_DOMAIN_RESOURCE, id, &shown, sizeof shown);
    poison(cubin, module->cubinSize);
    free(cubin);
}
