/* Sampled launches, and launches beside a device whose memory is only read. */
#include <stdlib.h>

#include "simulator/traffic/sample.h"
#include "tests/unit/simulator/rig.h"

TEST(a_sample_is_distinct_and_reaches_both_corners)
{
    uint64_t seed = 1;

    for (unsigned round = 0; round < 200; round++) {
        uint32_t grid[3];
        bool chosen[8][8][8] = {0};
        uint64_t run[SAMPLE_STRATA] = {0}, weights[SAMPLE_STRATA], total = 0;
        struct sample sample;

        for (unsigned i = 0; i < 3; i++)
            grid[i] = 1 + unit_random(&seed) % 8;

        uint64_t blocks = grid[0] * grid[1] * grid[2],
                 count = 3 + unit_random(&seed) % (2 * blocks);

        assert_true(sample_choose(&sample, grid, count));
        assert_int_equal(sample.count, MIN(count, blocks));
        for (const struct sampled_block *block = sample.blocks;
             block < sample.blocks + sample.count; block++) {
            for (unsigned i = 0; i < 3; i++)
                assert_true(block->index[i] < grid[i]);
            assert_false(chosen[block->index[0]][block->index[1]][block->index[2]]);
            chosen[block->index[0]][block->index[1]][block->index[2]] = true;
            run[block->stratum]++;
        }
        assert_true(chosen[0][0][0] && chosen[grid[0] - 1][grid[1] - 1][grid[2] - 1]);
        sample_weigh(&sample, run, weights);
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            total += weights[stratum];
        assert_int_equal(total, blocks);
        free(sample.blocks);
    }
}

TEST(edges_are_weighed_as_edges)
{
    struct rig *rig = rig_open("",
                               "setp.eq.u32 p, %ctaid.x, 0; setp.eq.or.u32 p, %ctaid.y, 29, p;"
                               "selp.u32 a, 128, 8, p; mul.lo.u32 a, a, tid; ld.shared.u32 b, [a];",
                               20, 32, 1);

    rig->launch.grid[1] = 30;
    rig->launch.sample_blocks = 9;
    rig_finish(rig);
    assert_true(rig->result.sampled);
    assert_int_equal(rig->result.blocks_run, 9);
    assert_int_equal(rig->result.bounds[SIM_SHARED_LOAD], SIM_ESTIMATE);
    assert_int_equal(rig->result.totals[SIM_SHARED_LOAD].wavefronts, 49 * 32 + 551 * 2);
    rig_close(rig);
}

static uint64_t sampled_reads(const char *body)
{
    struct rig *rig = rig_open("", body, 1000, 64, 128000);

    rig->launch.sample_blocks = 10;
    rig_finish(rig);

    uint64_t footprint = rig->result.dram.footprint_read.bytes;

    assert_int_equal(rig->result.dram_bound, SIM_ESTIMATE);
    rig_close(rig);
    return footprint;
}

TEST(a_footprint_is_scaled_only_as_far_as_its_addresses_reach)
{
    assert_int_equal(sampled_reads("setp.lt.u32 p, id, 63944; @p ld.global.u32 a, [own];"),
                     63944 * 4);
    assert_int_equal(sampled_reads("mad.wide.u32 A, tid, 4, base; ld.global.u32 a, [A];"), 256);
    assert_int_equal(sampled_reads("mad.wide.u32 A, bid, 256, own; ld.global.u32 a, [A];"), 256000);
}

static const char gather[] =
    "ld.global.u32 a, [own]; mad.wide.u32 A, a, 4, base; ld.global.u32 b, [A];"
    "and.b32 b, b, 2044; ld.shared.u32 c, [b];";

static struct rig *open_random(const char *body, size_t word_count)
{
    struct rig *rig = rig_open("", body, word_count / 128, 128, word_count);
    uint64_t seed = 3;

    for (size_t i = 0; i < word_count; i++)
        rig->words[i] = unit_random(&seed) % word_count;
    return rig;
}

TEST(counts_depend_on_neither_threads_nor_addresses)
{
    for (uint64_t sample_blocks = 0; sample_blocks <= 40; sample_blocks += 40) {
        struct rig *one = open_random(gather, 100000 / 128 * 128),
                   *other = open_random(gather, 100000 / 128 * 128);

        one->launch.sample_blocks = other->launch.sample_blocks = sample_blocks;
        one->launch.l2_bytes = other->launch.l2_bytes = 256 * KIB;
        one->launch.multiprocessors = other->launch.multiprocessors = 20;
        other->launch.threads = 5;
        other->address = 0x123456700;
        assert_true(sim_memory_map(other->launch.memory, other->address, other->words,
                                   other->word_count * 4));
        rig_finish(one);
        rig_finish(other);
        assert_same_counts(&one->result, &other->result);
        rig_close(one);
        rig_close(other);
    }
}

struct device {
    struct rig *rig;
    uint64_t bytes_read;
    bool is_broken;
};

static bool locate(void *context, uint64_t address, uint64_t *base, uint64_t *bytes)
{
    const struct device *device = context;

    *base = RIG_ADDRESS;
    *bytes = device->rig->word_count * 4;
    return address - *base < *bytes;
}

static bool read_device(void *context, uint64_t address, void *into, size_t bytes)
{
    struct device *device = context;

    memcpy(into, (char *)device->rig->words + (address - RIG_ADDRESS), bytes);
    device->bytes_read += bytes;
    return !device->is_broken;
}

static enum sim_outcome run_beside(struct device *device, uint64_t limit_bytes)
{
    struct sim_launch *launch = &device->rig->launch;

    sim_memory_free(launch->memory);
    launch->memory = sim_memory_create_on_demand(
        &(struct sim_memory_source){locate, read_device, device, limit_bytes});
    launch->addresses_only = true;
    device->bytes_read = 0;
    return rig_run(device->rig);
}

TEST(pages_fetched_on_demand_give_the_same_counts)
{
    struct rig *whole = open_random(gather, 6400);
    struct device device = {open_random(gather, 6400)};

    rig_finish(whole);
    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);
    assert_same_counts(&whole->result, &device.rig->result);
    assert_int_equal(device.bytes_read, 25600);
    assert_int_equal(run_beside(&device, 8192), SIM_OVER_MEMORY);
    device.is_broken = true;
    assert_int_equal(run_beside(&device, MIB), SIM_UNREADABLE);
    rig_close(whole);
    rig_close(device.rig);
}

TEST(writes_stay_private_and_are_seen_by_later_reads)
{
    struct device device = {
        rig_open("",
                 "shl.b32 a, tid, 7; st.global.u32 [own], a; ld.global.u32 b, [own];"
                 "ld.shared.u32 c, [b];",
                 1, 32, 32)};

    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);
    assert_int_equal(device.rig->result.totals[SIM_SHARED_LOAD].wavefronts, 32);
    assert_int_equal(device.rig->words[31], 0);
    rig_close(device.rig);
}

TEST(data_that_reach_no_address_are_neither_fetched_nor_computed)
{
    struct device device = {rig_open(
        "", "ld.global.u32 a, [own]; frobnicate.b32 b, a; st.global.u32 [own], b;", 4, 32, 128)};

    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);
    assert_int_equal(device.bytes_read, 0);
    assert_int_equal(device.rig->result.totals[SIM_GLOBAL_STORE].sectors, 16);
    assert_int_equal(device.rig->result.bounds[SIM_GLOBAL_STORE], SIM_EXACT);
    device.rig->launch.grid[0] = 5;
    assert_int_equal(run_beside(&device, MIB), SIM_ILLEGAL_ADDRESS);
    rig_close(device.rig);
}

TEST(an_uncounted_access_makes_a_lower_bound)
{
    struct device device = {rig_open(
        "", "tex.1d.v4.f32.s32 {a, b, c, d}, [base, {tid}]; st.global.u32 [own], a;", 1, 32, 32)};

    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);
    assert_string_equal(device.rig->result.unmodelled, "tex.1d.v4.f32.s32");
    assert_int_equal(device.rig->result.dram_bound, SIM_AT_LEAST);
    assert_int_equal(device.rig->result.bounds[SIM_GLOBAL_LOAD], SIM_AT_LEAST);
    rig_close(device.rig);
}

TEST(a_budget_shrinks_the_sample)
{
    struct rig *rig = rig_open("",
                               "mov.u32 a, 0; top: ld.global.u32 b, [own]; add.u32 a, a, 1;"
                               "setp.lt.u32 p, a, 10000; @p bra top;",
                               100, 32, 3200);

    rig->launch.sample_blocks = 50;
    rig->launch.instruction_budget = 130000; /* three blocks of about 40,000 */
    rig_finish(rig);
    assert_int_equal(rig->result.blocks_run, 3);
    assert_int_equal(rig->result.totals[SIM_GLOBAL_LOAD].sectors, 100 * 10000 * 4);
    rig->launch.instruction_budget = 10000;
    rig->launch.overdraft = 120000;
    rig_finish(rig);
    assert_int_equal(rig->result.blocks_run, 3);
    assert_false(rig->result.was_cut_short);
    rig_close(rig);
}

TEST(an_unfinished_block_makes_a_lower_bound)
{
    struct rig *rig = rig_open(
        "", "setp.eq.u32 p, bid, 99; top: ld.global.u32 b, [own]; @p bra top;", 100, 32, 3200);

    rig->launch.sample_blocks = 50;
    rig->launch.instruction_budget = 100000;
    rig_finish(rig);
    assert_true(rig->result.was_cut_short);
    assert_int_equal(rig->result.bounds[SIM_GLOBAL_LOAD], SIM_AT_LEAST);
    assert_in_range(rig->result.ranges[SIM_GLOBAL_LOAD].low.requests, 40000, 60000);
    rig_close(rig);
}

/* Of the shared loads in a sample of 32 blocks from 1,000. */
static struct sim_range range_of(const char *body, uint64_t *wavefronts)
{
    struct device device = {rig_open("", body, 1000, 32, 32000)};

    device.rig->launch.sample_blocks = 32;
    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);

    struct sim_range range = device.rig->result.ranges[SIM_SHARED_LOAD];

    *wavefronts = device.rig->result.totals[SIM_SHARED_LOAD].wavefronts;
    rig_close(device.rig);
    return range;
}

#define LOAD_OWN_WORD "shl.b32 f, %tid.x, 2; ld.shared.u32 e, [f];"
#define UNTIL(limit) \
    "mov.u32 a, 0; top:" LOAD_OWN_WORD "add.u32 a, a, 1; setp.le.u32 p, a," limit "; @p bra top;"

TEST(a_steady_trend_cancels)
{
    uint64_t wavefronts;
    struct sim_range range = range_of(UNTIL("%ctaid.x"), &wavefronts);

    assert_in_range(wavefronts, 500500 - 100, 500500 + 100);
    assert_in_range(500500, range.low.wavefronts, range.high.wavefronts);
    assert_in_range(range.high.wavefronts - range.low.wavefronts, 0, 1000);
    assert_false(range.is_open || range.may_conflict);
}

TEST(a_step_near_an_edge_is_within_the_range)
{
    uint64_t wavefronts;
    struct sim_range range =
        range_of("setp.lt.u32 p, %ctaid.x, 990; @!p ret;" LOAD_OWN_WORD, &wavefronts);

    assert_in_range(990, range.low.wavefronts, range.high.wavefronts);
    assert_false(range.is_open || range.may_conflict);
}

TEST(a_zero_is_open_where_an_unseen_block_could_differ)
{
    const char *const bodies[] = {
        "setp.ne.u32 p, %ctaid.x, 77; @p ret;" LOAD_OWN_WORD,
        "setp.eq.u32 p, %ctaid.x, 77; selp.u32 a, 128, 4, p; mul.lo.u32 a, a, %tid.x;"
        "ld.shared.u32 b, [a];",
        "ld.global.u32 a, [own]; ld.shared.u32 b, [a];",
    };
    uint64_t wavefronts;

    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct sim_range range = range_of(bodies[i], &wavefronts);

        assert_true(range.is_open && range.may_conflict && range.high.conflicts > 0);
        assert_int_equal(range.low.conflicts, 0);
        assert_int_equal(range.depends_on_data, i == 2);
    }
}

TEST(a_queue_is_not_scaled)
{
    uint64_t wavefronts;

    range_of("top: atom.global.add.u32 a, [base], 1; setp.ge.u32 p, a, 3200; @p ret;" LOAD_OWN_WORD
             "bra top;",
             &wavefronts);
    assert_int_equal(wavefronts, 100);
}

TEST(scouts_show_the_strides_where_few_blocks_fit_the_budget)
{
    struct device device = {rig_open("",
                                     "mov.u32 a, 0; top: ld.global.u32 b, [own]; add.u32 a, a, 1;"
                                     "setp.lt.u32 p, a, 100; @p bra top;",
                                     500, 1024, 512000)};
    struct rig *rig = device.rig;

    rig->launch.sample_blocks = 32;
    rig->launch.instruction_budget = 20000;
    assert_int_equal(run_beside(&device, MIB), SIM_FINISHED);
    assert_int_equal(rig->result.blocks_run, 1);
    assert_int_equal(rig->result.totals[SIM_GLOBAL_LOAD].requests, 500 * 32 * 100);
    assert_int_equal(rig->result.dram.doubt, SIM_NO_DOUBT);
    assert_int_equal(rig->result.dram.read.bytes, 512000 * 4);
    rig_close(rig);
}

TEST(waiting_for_an_unsampled_block_ends)
{
    struct rig *rig =
        rig_open("",
                 "setp.eq.u32 q, bid, 0; @q bra go;"
                 "wait: ld.acquire.gpu.u32 a, [own-4]; setp.eq.u32 p, a, 0; @p bra wait;"
                 "go: st.release.gpu.u32 [own], 1;",
                 100, 1, 100);

    rig->launch.sample_blocks = 5;
    assert_int_equal(rig_run(rig), SIM_WAITS_FOR_UNSAMPLED);
    rig->launch.sample_blocks = 100;
    rig->launch.instruction_budget = 10000000;
    rig_finish(rig);
    assert_false(rig->result.sampled);
    assert_int_equal(rig->words[99], 1);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_is_distinct_and_reaches_both_corners),
        cmocka_unit_test(edges_are_weighed_as_edges),
        cmocka_unit_test(a_footprint_is_scaled_only_as_far_as_its_addresses_reach),
        cmocka_unit_test(counts_depend_on_neither_threads_nor_addresses),
        cmocka_unit_test(pages_fetched_on_demand_give_the_same_counts),
        cmocka_unit_test(writes_stay_private_and_are_seen_by_later_reads),
        cmocka_unit_test(data_that_reach_no_address_are_neither_fetched_nor_computed),
        cmocka_unit_test(an_uncounted_access_makes_a_lower_bound),
        cmocka_unit_test(a_budget_shrinks_the_sample),
        cmocka_unit_test(an_unfinished_block_makes_a_lower_bound),
        cmocka_unit_test(a_steady_trend_cancels),
        cmocka_unit_test(a_step_near_an_edge_is_within_the_range),
        cmocka_unit_test(a_zero_is_open_where_an_unseen_block_could_differ),
        cmocka_unit_test(a_queue_is_not_scaled),
        cmocka_unit_test(scouts_show_the_strides_where_few_blocks_fit_the_budget),
        cmocka_unit_test(waiting_for_an_unsampled_block_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
