// Clusters of blocks. With an argument, only share_rows runs, over 4 MiB.
#include <cooperative_groups.h>

#include "hopper.cuh"

namespace cg = cooperative_groups;

constexpr int THREADS = 64;

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 cluster, Arguments... arguments)
{
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    cudaLaunchConfig_t config = {grid, THREADS, 0, 0, &size, 1};

    size.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

struct place {
    dim3 within, cluster, clusters;
    unsigned rank, blocks;
};

__global__ void locate(place *places)
{
    cg::cluster_group cluster = cg::this_cluster();

    cluster.sync();
    places[blockIdx.y * gridDim.x + blockIdx.x] = {cluster.block_index(), __clusterIdx(),
                                                   __clusterGridDimInClusters(),
                                                   cluster.block_rank(), cluster.num_blocks()};
}

static void places()
{
    place *found = managed<place>(6 * 4);

    for (dim3 size : {dim3(3, 2), dim3(1, 1)}) {
        if (size.x > 1)
            launch(locate, {6, 4}, size, found);
        else
            locate<<<dim3(6, 4), THREADS>>>(found);
        finish();
        for (unsigned i = 0; i < 6 * 4; i++) {
            unsigned x = i % 6, y = i / 6;

            CHECK(found[i].within.x == x % size.x && found[i].within.y == y % size.y);
            CHECK(found[i].cluster.x == x / size.x && found[i].cluster.y == y / size.y);
            CHECK(found[i].clusters.x == 6 / size.x && found[i].blocks == size.x * size.y);
            CHECK(found[i].rank == y % size.y * size.x + x % size.x);
        }
    }
    for (dim3 size : {dim3(4, 1), dim3(3, 4)}) {
        CHECK(launch(locate, {6, 4}, size, found) == cudaErrorInvalidClusterSize);
        cudaGetLastError();
    }
}

// Lanes of one warp reach all four blocks at once, their own among them.
__global__ void __cluster_dims__(4) exchange(int *out)
{
    __shared__ int cells[THREADS], copies[THREADS], total;
    cg::cluster_group cluster = cg::this_cluster();
    int id = threadIdx.x, next = (cluster.block_rank() + 1) % 4;

    cells[id] = blockIdx.x * THREADS + id;
    total = 0;
    cluster.sync();
    cluster.map_shared_rank(copies, next)[id] = *cluster.map_shared_rank(&cells[id], id % 4);
    atomicAdd(cluster.map_shared_rank(&total, 0), 1);
    cluster.sync();
    out[blockIdx.x * THREADS + id] = copies[id] + 1000 * *cluster.map_shared_rank(&total, 0);
    cluster.sync();
}

static void distributed_memory()
{
    int *out = managed<int>(8 * THREADS);

    exchange<<<8, THREADS>>>(out);
    finish();
    for (int i = 0; i < 8 * THREADS; i++)
        CHECK(out[i] == (i / THREADS / 4 * 4 + i % 4) * THREADS + i % THREADS + 4000 * THREADS);
}

__global__ void send(int *out)
{
    __shared__ alignas(16) struct {
        int own[4], copied[4], stored[4], sum;
        uint64_t bytes, arrivals;
    } mail;
    cg::cluster_group cluster = cg::this_cluster();
    auto *other = cluster.map_shared_rank(&mail, !cluster.block_rank());
    int id = blockIdx.x + 1;

    if (threadIdx.x == 0) {
        mail.own[3] = 10 * id;
        mail.sum = 0;
        ptx::mbarrier_init(&mail.arrivals, THREADS);
    }
    expect_bytes(&mail.bytes, 2 * 16 + THREADS * 4);
    cluster.sync();
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, other->copied, mail.own, 16,
                           &other->bytes);
        ptx::st_async(other->stored, {0, 0, 0, id}, &other->bytes);
    }
    ptx::red_async(ptx::op_add, &other->sum, id, &other->bytes);
    await(&mail.bytes);
    out[blockIdx.x] = mail.copied[3] + mail.stored[3] + mail.sum;
    ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster, &other->arrivals);
    await(&mail.arrivals);
}

static void messages()
{
    int *out = managed<int>(4);

    launch(send, 4, 2, out);
    finish();
    for (int i = 0; i < 4; i++)
        CHECK(out[i] == ((i ^ 1) + 1) * (11 + THREADS));
}

// Each block fetches one of two rows for both, the first as a tensor and the second as bytes.
__global__ void share_rows(const __grid_constant__ CUtensorMap map, const int *in, int *out)
{
    __shared__ alignas(128) int rows[2][256];
    __shared__ uint64_t barrier;
    cg::cluster_group cluster = cg::this_cluster();

    expect_bytes(&barrier, sizeof rows);
    cluster.sync();
    if (threadIdx.x == 0 && cluster.block_rank() == 0)
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, rows[0], &map,
                                  {0, (int)blockIdx.x}, &barrier, (uint16_t)3);
    else if (threadIdx.x == 0)
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, rows[1], in + blockIdx.x * 256,
                           sizeof rows[1], &barrier, (uint16_t)3);
    await(&barrier);
    out[blockIdx.x * THREADS + threadIdx.x] = rows[0][threadIdx.x] + rows[1][255 - threadIdx.x];
    cluster.sync();
}

static int *shared_rows(unsigned count)
{
    int *in = managed<int>(count * 256), *out = managed<int>(count * THREADS);
    CUtensorMap map;

    for (unsigned i = 0; i < count * 256; i++)
        in[i] = i;
    CHECK(!encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, in, {256, count}, {1024}, {256, 1}));
    launch(share_rows, count, 2, map, in, out);
    finish();
    return out;
}

static void multicast()
{
    int *out = shared_rows(6);

    for (int i = 0; i < 6 * THREADS; i++)
        CHECK(out[i] == i / THREADS / 2 * 1024 + 511);
}

int main(int count, char **)
{
    if (count > 1)
        return !shared_rows(4096);
    RUN(places);
    RUN(distributed_memory);
    RUN(messages);
    RUN(multicast);
}
