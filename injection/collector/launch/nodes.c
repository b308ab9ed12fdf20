#include "injection/collector/launch/nodes.h"

#include <pthread.h>

#include "injection/collector/launch/decode.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/sampler.h"

void nodes_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct launch_call call;
    int cancel_state;

    if (data->callbackSite != CUPTI_API_EXIT || policy_refusal() ||
        *(const CUresult *)data->functionReturnValue != CUDA_SUCCESS ||
        !decode_node(id, data, &call))
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct target *target = targets_find(&call, NULL);

    if (target)
        sampler_note_node(target, &call);
    pthread_setcancelstate(cancel_state, NULL);
}
