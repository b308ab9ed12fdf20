#include "injection/collector/launch/decode.h"

/*
 * Three unrelated structures spell a launch's shape with the same field names. Fields are set one
 * by one, since GCC would first clear the whole with a `rep stos` that costs more than the rest.
 */
#define READ_SHAPE(call, from)                                                            \
    ((call)->shape =                                                                      \
         (struct launch_shape){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},    \
                               {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}, \
                               (from)->sharedMemBytes},                                   \
     (call)->stream = (from)->hStream)

/* The parameters of each _ptsz function have the layout of its namesake's. */
bool decode_launch(CUpti_CallbackId id, const CUpti_CallbackData *data, struct launch_call *call)
{
    const cuLaunchKernel_params *plain = data->functionParams;
    const cuLaunchKernelEx_params *extended = data->functionParams;
    const cuLaunchCooperativeKernel_params *cooperative = data->functionParams;

    call->config = NULL;
    call->cooperative = false;
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
        READ_SHAPE(call, plain);
        call->function = plain->f;
        call->parameters = plain->kernelParams;
        call->extra = plain->extra;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
        if (!extended->config)
            return false;
        READ_SHAPE(call, extended->config);
        call->function = extended->f;
        call->parameters = extended->kernelParams;
        call->extra = extended->extra;
        call->config = extended->config;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        READ_SHAPE(call, cooperative);
        call->function = cooperative->f;
        call->parameters = cooperative->kernelParams;
        call->extra = NULL;
        call->cooperative = true;
        break;
    default:
        return false;
    }
    call->context = data->context;
    call->context_id = data->contextUid;
    call->name = NULL;
    call->per_thread_stream = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                              id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz ||
                              id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz;
    return call->function && call->context;
}
