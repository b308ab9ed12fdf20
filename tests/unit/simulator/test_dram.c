/* The cache model alone, fed by functions that stand for kernels. */
#include <string.h>

#include "simulator/traffic/dram.h"
#include "simulator/traffic/sample.h"
#include "tests/unit/unit.h"

#define L2_BYTES (4 * MIB)
#define TILE_BYTES (4 * KIB)

enum { SITE_A, SITE_B, SITE_OUT, SITE_COUNT };

struct block {
    struct trace *trace;
    const uint32_t *index;
    uint64_t instructions;
};

struct launch {
    void (*kernel)(struct block *block);
    uint32_t grid[3];
    uint32_t resident_blocks;
    struct site_outcome sites[SITE_COUNT];
};

/* One request to a whole number of sectors. Each site has an allocation of its own. */
static void touch(struct block *block, unsigned site, uint64_t offset, uint64_t bytes)
{
    uint64_t place = (site + 1ULL) * LINE_BYTES << LINE_OFFSET_BITS | offset;

    block->instructions += 10;
    trace_request(block->trace, 0, block->instructions, site, 1, site != SITE_OUT,
                  site == SITE_OUT);
    if (block->trace->probe.extents)
        trace_extent(block->trace, (struct extent){0, place, place, place + bytes, GIB});
    for (uint64_t sector = place / SECTOR_BYTES; sector < (place + bytes) / SECTOR_BYTES; sector++)
        trace_line(block->trace, sector / LINE_SECTORS, 1U << sector % LINE_SECTORS);
}

static struct dram_model *create(const struct launch *launch, enum dram_coverage coverage)
{
    struct dram_launch described = {{0}, 1, launch->resident_blocks, L2_BYTES, SITE_COUNT};

    memcpy(described.grid, launch->grid, sizeof described.grid);
    return dram_create(&described, coverage);
}

static void run_block(const struct launch *launch, struct dram_feed *feed, const uint32_t index[3],
                      uint64_t turn)
{
    struct trace trace = {0};

    assert_true(dram_begin_block(feed, &trace, index, turn));
    launch->kernel(&(struct block){&trace, index});
    assert_true(dram_end_block(feed, &trace));
    trace_free(&trace);
}

/* Runs blocks in the order 0, step, 2 * step and so on. `read` and `written` are the footprint. */
static struct sim_dram run_grid_in_steps(struct launch *launch, uint64_t read, uint64_t written,
                                         uint64_t step)
{
    const uint32_t *grid = launch->grid;
    struct dram_feed feed = {
        create(launch, step == 1 ? DRAM_GRID_ON_ONE_THREAD : DRAM_GRID_ON_THREADS)};
    double read_sectors = (double)read / SECTOR_BYTES;
    struct sim_dram dram = {0};

    for (uint64_t turn = 0; turn < grid_blocks(grid); turn++) {
        uint64_t ordinal = turn * step % grid_blocks(grid);

        run_block(launch, &feed, (uint32_t[3]){ordinal % grid[0], ordinal / grid[0]}, turn);
    }
    assert_true(dram_flush(&feed));
    assert_true(
        dram_conclude_grid(feed.model,
                           (struct distinct_sectors){.read = read_sectors,
                                                     .written = (double)written / SECTOR_BYTES,
                                                     .fetched = read_sectors},
                           &dram, launch->sites));
    dram_free(feed.model);
    dram_feed_free(&feed);
    return dram;
}

static struct sim_dram run_grid(struct launch *launch, uint64_t read, uint64_t written)
{
    return run_grid_in_steps(launch, read, written, 1);
}

static struct sim_dram run_sample(struct launch *launch, uint64_t blocks)
{
    struct dram_feed feed = {create(launch, DRAM_SAMPLE)};
    struct sim_dram dram = {0};
    struct sample sample;

    assert_true(sample_choose(&sample, launch->grid, blocks));
    for (uint64_t turn = 0; turn < sample.count; turn++)
        run_block(launch, &feed, sample.blocks[turn].index, turn);
    assert_true(dram_conclude_sample(feed.model, &dram, launch->sites));
    free(sample.blocks);
    dram_free(feed.model);
    dram_feed_free(&feed);
    return dram;
}

#define assert_near(value, wanted, share) \
    assert_in_range(value, (1 - (share)) * (double)(wanted), (1 + (share)) * (double)(wanted))

static void assert_sample_agrees(struct launch *launch, uint64_t read, uint64_t written)
{
    struct sim_dram whole = run_grid(launch, read, written), sampled = run_sample(launch, 32);

    assert_int_equal(sampled.doubt, SIM_NO_DOUBT);
    assert_near(sampled.footprint_read.bytes, read, 0.1);
    assert_near(sampled.read.bytes, whole.read.bytes, 0.1);
    assert_near(sampled.written.bytes + MIB, whole.written.bytes + MIB, 0.1);
}

static void copy(struct block *block)
{
    touch(block, SITE_A, block->index[0] * TILE_BYTES, TILE_BYTES);
    touch(block, SITE_OUT, block->index[0] * TILE_BYTES, TILE_BYTES);
}

TEST(a_copy_reads_its_footprint_and_leaves_its_last_writes_in_l2)
{
    struct launch launch = {copy, {8192, 1, 1}, 64};
    struct sim_dram whole = run_grid(&launch, 32 * MIB, 32 * MIB);

    assert_int_equal(whole.read.bytes, 32 * MIB);
    assert_in_range(whole.written.bytes, 32 * MIB - L2_BYTES / 2, 32 * MIB - L2_BYTES / 4);
    assert_int_equal(run_sample(&launch, 32).read.bytes, 32 * MIB);
    assert_sample_agrees(&launch, 32 * MIB, 32 * MIB);
    launch.grid[0] = 128;
    assert_int_equal(run_grid(&launch, MIB / 2, MIB / 2).written.bytes, 0);
    assert_int_equal(run_sample(&launch, 32).written.bytes, 0);
}

static void copy_a_line(struct block *block)
{
    touch(block, SITE_A, (uint64_t)block->index[0] * LINE_BYTES, LINE_BYTES);
    touch(block, SITE_OUT, (uint64_t)block->index[0] * LINE_BYTES, LINE_BYTES);
}

TEST(a_huge_grid_is_modelled_from_its_start)
{
    struct sim_dram dram = run_sample(&(struct launch){copy_a_line, {1 << 30, 1, 1}, 1024}, 32);

    assert_int_equal(dram.read.bytes, 128 * GIB);
    assert_in_range(dram.written.bytes, 128 * GIB - L2_BYTES, 128 * GIB - L2_BYTES / 4);
    assert_in_range(dram.model_steps, 1, 1 << 19);
}

/* Every row of blocks reads the same array. */
static void sweep(struct block *block)
{
    touch(block, SITE_B, block->index[0] * TILE_BYTES, TILE_BYTES);
}

TEST(data_is_read_again_only_where_it_outgrows_l2)
{
    struct launch small = {sweep, {256, 5, 1}, 16}, large = {sweep, {2048, 5, 1}, 16};

    assert_int_equal(run_grid(&small, MIB, 0).read.bytes, MIB);
    assert_near(run_grid(&large, 8 * MIB, 0).read.bytes, 40 * MIB, 0.01);
    assert_near(large.sites[SITE_B].reread_bytes, 32 * MIB, 0.01);
    assert_sample_agrees(&small, MIB, 0);
    assert_sample_agrees(&large, 8 * MIB, 0);
}

/* One block of a product of 1024-square floats, in tiles whose rows are half a line. */
static void multiply(struct block *block, uint64_t row, uint64_t column)
{
    enum { PITCH = 4096, TILE = 16, WIDTH = 4 * TILE };

    for (uint64_t step = 0; step < 1024; step++) {
        touch(block, SITE_A, (row * TILE + step % TILE) * PITCH + step / TILE * WIDTH, WIDTH);
        touch(block, SITE_B, step * PITCH + column * WIDTH, WIDTH);
    }
    for (uint64_t step = 0; step < TILE; step++)
        touch(block, SITE_OUT, (row * TILE + step) * PITCH + column * WIDTH, WIDTH);
}

static void multiply_by_rows(struct block *block)
{
    multiply(block, block->index[1], block->index[0]);
}

static void multiply_in_groups(struct block *block)
{
    uint32_t index = block->index[0];

    multiply(block, index / (8 * 64) * 8 + index % 8, index % (8 * 64) / 8);
}

TEST(a_sample_learns_strides_and_hidden_divisors)
{
    struct launch by_rows = {multiply_by_rows, {64, 16, 1}, 32};
    struct launch in_groups = {multiply_in_groups, {1024, 1, 1}, 32};

    assert_sample_agrees(&by_rows, 5 * MIB, MIB);
    assert_sample_agrees(&in_groups, 5 * MIB, MIB);
    assert_true(run_sample(&by_rows, 32).read.bytes > 4 * run_sample(&in_groups, 32).read.bytes);
}

TEST(the_order_in_which_blocks_end_changes_nothing)
{
    struct launch launch = {multiply_by_rows, {64, 4, 1}, 32};
    struct sim_dram in_order = run_grid(&launch, 4 * MIB, MIB / 4);
    struct sim_dram shuffled = run_grid_in_steps(&launch, 4 * MIB, MIB / 4, 77);

    assert_true(in_order.read.bytes > 8 * MIB);
    assert_memory_equal(&in_order.read, &shuffled.read, sizeof in_order.read);
}

static void attend(struct block *block)
{
    for (uint64_t tile = 0; tile <= block->index[0]; tile++)
        touch(block, SITE_B, (block->index[1] * 64ULL + tile) * TILE_BYTES, TILE_BYTES);
}

TEST(a_sample_follows_work_that_grows_along_an_axis)
{
    assert_sample_agrees(&(struct launch){attend, {64, 32, 1}, 64}, 8 * MIB, 0);
}

static void read_in_morton_order(struct block *block)
{
    uint64_t x = 0, y = 0;

    for (unsigned bit = 0; bit < 6; bit++) {
        x |= (block->index[0] >> 2 * bit & 1) << bit;
        y |= (block->index[0] >> (2 * bit + 1) & 1) << bit;
    }
    touch(block, SITE_A, (y * 64 + x) * TILE_BYTES, TILE_BYTES);
}

/* A grid-stride loop, unrolled twice after its remainder. The first 300 blocks take 5 trips. */
static void read_after_remainder(struct block *block)
{
    uint64_t trips = block->index[0] < 300 ? 5 : 4;

    for (uint64_t trip = trips % 2; trip < trips; trip++)
        touch(block, SITE_A, (trip * 1000 + block->index[0]) * TILE_BYTES, TILE_BYTES);
    if (trips % 2)
        touch(block, SITE_B, block->index[0] * TILE_BYTES, TILE_BYTES);
}

TEST(a_sample_learns_morton_order_and_loops_with_a_remainder)
{
    assert_sample_agrees(&(struct launch){read_in_morton_order, {4096, 1, 1}, 64}, 16 * MIB, 0);
    assert_sample_agrees(&(struct launch){read_after_remainder, {1000, 1, 1}, 64},
                         4300 * TILE_BYTES, 0);
}

static void gather(struct block *block)
{
    for (uint64_t i = 0; i < 256; i++)
        touch(block, SITE_A, scramble(block->index[0] * 256ULL + i) % (8 * MIB) / 32 * 32, 32);
}

TEST(a_sample_draws_a_scatter_from_its_region)
{
    assert_sample_agrees(&(struct launch){gather, {8192, 1, 1}, 64}, 8 * MIB, 0);
}

static void copy_a_random_tile(struct block *block)
{
    touch(block, SITE_A, block->index[0] * TILE_BYTES, TILE_BYTES);
    touch(block, SITE_B, scramble(block->index[0]) % 4096 * TILE_BYTES, TILE_BYTES);
}

TEST(unpredictable_addresses_give_a_range_and_name_their_site)
{
    struct launch launch = {copy_a_random_tile, {4096, 1, 1}, 64};
    struct sim_dram dram = run_sample(&launch, 32);

    assert_int_equal(dram.doubt, SIM_UNPREDICTABLE);
    assert_false(launch.sites[SITE_A].is_unpredictable);
    assert_true(launch.sites[SITE_B].is_unpredictable);
    assert_in_range(dram.read.low_bytes, 12 * MIB, 16 * MIB);
    assert_in_range(dram.read.high_bytes, 32 * MIB, 48 * MIB);
}

static void read_some(struct block *block)
{
    for (uint64_t i = 0; i <= scramble(block->index[0]) % 16; i++)
        touch(block, SITE_A, (block->index[0] * 16ULL + i) * LINE_BYTES, LINE_BYTES);
}

TEST(uneven_work_and_too_few_blocks_give_a_range)
{
    assert_int_equal(run_sample(&(struct launch){read_some, {4096, 1, 1}, 64}, 32).doubt,
                     SIM_UNEVEN_WORK);
    assert_int_equal(run_sample(&(struct launch){multiply_by_rows, {64, 16, 1}, 32}, 2).doubt,
                     SIM_TOO_FEW_BLOCKS);
}

/* The first block reads 24 MiB twice, which is more than its share of the model's memory. */
static void read_long(struct block *block)
{
    for (uint64_t line = 0; !block->index[0] && line < 48 * MIB / LINE_BYTES; line++)
        touch(block, SITE_A, line * LINE_BYTES % (24 * MIB), LINE_BYTES);
}

TEST(a_long_block_thins_the_lines_further)
{
    struct launch launch = {read_long, {4096, 1, 1}, 4096};

    assert_near(run_grid(&launch, 24 * MIB, 0).read.bytes, 48 * MIB, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_reads_its_footprint_and_leaves_its_last_writes_in_l2),
        cmocka_unit_test(a_huge_grid_is_modelled_from_its_start),
        cmocka_unit_test(data_is_read_again_only_where_it_outgrows_l2),
        cmocka_unit_test(a_sample_learns_strides_and_hidden_divisors),
        cmocka_unit_test(the_order_in_which_blocks_end_changes_nothing),
        cmocka_unit_test(a_sample_follows_work_that_grows_along_an_axis),
        cmocka_unit_test(a_sample_learns_morton_order_and_loops_with_a_remainder),
        cmocka_unit_test(a_sample_draws_a_scatter_from_its_region),
        cmocka_unit_test(unpredictable_addresses_give_a_range_and_name_their_site),
        cmocka_unit_test(uneven_work_and_too_few_blocks_give_a_range),
        cmocka_unit_test(a_long_block_thins_the_lines_further),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
