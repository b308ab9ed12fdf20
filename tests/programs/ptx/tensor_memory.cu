// A kernel for sm_100a that reads 2 MiB and writes 1 MiB, with a pair of blocks' product between.
#include "hopper.cuh"

constexpr int BLOCKS = 1024, THREADS = 128, TILE_BYTES = 2048;

__global__ void __cluster_dims__(2) multiply(const char *in, uint2 *out)
{
    __shared__ alignas(1024) char tile[2 * TILE_BYTES];
    __shared__ uint4 next_work;
    __shared__ uint64_t loaded, multiplied, answered;
    __shared__ uint32_t columns;
    uint32_t sums[2];

    if (threadIdx.x == 0)
        ptx::mbarrier_init(&multiplied, 1);
    if (threadIdx.x < 32)
        ptx::tcgen05_alloc(ptx::cta_group_2, &columns, 32);
    expect_bytes(&loaded, TILE_BYTES);
    expect_bytes(&answered, sizeof next_work);
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    if (threadIdx.x == 32) {
        uint64_t matrix = shared_address(tile) / 16;

        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile,
                           in + blockIdx.x * TILE_BYTES, TILE_BYTES, &loaded);
        await(&loaded);
        if (blockIdx.x % 2 == 0) {
            ptx::tcgen05_mma(ptx::kind_f16, ptx::cta_group_2, columns, matrix, matrix, 0, false);
            ptx::tcgen05_commit_multicast(ptx::cta_group_2, &multiplied, 3);
            ptx::clusterlaunchcontrol_try_cancel_multicast(&next_work, &answered);
        }
    }
    await(&multiplied);
    ptx::tcgen05_ld_32x32b(sums, columns + (threadIdx.x / 32 << 21));
    await(&answered);
    if (!ptx::clusterlaunchcontrol_query_cancel_is_canceled(next_work))
        out[blockIdx.x * THREADS + threadIdx.x] = {sums[0], sums[1]};
    __syncthreads();
    if (threadIdx.x < 32)
        ptx::tcgen05_dealloc(ptx::cta_group_2, columns, 32);
}

int main()
{
    multiply<<<BLOCKS, THREADS>>>(managed<char>(BLOCKS * TILE_BYTES),
                                  managed<uint2>(BLOCKS * THREADS));
    finish();
}
