/*
 * What stands in for cuBLAS, which works only with NVIDIA's driver. Benchmarks make a handle even
 * if they never use it, and check their kernels against its products, so those two things work.
 * The products are computed on the host, and are not profiled.
 */
#pragma once

#include <stdbool.h>

#include "schemas/tables/cause.h"

typedef void blas_function(void);

/* Ours for a function of cuBLAS or cuBLASLt, or NULL. */
blas_function *blas_find(const char *name);
/* Whether NVIDIA's own function works without a GPU, as those that describe a matrix do. */
bool blas_needs_no_device(const char *name);
/* What every other function does. */
int blas_refuse(const char *name);

/* The enclosing library defines this. `detail` may be NULL. */
void blas_note(enum cause cause, const char *detail);
