/* DRAM traffic of kernels that run, on a GPU of 16 multiprocessors and a small L2. */
#include "tests/unit/simulator/rig.h"

#define L2_BYTES (256 * KIB)
#define BUFFER_BYTES MIB

static struct rig *open_kernel(const char *body, uint32_t blocks)
{
    struct rig *rig = rig_open("", body, blocks, 256, BUFFER_BYTES / 4);

    rig->launch.l2_bytes = L2_BYTES;
    rig->launch.multiprocessors = 16;
    return rig;
}

static struct sim_dram run(struct rig *rig, uint64_t sample_blocks)
{
    rig->launch.sample_blocks = sample_blocks;
    rig_finish(rig);
    return rig->result.dram;
}

TEST(reading_back_a_write_costs_nothing_and_updating_in_place_costs_one_read)
{
    struct rig *back = open_kernel("st.global.u32 [own], id; bar.sync 0; xor.b64 A, own, 512;"
                                   "ld.global.u32 a, [A];",
                                   1024);
    struct rig *update = open_kernel("ld.global.u32 a, [own]; st.global.u32 [own], a;", 1024);

    for (uint64_t sample_blocks = 0; sample_blocks <= 32; sample_blocks += 32) {
        assert_int_equal(run(back, sample_blocks).read.bytes, 0);
        assert_int_equal(back->result.dram.footprint_read.bytes, BUFFER_BYTES);
        assert_int_equal(run(update, sample_blocks).read.bytes, BUFFER_BYTES);
        assert_in_range(update->result.dram.written.bytes, BUFFER_BYTES - L2_BYTES, BUFFER_BYTES);
    }
    rig_close(back);
    rig_close(update);
}

TEST(rereads_are_put_down_to_their_site_on_any_number_of_threads)
{
    struct rig *rig = open_kernel("ld.global.u32 a, [base]; and.b32 a, id, 262143;"
                                  "mad.wide.u32 A, a, 4, base; ld.global.u32 b, [A];",
                                  3072);
    struct sim_dram alone = run(rig, 0);

    assert_in_range(alone.read.bytes, 2.98 * BUFFER_BYTES, 3.02 * BUFFER_BYTES);
    assert_int_equal(rig->result.sites[0].reread_bytes, 0);
    assert_int_equal(rig->result.sites[1].reread_bytes, alone.read.bytes - BUFFER_BYTES);
    rig->launch.threads = 7;
    assert_int_equal(run(rig, 0).read.bytes, alone.read.bytes);
    /* With a budget, even a sample of every block runs them out of order. */
    rig->launch.instruction_budget = 1ULL << 40;
    assert_int_equal(run(rig, 3072).read.bytes, alone.read.bytes);
    rig_close(rig);
}

TEST(local_memory_reaches_dram_once_the_resident_blocks_outgrow_l2)
{
    struct rig *rig = open_kernel("mov.u32 a, 0; fill: st.local.u32 [a], id; add.u32 a, a, 4;"
                                  "setp.lt.u32 p, a, 16; @p bra fill;",
                                  2048);
    uint64_t stored_bytes = 2048 * 256 * 16;

    for (uint64_t sample_blocks = 0; sample_blocks <= 32; sample_blocks += 32) {
        rig->launch.blocks_per_multiprocessor = 1;
        assert_int_equal(run(rig, sample_blocks).written.bytes, 0);
        rig->launch.blocks_per_multiprocessor = 8;
        assert_in_range(run(rig, sample_blocks).written.bytes, 0.9 * stored_bytes, stored_bytes);
        assert_int_equal(rig->result.dram.footprint_written.bytes, 0);
    }
    rig_close(rig);
}

TEST(pinned_memory_is_counted_apart)
{
    struct rig *rig = open_kernel("ld.global.u32 a, [own];", 1024);

    sim_memory_unmap(rig->launch.memory, rig->address);
    assert_true(sim_memory_map_pinned(rig->launch.memory, rig->address, rig->words, BUFFER_BYTES));
    for (uint64_t sample_blocks = 0; sample_blocks <= 32; sample_blocks += 32) {
        struct sim_dram dram = run(rig, sample_blocks);

        assert_int_equal(dram.host.bytes, BUFFER_BYTES);
        assert_int_equal(dram.read.high_bytes + dram.footprint_read.bytes, 0);
        assert_true(rig->result.sites[0].in_host_memory);
    }
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_back_a_write_costs_nothing_and_updating_in_place_costs_one_read),
        cmocka_unit_test(rereads_are_put_down_to_their_site_on_any_number_of_threads),
        cmocka_unit_test(local_memory_reaches_dram_once_the_resident_blocks_outgrow_l2),
        cmocka_unit_test(pinned_memory_is_counted_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
