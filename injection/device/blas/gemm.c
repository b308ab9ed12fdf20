/* cuBLAS's calls for a matrix product: their arguments, checked, become work for a stream. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/macros.h"
#include "injection/device/blas/handle.h"
#include "injection/device/blas/product.h"

enum compute_type {
    COMPUTE_16F = 64,
    COMPUTE_16F_PEDANTIC = 65,
    COMPUTE_32F = 68,
    COMPUTE_64F = 70,
    COMPUTE_64F_PEDANTIC = 71,
    COMPUTE_32I = 72,
    COMPUTE_32I_PEDANTIC = 73,
    COMPUTE_64F_EMULATED = 79,
};

struct scalars {
    const void *alpha, *beta;
    cudaDataType type;
};

struct job {
    struct product product;
    struct scalars on_device; /* read when the product runs; NULL if they were on the host */
    atomic_bool failed;
    atomic_int holders; /* the call and its stream; 0 for a graph's job, which stays */
};

/* Whether kernels could reach all of the bytes. The host would crash on any others. */
static bool is_allocated(const void *start, double bytes)
{
    CUdeviceptr base;
    size_t size;

    return cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 (CUdeviceptr)start) == CUDA_SUCCESS &&
           cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (CUdeviceptr)start) ==
               CUDA_SUCCESS &&
           bytes <= (double)(base + size - (CUdeviceptr)start);
}

/* `rows` and `columns` are those of op(matrix). */
static bool is_valid(const struct matrix *matrix, int rows, int columns, int batches)
{
    bool transposed = matrix->operation != OPERATION_NONE;
    int stored_rows = transposed ? columns : rows, stored_columns = transposed ? rows : columns;
    double elements = (double)matrix->batch_stride * (batches - 1) +
                      (double)matrix->column_stride * (stored_columns - 1) + stored_rows;

    if (matrix->operation > OPERATION_CONJUGATE_TRANSPOSE || matrix->batch_stride < 0 ||
        matrix->column_stride < stored_rows)
        return false;
    return rows == 0 || columns == 0 ||
           is_allocated(matrix->data, elements * (double)element_bytes(matrix->type));
}

static void read_scalars(struct product *product, struct scalars scalars)
{
    product->alpha = element_load(scalars.alpha, scalars.type, 0);
    product->beta = element_load(scalars.beta, scalars.type, 0);
}

static void release(struct job *job)
{
    if (job->holders && --job->holders == 0)
        free(job);
}

static void run(void *argument)
{
    struct job *job = argument;

    if (job->on_device.alpha)
        read_scalars(&job->product, job->on_device);
    job->failed = !product_compute(&job->product);
    release(job);
}

/*
 * The job runs at once, unless its stream is being captured or stands behind a kernel that waits.
 */
static enum status submit(CUstream stream, const struct job *planned)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    struct job *job = malloc(sizeof *job);

    if (!job)
        return STATUS_ALLOC_FAILED;
    *job = *planned;
    note_host_products();
    cuStreamIsCapturing(stream, &capture);
    job->holders = capture == CU_STREAM_CAPTURE_STATUS_ACTIVE ? 0 : 2;
    if (cuLaunchHostFunc(stream, run, job) != CUDA_SUCCESS) {
        free(job);
        return STATUS_EXECUTION_FAILED;
    }

    enum status status = job->failed ? STATUS_ALLOC_FAILED : STATUS_SUCCESS;
    release(job);
    return status;
}

static enum status multiply(const struct handle *handle, struct product product,
                            struct scalars scalars)
{
    struct job job = {product};

    if (!handle)
        return STATUS_NOT_INITIALIZED;
    if (!element_bytes(product.a.type) || !element_bytes(product.b.type) ||
        !element_bytes(product.c.type))
        return blas_refuse("A product of cuBLAS with these types");
    if (product.m < 0 || product.n < 0 || product.k < 0 || product.batches < 0)
        return STATUS_INVALID_VALUE;
    if (product.m == 0 || product.n == 0 || product.batches == 0)
        return STATUS_SUCCESS;
    if (!scalars.alpha || !scalars.beta ||
        !is_valid(&product.a, product.m, product.k, product.batches) ||
        !is_valid(&product.b, product.k, product.n, product.batches) ||
        !is_valid(&product.c, product.m, product.n, product.batches))
        return STATUS_INVALID_VALUE;
    if (handle->pointer_mode)
        job.on_device = scalars;
    else
        read_scalars(&job.product, scalars);
    return submit(handle->stream, &job);
}

static cudaDataType scalar_type(enum compute_type compute, cudaDataType result)
{
    switch (compute) {
    case COMPUTE_16F:
    case COMPUTE_16F_PEDANTIC:
        return CUDA_R_16F;
    case COMPUTE_32I:
    case COMPUTE_32I_PEDANTIC:
        return CUDA_R_32I;
    case COMPUTE_64F:
    case COMPUTE_64F_PEDANTIC:
    case COMPUTE_64F_EMULATED:
        return element_is_complex(result) ? CUDA_C_64F : CUDA_R_64F;
    default:
        return element_is_complex(result) ? CUDA_C_32F : CUDA_R_32F;
    }
}

/* Every call starts with these. A last argument that names an algorithm is left out. */
#define SHAPE                                                                                   \
    const struct handle *handle, enum operation of_a, enum operation of_b, int m, int n, int k, \
        const void *alpha

static enum status strided_ex(SHAPE, const void *a, cudaDataType a_type, int lda, int64_t a_stride,
                              const void *b, cudaDataType b_type, int ldb, int64_t b_stride,
                              const void *beta, void *c, cudaDataType c_type, int ldc,
                              int64_t c_stride, int batches, enum compute_type compute)
{
    struct product product = {m,
                              n,
                              k,
                              batches,
                              {a, a_type, lda, a_stride, of_a},
                              {b, b_type, ldb, b_stride, of_b},
                              {c, c_type, ldc, c_stride}};

    return multiply(handle, product, (struct scalars){alpha, beta, scalar_type(compute, c_type)});
}

static enum status single_ex(SHAPE, const void *a, cudaDataType a_type, int lda, const void *b,
                             cudaDataType b_type, int ldb, const void *beta, void *c,
                             cudaDataType c_type, int ldc, enum compute_type compute)
{
    return strided_ex(handle, of_a, of_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0,
                      beta, c, c_type, ldc, 0, 1, compute);
}

static enum status single_float_ex(SHAPE, const void *a, cudaDataType a_type, int lda,
                                   const void *b, cudaDataType b_type, int ldb, const void *beta,
                                   void *c, cudaDataType c_type, int ldc)
{
    return single_ex(handle, of_a, of_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                     c_type, ldc, COMPUTE_32F);
}

#define TYPED(name, type, compute)                                                                \
    static enum status strided_##name(SHAPE, const void *a, int lda, int64_t a_stride,            \
                                      const void *b, int ldb, int64_t b_stride, const void *beta, \
                                      void *c, int ldc, int64_t c_stride, int batches)            \
    {                                                                                             \
        return strided_ex(handle, of_a, of_b, m, n, k, alpha, a, type, lda, a_stride, b, type,    \
                          ldb, b_stride, beta, c, type, ldc, c_stride, batches, compute);         \
    }                                                                                             \
    static enum status single_##name(SHAPE, const void *a, int lda, const void *b, int ldb,       \
                                     const void *beta, void *c, int ldc)                          \
    {                                                                                             \
        return single_ex(handle, of_a, of_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, \
                         type, ldc, compute);                                                     \
    }

TYPED(half, CUDA_R_16F, COMPUTE_16F)
TYPED(float, CUDA_R_32F, COMPUTE_32F)
TYPED(double, CUDA_R_64F, COMPUTE_64F)
TYPED(complex_float, CUDA_C_32F, COMPUTE_32F)
TYPED(complex_double, CUDA_C_64F, COMPUTE_64F)

const struct blas_entry_point gemm_entries[] = {
    {"cublasHgemm", (blas_function *)single_half},
    {"cublasSgemm_v2", (blas_function *)single_float},
    {"cublasDgemm_v2", (blas_function *)single_double},
    {"cublasCgemm_v2", (blas_function *)single_complex_float},
    {"cublasZgemm_v2", (blas_function *)single_complex_double},
    {"cublasHgemmStridedBatched", (blas_function *)strided_half},
    {"cublasSgemmStridedBatched", (blas_function *)strided_float},
    {"cublasDgemmStridedBatched", (blas_function *)strided_double},
    {"cublasCgemmStridedBatched", (blas_function *)strided_complex_float},
    {"cublasZgemmStridedBatched", (blas_function *)strided_complex_double},
    {"cublasSgemmEx", (blas_function *)single_float_ex},
    {"cublasCgemmEx", (blas_function *)single_float_ex},
    {"cublasGemmEx", (blas_function *)single_ex},
    {"cublasGemmStridedBatchedEx", (blas_function *)strided_ex},
    {0},
};
