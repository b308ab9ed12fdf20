/* NVTX 3.2.0 and 3.2.1 drop every range unless the payload extension calls its domain enabled. */
#include "injection/recorder/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

static uint8_t domain_is_enabled(nvtxDomainHandle_t domain)
{
    (void)domain;
    return 1;
}

/* NVTX turns the slots that we leave alone into calls that do nothing. */
bool nvtx_attach_extension(void *module_info)
{
    const nvtxExtModuleInfo_t *module = module_info;

    if (module->moduleId == NVTX_EXT_PAYLOAD_MODULEID && module->segmentsCount > 0 &&
        module->segments->slotCount > NVTX3EXT_CBID_nvtxDomainIsEnabled)
        module->segments->functionSlots[NVTX3EXT_CBID_nvtxDomainIsEnabled] =
            (intptr_t)domain_is_enabled;
    return true;
}
