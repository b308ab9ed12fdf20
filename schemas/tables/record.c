#include "schemas/tables/record.h"

const char *const site_kind_names[SITE_KIND_COUNT] = {
    [SITE_SPILL_STORE] = "spill_store",     [SITE_SPILL_LOAD] = "spill_load",
    [SITE_SHARED_LOAD] = "shared_load",     [SITE_SHARED_STORE] = "shared_store",
    [SITE_SHARED_ATOMIC] = "shared_atomic", [SITE_SHARED_COPY] = "shared_copy",
    [SITE_GLOBAL_LOAD] = "global_load",     [SITE_GLOBAL_STORE] = "global_store",
    [SITE_GLOBAL_ATOMIC] = "global_atomic", [SITE_LOCAL_LOAD] = "local_load",
    [SITE_LOCAL_STORE] = "local_store",
};

const char *const copy_kind_names[COPY_KIND_COUNT] = {
    [COPY_HOST_TO_DEVICE] = "HtoD",   [COPY_DEVICE_TO_HOST] = "DtoH",
    [COPY_DEVICE_TO_DEVICE] = "DtoD", [COPY_PEER] = "PtoP",
    [COPY_HOST_TO_HOST] = "HtoH",     [COPY_SET] = "set",
};

const char *const executed_names[EXECUTED_COUNT] = {
    [EXECUTED_MACHINE_CODE] = "machine-code",
    [EXECUTED_PTX] = "ptx",
};
