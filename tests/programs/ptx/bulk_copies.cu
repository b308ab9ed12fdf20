// Bulk and tensor copies. With an argument, only copy_tiles runs, over 4 MiB.
#include <cmath>

#include "hopper.cuh"

constexpr int ROWS = 20, COLUMNS = 40, BOX_ROWS = 8, TILE = 1024;
constexpr auto FLOATS = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;

static float *numbered(size_t count)
{
    float *items = managed<float>(count);

    for (size_t i = 0; i < count; i++)
        items[i] = i + 1;
    return items;
}

// Each lane has a copy of its own, which the compiler makes them take in turns.
__global__ void add_reversed(const float *in, float *out)
{
    __shared__ alignas(16) float tile[32][4];
    __shared__ uint64_t barrier;
    int lane = threadIdx.x;

    expect_bytes(&barrier, sizeof tile);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile[31 - lane], in + 4 * lane, 16,
                       &barrier);
    await(&barrier);
    ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, out + 4 * lane,
                              tile[lane], 16);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

static void plain()
{
    float *out = numbered(128);

    add_reversed<<<3, 32>>>(numbered(128), out);
    finish();
    for (int i = 0; i < 128; i++)
        CHECK(out[i] == i + 1 + 3 * ((31 - i / 4) * 4 + i % 4 + 1));
}

__device__ void show_box(const CUtensorMap *map, int x, int y, int z, int count, float *out)
{
    __shared__ alignas(1024) float tile[TILE];
    __shared__ uint64_t barrier;

    expect_bytes(&barrier, count * sizeof(float));
    if (threadIdx.x == 0)
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, map, {x, y, z},
                                  &barrier);
    await(&barrier);
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        out[i] = tile[i];
}

__global__ void load_box(const __grid_constant__ CUtensorMap map, int x, int y, int z, int count,
                         float *out)
{
    show_box(&map, x, y, z, count, out);
}

static void swizzles_and_edges()
{
    float *in = numbered(ROWS * COLUMNS), *out = managed<float>(TILE);
    CUtensorMap map;

    for (unsigned mode = 0; mode < 4; mode++) {
        unsigned width = 4 << mode;

        CHECK(!encode(&map, FLOATS, in, {COLUMNS - 2, ROWS, 1}, {COLUMNS * 4, 1ULL << 39},
                      {width, BOX_ROWS, 1}, (CUtensorMapSwizzle)mode));
        for (int2 at : {int2{4, 3}, {-4, -2}, {36, 15}}) {
            load_box<<<1, 64>>>(map, at.x, at.y, 0, width * BOX_ROWS, out);
            finish();
            for (unsigned i = 0; i < width * BOX_ROWS; i++) {
                int x = at.x + i % width, y = at.y + i / width;
                bool is_inside = x >= 0 && x < COLUMNS - 2 && y >= 0 && y < ROWS;

                CHECK(out[i ^ i / 32 % (1 << mode) * 4] == (is_inside ? in[y * COLUMNS + x] : 0));
            }
        }
    }
}

static void steps_and_fills()
{
    float *in = numbered(ROWS * COLUMNS), *out = managed<float>(TILE);
    CUtensorMap map;

    CHECK(!encode(&map, FLOATS, in, {COLUMNS, 10, 2}, {COLUMNS * 4, COLUMNS * 40}, {4, 5, 2},
                  CU_TENSOR_MAP_SWIZZLE_NONE, {1, 2, 1}, true));
    load_box<<<1, 64>>>(map, 8, 6, 0, 24, out);
    finish();
    for (int i = 0; i < 24; i++) {
        int y = 6 + i / 4 % 3 * 2;

        CHECK(y < 10 ? out[i] == in[(i / 12 * 10 + y) * COLUMNS + 8 + i % 4] : std::isnan(out[i]));
    }
    CHECK(encode(&map, FLOATS, in + 1, {8}, {}, {4}) == CUDA_ERROR_INVALID_VALUE);
    CHECK(encode(&map, FLOATS, in, {8}, {}, {3}) == CUDA_ERROR_INVALID_VALUE);
    CHECK(encode(&map, FLOATS, in, {8, 8}, {40}, {4, 4}) == CUDA_ERROR_INVALID_VALUE);
}

// The compiler's idea of a map's layout must be the driver's.
__global__ void load_by_edited_map(CUtensorMap *map, const float *in, float *out)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (threadIdx.x == 0) {
        ptx::tensormap_replace_global_address(ptx::space_global, map, in);
        ptx::tensormap_replace_rank(ptx::space_global, map, 2);
        ptx::tensormap_replace_elemtype(ptx::space_global, map, ptx::n32_t<11>()); // tf32
        ptx::tensormap_replace_global_dim(ptx::space_global, map, ptx::n32_t<1>(), 2);
        ptx::tensormap_replace_global_stride(ptx::space_global, map, ptx::n32_t<0>(), 64ULL);
        ptx::tensormap_replace_box_dim(ptx::space_global, map, ptx::n32_t<0>(), 4);
        ptx::tensormap_replace_box_dim(ptx::space_global, map, ptx::n32_t<1>(), 3);
    }
#endif
    show_box(map, 0, 0, 0, 12, out);
}

static void edited_map()
{
    float *in = numbered(64), *out = managed<float>(12);
    CUtensorMap *map = managed<CUtensorMap>(1);

    in[0] = 2051;
    CHECK(!encode(map, CU_TENSOR_MAP_DATA_TYPE_UINT8, out, {16}, {}, {16}));
    load_by_edited_map<<<1, 32>>>(map, in, out);
    finish();
    CHECK(out[0] == 2052 && out[3] == 4 && out[4] == 17 && out[7] == 20 && out[8] == 0);
}

__global__ void copy_tiles(const __grid_constant__ CUtensorMap from,
                           const __grid_constant__ CUtensorMap to, bool adds)
{
    __shared__ alignas(1024) float tile[TILE];
    __shared__ uint64_t barrier;
    const int corner[] = {(int)blockIdx.x * 32, (int)blockIdx.y * 32};

    expect_bytes(&barrier, sizeof tile);
    if (threadIdx.x == 32)
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &from, corner,
                                  &barrier);
    await(&barrier);
    if (threadIdx.x == 0 && adds)
        ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &to,
                                         corner, tile);
    else if (threadIdx.x == 0)
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

static void copy_matrix(float *in, float *out, unsigned rows, unsigned width, unsigned pitch,
                        bool adds)
{
    CUtensorMap from, to;

    CHECK(!encode(&from, FLOATS, in, {width, rows}, {pitch * 4}, {32, 32},
                  CU_TENSOR_MAP_SWIZZLE_128B));
    CHECK(!encode(&to, FLOATS, out, {width, rows}, {pitch * 4}, {32, 32},
                  CU_TENSOR_MAP_SWIZZLE_128B));
    copy_tiles<<<dim3((width + 31) / 32, (rows + 31) / 32), 64>>>(from, to, adds);
    finish();
}

static void stores()
{
    float *in = numbered(ROWS * COLUMNS), *out = managed<float>(ROWS * COLUMNS);

    for (bool adds : {false, true})
        copy_matrix(in, out, ROWS, COLUMNS - 4, COLUMNS, adds);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        CHECK(out[i] == (i % COLUMNS < COLUMNS - 4 ? 2 * in[i] : 0));
}

int main(int count, char **)
{
    if (count > 1) {
        copy_matrix(managed<float>(1 << 20), managed<float>(1 << 20), 1024, 1024, 1024, false);
        return 0;
    }
    RUN(plain);
    RUN(swizzles_and_edges);
    RUN(steps_and_fills);
#if __CUDA_ARCH_LIST__ == 900
    RUN(edited_map);
#endif
    RUN(stores);
}
