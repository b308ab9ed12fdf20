/* What the files of this directory share. The numbers are cuBLAS's. */
#pragma once

#include "injection/device/api.h"
#include "injection/device/blas/blas.h"

enum status {
    STATUS_SUCCESS = 0,
    STATUS_NOT_INITIALIZED = 1,
    STATUS_ALLOC_FAILED = 3,
    STATUS_INVALID_VALUE = 7,
    STATUS_EXECUTION_FAILED = 13,
    STATUS_NOT_SUPPORTED = 15,
};

/* The settings are kept for the program to read back. Only the stream changes a product. */
struct handle {
    CUstream stream;
    int math_mode, pointer_mode, atomics_mode, sm_count_target, emulation_strategy;
};

/* A list of these ends with a NULL name. */
struct blas_entry_point {
    const char *name;
    blas_function *function;
};

extern const struct blas_entry_point gemm_entries[];

/* Once in a process. */
void note_host_products(void);
