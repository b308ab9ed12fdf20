#include "injection/collector/code/memory_calls.h"

#include "injection/shadow/allocations.h"

/* X(call, address, bytes, is pinned), in which `p` points to the call's parameters. */
#define ALLOCATING(X)                                              \
    X(cuMemAlloc_v2, *p->dptr, p->bytesize, false)                 \
    X(cuMemAllocManaged, *p->dptr, p->bytesize, false)             \
    X(cuMemAllocPitch_v2, *p->dptr, *p->pPitch * p->Height, false) \
    X(cuMemAllocAsync, *p->dptr, p->bytesize, false)               \
    X(cuMemAllocAsync_ptsz, *p->dptr, p->bytesize, false)          \
    X(cuMemAllocFromPoolAsync, *p->dptr, p->bytesize, false)       \
    X(cuMemAllocFromPoolAsync_ptsz, *p->dptr, p->bytesize, false)  \
    X(cuMemAddressReserve, *p->ptr, p->size, false)                \
    X(cuMemAllocHost_v2, *p->pp, p->bytesize, true)                \
    X(cuMemHostAlloc, *p->pp, p->bytesize, true)                   \
    X(cuMemHostRegister_v2, p->p, p->bytesize, true)

/* X(call, address). They count at entry: by the exit, another thread may have the address. */
#define FREEING(X)                  \
    X(cuMemFree_v2, p->dptr)        \
    X(cuMemFreeAsync, p->dptr)      \
    X(cuMemFreeAsync_ptsz, p->dptr) \
    X(cuMemAddressFree, p->ptr)     \
    X(cuMemFreeHost, p->p)          \
    X(cuMemHostUnregister, p->p)

bool memory_calls_wants(CUpti_CallbackId id)
{
#define IS(call, ...) || id == CUPTI_DRIVER_TRACE_CBID_##call
    return false ALLOCATING(IS) FREEING(IS);
#undef IS
}

void memory_calls_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
#define ON(call, effect)                               \
    if (id == CUPTI_DRIVER_TRACE_CBID_##call) {        \
        const call##_params *p = data->functionParams; \
        effect;                                        \
    }
#define ADD(call, address, bytes, is_pinned) \
    ON(call, allocations_add((struct seen_allocation){(uintptr_t)(address), bytes, is_pinned}))
#define REMOVE(call, address) ON(call, allocations_remove((uintptr_t)(address)))
    if (data->callbackSite == CUPTI_API_ENTER) {
        FREEING(REMOVE)
    } else if (*(const CUresult *)data->functionReturnValue == CUDA_SUCCESS) {
        ALLOCATING(ADD)
    }
#undef REMOVE
#undef ADD
#undef ON
}
