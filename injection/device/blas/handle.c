/* Handles and their settings. */
#include "injection/device/blas/handle.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static enum status create(struct handle **handle)
{
    if (!handle)
        return STATUS_INVALID_VALUE;
    *handle = calloc(1, sizeof **handle);
    return *handle ? STATUS_SUCCESS : STATUS_ALLOC_FAILED;
}

static enum status destroy(struct handle *handle)
{
    enum status status = handle ? STATUS_SUCCESS : STATUS_NOT_INITIALIZED;

    free(handle);
    return status;
}

static enum status set_workspace(const struct handle *handle)
{
    return handle ? STATUS_SUCCESS : STATUS_NOT_INITIALIZED;
}

#define SETTING(type, field)                                                             \
    static enum status set_##field(struct handle *handle, type value)                    \
    {                                                                                    \
        if (!handle)                                                                     \
            return STATUS_NOT_INITIALIZED;                                               \
        handle->field = value;                                                           \
        return STATUS_SUCCESS;                                                           \
    }                                                                                    \
    static enum status get_##field(const struct handle *handle, __typeof__(type) *value) \
    {                                                                                    \
        if (!handle || !value)                                                           \
            return handle ? STATUS_INVALID_VALUE : STATUS_NOT_INITIALIZED;               \
        *value = handle->field;                                                          \
        return STATUS_SUCCESS;                                                           \
    }

SETTING(CUstream, stream)
SETTING(int, math_mode)
SETTING(int, pointer_mode)
SETTING(int, atomics_mode)
SETTING(int, sm_count_target)
SETTING(int, emulation_strategy)

void note_host_products(void)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    if (!atomic_flag_test_and_set(&noted))
        blas_note(CAUSE_BLAS_ON_HOST, NULL);
}

/* cuBLASLt has no algorithm here. PyTorch then makes a plain product of cuBLAS's instead. */
static enum status find_no_algorithm(UNREAD void *handle, UNREAD void *product, UNREAD void *a,
                                     UNREAD void *b, UNREAD void *c, UNREAD void *d,
                                     UNREAD void *preference, UNREAD int room, UNREAD void *results,
                                     int *count)
{
    if (!count)
        return STATUS_INVALID_VALUE;
    *count = 0;
    note_host_products();
    return STATUS_SUCCESS;
}

static const struct blas_entry_point handle_entries[] = {
    {"cublasCreate_v2", (blas_function *)create},
    {"cublasDestroy_v2", (blas_function *)destroy},
    {"cublasLtCreate", (blas_function *)create},
    {"cublasLtDestroy", (blas_function *)destroy},
    {"cublasLtMatmulAlgoGetHeuristic", (blas_function *)find_no_algorithm},
    {"cublasSetWorkspace_v2", (blas_function *)set_workspace},
    {"cublasSetStream_v2", (blas_function *)set_stream},
    {"cublasGetStream_v2", (blas_function *)get_stream},
    {"cublasSetMathMode", (blas_function *)set_math_mode},
    {"cublasGetMathMode", (blas_function *)get_math_mode},
    {"cublasSetPointerMode_v2", (blas_function *)set_pointer_mode},
    {"cublasGetPointerMode_v2", (blas_function *)get_pointer_mode},
    {"cublasSetAtomicsMode", (blas_function *)set_atomics_mode},
    {"cublasGetAtomicsMode", (blas_function *)get_atomics_mode},
    {"cublasSetSmCountTarget", (blas_function *)set_sm_count_target},
    {"cublasGetSmCountTarget", (blas_function *)get_sm_count_target},
    {"cublasSetEmulationStrategy", (blas_function *)set_emulation_strategy},
    {"cublasGetEmulationStrategy", (blas_function *)get_emulation_strategy},
    {0},
};

static blas_function *find_in(const struct blas_entry_point *entry, const char *name)
{
    while (entry->name && !string_equal(entry->name, name))
        entry++;
    return entry->function;
}

blas_function *blas_find(const char *name)
{
    return find_in(handle_entries, name) ?: find_in(gemm_entries, name);
}

bool blas_needs_no_device(const char *name)
{
    static const char *const prefixes[] = {
        "cublasGetStatus",
        "cublasGetProperty",
        "cublasGetVersion",
        "cublasGetCudart",
        "cublasLogger",
        "cublasSetLogger",
        "cublasGetLogger",
        "cublasLtGet",
        "cublasLtLogger",
        "cublasLtMatmulDesc",
        "cublasLtMatmulPreference",
        "cublasLtMatmulAlgoConfig",
        "cublasLtMatrixLayout",
        "cublasLtEmulationDesc",
        "cublasLtMatrixTransformDesc",
        "cublasLtHeuristicsCache",
    };

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_starts(name, prefixes[i]))
            return true;
    return false;
}

int blas_refuse(const char *name)
{
    char detail[128];

    snprintf(detail, sizeof detail, "%s cannot run on the simulated device.", name);
    blas_note(CAUSE_VENDOR_LIBRARY, detail);
    return STATUS_NOT_SUPPORTED;
}
