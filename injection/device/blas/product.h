/* C = alpha op(A) op(B) + beta C, on the host, for matrices that are stored by columns. */
#pragma once

#include <library_types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* cuBLAS's numbers. */
enum operation { OPERATION_NONE, OPERATION_TRANSPOSE, OPERATION_CONJUGATE_TRANSPOSE };

struct matrix {
    const void *data;
    cudaDataType type;
    int column_stride;    /* in elements */
    int64_t batch_stride; /* in elements */
    enum operation operation;
};

struct product {
    int m, n, k, batches;
    struct matrix a, b, c;
    double _Complex alpha, beta;
};

/* 0 for a type that products lack. */
size_t element_bytes(cudaDataType type);
bool element_is_complex(cudaDataType type);
double _Complex element_load(const void *data, cudaDataType type, size_t index);

/* Sums in double precision, and rounds once. False when memory runs out. */
bool product_compute(const struct product *product);
