/*
 * Links cuBLAS, and calls it only when given an argument. Its products are checked against sums
 * that are exact in every type. The declarations are here so that no header of cuBLAS is needed.
 */
#include <complex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 19, N = 3, K = 10, LD = 21, BATCHES = 2, SIZE = LD * LD };
enum { PLAIN, TRANSPOSED, CONJUGATED, INVALID_VALUE = 7, NOT_SUPPORTED = 15, COMPUTE_32F = 68 };

int cublasCreate_v2(void **handle), cublasLtCreate(void **handle), cublasDestroy_v2(void *handle);
int cublasSetMathMode(void *handle, int mode), cublasGetMathMode(void *handle, int *mode);
int cublasSetStream_v2(void *handle, cudaStream_t stream);
int cublasSdot_v2(void *, int, const float *, int, const float *, int, float *);
int cublasSgemmStridedBatched(void *, int, int, int, int, int, const float *, const float *, int,
                              long long, const float *, int, long long, const float *, float *, int,
                              long long, int);
int cublasCgemm_v2(void *, int, int, int, int, int, const float complex *, const float complex *,
                   int, const float complex *, int, const float complex *, float complex *, int);
int cublasGemmEx(void *, int, int, int, int, int, const void *, const void *, int, int,
                 const void *, int, int, const void *, void *, int, int, int, int);
int square_on_device(int number);

#define CHECK(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), exit(1)))

static void *handle;

static void *managed(size_t bytes)
{
    void *memory;

    CHECK(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal) == cudaSuccess);
    return memory;
}

static float at(const float *matrix, int operation, int row, int column)
{
    return operation == PLAIN ? matrix[row + column * LD] : matrix[column + row * LD];
}

static void check_floats(int of_a, int of_b)
{
    float *a = managed(3 * BATCHES * SIZE * sizeof *a), *b = a + BATCHES * SIZE;
    float *c = b + BATCHES * SIZE, alpha = 2, beta = -1;

    for (int i = 0; i < BATCHES * SIZE; i++)
        a[i] = i % 7 - 3, b[i] = i % 5 - 1, c[i] = i;
    CHECK(cublasSgemmStridedBatched(handle, of_a, of_b, M, N, K, &alpha, a, LD, SIZE, b, LD, SIZE,
                                    &beta, c, LD, SIZE, BATCHES) == 0);
    cudaDeviceSynchronize();
    for (int i = 0; i < BATCHES * SIZE; i++) {
        int start = i / SIZE * SIZE, row = i % LD, column = i % SIZE / LD;
        float sum = 0;

        for (int k = 0; k < K; k++)
            sum += at(a + start, of_a, row, k) * at(b + start, of_b, k, column);
        CHECK(c[i] == (row < M && column < N ? 2 * sum - i : i));
    }
    CHECK(cublasSgemmStridedBatched(handle, of_a, of_b, M, N, K, &alpha, a, LD, SIZE, b, LD, SIZE,
                                    &beta, c, LD, SIZE, BATCHES + 1) == INVALID_VALUE);
}

static void check_complex(void)
{
    float complex *x = managed(3 * sizeof *x), one = 1, zero = 0;

    x[0] = 1 + 2 * I, x[1] = 3 + 4 * I;
    CHECK(cublasCgemm_v2(handle, CONJUGATED, PLAIN, 1, 1, 1, &one, x, 1, x + 1, 1, &zero, x + 2,
                         1) == 0);
    cudaDeviceSynchronize();
    CHECK(x[2] == 11 - 2 * I);
}

/* Times one, every half and bfloat16 but NaN and -0 is itself. The products run from a graph. */
static void check_short_floats(cudaDataType type, unsigned short one_bits, unsigned short infinity)
{
    enum { COUNT = 1 << 16 };
    unsigned short *a = managed((2 * COUNT + 1) * sizeof *a), *c = a + COUNT, *b = c + COUNT;
    float one = 1, zero = 0;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    cudaStreamCreate(&stream);
    cublasSetStream_v2(handle, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    CHECK(cublasGemmEx(handle, PLAIN, PLAIN, COUNT, 1, 1, &one, a, type, COUNT, b, type, 1, &zero,
                       c, type, COUNT, COMPUTE_32F, -1) == 0);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    for (int i = 0; i < COUNT; i++)
        a[i] = i;
    *b = one_bits;
    CHECK(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
    cudaGraphLaunch(executable, stream);
    cudaDeviceSynchronize();
    for (int i = 0; i < COUNT; i++)
        CHECK(c[i] == i || (i & 0x7fff) > infinity || i == 0x8000);
}

static void check_products(void)
{
    void *light;
    int mode;

    CHECK(cublasLtCreate(&light) == 0);
    CHECK(cublasSetMathMode(handle, 3) == 0 && cublasGetMathMode(handle, &mode) == 0 && mode == 3);
    for (int operations = 0; operations < 4; operations++)
        check_floats(operations / 2, operations % 2);
    check_complex();
    check_short_floats(CUDA_R_16F, 0x3c00, 0x7c00);
    check_short_floats(CUDA_R_16BF, 0x3f80, 0x7f80);
}

int main(int argc, char **argv)
{
    float dot;

    if (argc > 1) {
        CHECK(cublasCreate_v2(&handle) == 0);
        if (strcmp(argv[1], "products") == 0)
            check_products();
        if (strcmp(argv[1], "dot") == 0)
            CHECK(cublasSdot_v2(handle, 1, &dot, 1, &dot, 1, &dot) == NOT_SUPPORTED);
        CHECK(cublasDestroy_v2(handle) == 0);
    }
    printf("%d\n", square_on_device(7));
    return 0;
}
