// Warp-group products of 64 x 16, in each type and each layout of shared memory.
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "hopper.cuh"

constexpr int M = 64, N = 16, DEPTH_BYTES = 32, THREADS = 128, TILE_BYTES = 16384;

// The PTX manual's canonical layouts.
struct layout {
    int row_bytes;
    bool is_transposed;

    static constexpr int LEADING = 2048, STRIDE = 1024;

    __device__ int offset(int line, int k, int size) const
    {
        int row = is_transposed ? k : line, byte = (is_transposed ? line : k) * size;

        if (row_bytes == 16 && is_transposed)
            return byte / 16 * 128 + byte % 16 + k % 8 * 16 + k / 8 * LEADING;

        int plain = row / 8 * stride() + row % 8 * row_bytes + byte / row_bytes * LEADING +
                    byte % row_bytes;

        return plain ^ plain / 128 % (row_bytes / 16) * 16;
    }

    __device__ int stride() const { return row_bytes == 16 ? 128 : STRIDE; }

    __device__ uint64_t describe(const void *tile) const
    {
        uint64_t mode = row_bytes == 16 ? 0 : row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;

        return shared_address(tile) / 16 | LEADING / 16 << 16 | (uint64_t)stride() / 16 << 32 |
               mode << 62;
    }
};

__host__ __device__ int a_at(int row, int k) { return (row * 7 + k * 3 + row * k) % 9 - 4; }
__host__ __device__ int b_at(int column, int k) { return (column * 5 + k * k) % 7; }

#define SUMS "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define MULTIPLY(text)                                                                           \
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16" text ";"        \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"             \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]),       \
                   "+r"(d[6]), "+r"(d[7])                                                        \
                 : "l"(form.describe(a)), "l"(form.describe(b)), "r"(own[0]), "r"(own[1]),       \
                   "r"(own[2]), "r"(own[3])                                                      \
                 : "memory")
#define OWN "{%10, %11, %12, %13}"

// Each computes A * B twice, and adds the two: from shared memory, and with A in registers.
template <class A, class B, bool SUMS_HALVES = false>
__global__ void multiply(layout form, float *out)
{
    __shared__ alignas(1024) char a[TILE_BYTES], b[TILE_BYTES];
    constexpr int K = DEPTH_BYTES / sizeof(A), RUN = 4 / sizeof(A);
    int lane = threadIdx.x % 32, top = threadIdx.x / 32 * 16 + lane / 4;
    uint32_t d[8] = {1, 2, 3, 4, 5, 6, 7, 8}, own[4];

    for (int i = threadIdx.x; i < M * K; i += THREADS) {
        *(A *)(a + form.offset(i / K, i % K, sizeof(A))) = A((float)a_at(i / K, i % K));
        if (i < N * K)
            *(B *)(b + form.offset(i / K, i % K, sizeof(B))) = B((float)b_at(i / K, i % K));
    }
    for (int reg = 0; reg < 4; reg++)
        for (int i = 0; i < RUN; i++)
            ((A *)&own[reg])[i] =
                A((float)a_at(top + reg % 2 * 8, reg / 2 * K / 2 + lane % 4 * RUN + i));
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if constexpr (SUMS_HALVES) {
        MULTIPLY("k16.f16.f16.f16 {%0, %1, %2, %3}, %8, %9, 0, -1, -1, 0, 0");
        MULTIPLY("k16.f16.f16.f16 {%0, %1, %2, %3}, " OWN ", %9, 1, 1, 1, 0");
    } else if constexpr (std::is_same_v<A, half>) {
        if (form.is_transposed) {
            MULTIPLY("k16.f32.f16.f16 " SUMS ", %8, %9, 0, 1, 1, 1, 1");
            MULTIPLY("k16.f32.f16.f16 " SUMS ", " OWN ", %9, 1, 1, 1, 1");
        } else {
            MULTIPLY("k16.f32.f16.f16 " SUMS ", %8, %9, 0, 1, 1, 0, 0");
            MULTIPLY("k16.f32.f16.f16 " SUMS ", " OWN ", %9, 1, -1, -1, 0");
        }
    } else if constexpr (std::is_same_v<A, nv_bfloat16>) {
        MULTIPLY("k16.f32.bf16.bf16 " SUMS ", %8, %9, 0, -1, 1, 0, 0");
        MULTIPLY("k16.f32.bf16.bf16 " SUMS ", " OWN ", %9, 1, 1, -1, 0");
    } else if constexpr (std::is_same_v<A, float>) {
        MULTIPLY("k8.f32.tf32.tf32 " SUMS ", %8, %9, 0, 1, 1");
        MULTIPLY("k8.f32.tf32.tf32 " SUMS ", " OWN ", %9, 1, 1, 1");
    } else if constexpr (std::is_same_v<A, int8_t>) {
        MULTIPLY("k32.s32.s8.u8 " SUMS ", %8, %9, 0");
        MULTIPLY("k32.satfinite.s32.s8.u8 " SUMS ", " OWN ", %9, 1");
    } else {
        MULTIPLY("k32.f32.e4m3.e5m2 " SUMS ", %8, %9, 0, 1, 1");
        MULTIPLY("k32.f32.e4m3.e5m2 " SUMS ", " OWN ", %9, 1, 1, 1");
    }
    for (int i = 0; i < 8; i++)
        out[(top + i / 2 % 2 * 8) * N + i / 4 * 8 + lane % 4 * 2 + i % 2] =
            SUMS_HALVES                 ? (float)((half *)d)[i]
            : std::is_same_v<A, int8_t> ? (float)(int)d[i]
                                        : __uint_as_float(d[i]);
}

static void check(void (*kernel)(layout, float *), int depth, int factor = 2,
                  bool is_transposed = false)
{
    for (int row_bytes : {16, 32, 64, 128}) {
        float *out = managed<float>(M * N);

        kernel<<<1, THREADS>>>({row_bytes, is_transposed}, out);
        finish();
        for (int i = 0; i < M * N; i++) {
            int sum = 0;

            for (int k = 0; k < depth; k++)
                sum += a_at(i / N, k) * b_at(i % N, k);
            CHECK(out[i] == factor * sum);
        }
    }
}

static void halves()
{
    check(multiply<half, half>, 16);
    check(multiply<half, half>, 16, 2, true);
    check(multiply<half, half, true>, 16);
}

static void other_types()
{
    check(multiply<nv_bfloat16, nv_bfloat16>, 16, -2);
    check(multiply<float, float>, 8);
    check(multiply<int8_t, uint8_t>, 32);
    check(multiply<__nv_fp8_e4m3, __nv_fp8_e5m2>, 32);
}

int main()
{
    RUN(halves);
    RUN(other_types);
}
