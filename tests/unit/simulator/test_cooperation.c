/*
 * Threads that exchange values or wait for each other: in a warp, in a block and across the grid.
 */
#include "tests/unit/simulator/rig.h"

/* What CUDA's __shfl_*_sync promise, in terms of a width. */
static unsigned shuffled_lane(unsigned mode, unsigned lane, unsigned argument, unsigned width)
{
    unsigned first = lane / width * width, place = lane % width;
    const unsigned sources[] = {
        place >= argument ? lane - argument : lane,
        place + argument < width ? lane + argument : lane,
        (lane ^ argument) < first + width ? lane ^ argument : lane,
        first + argument % width,
    };

    return sources[mode];
}

TEST(shuffles_follow_their_widths)
{
    static const char *const modes[] = {"up", "down", "bfly", "idx"};

    for (unsigned mode = 0; mode < COUNT_OF(modes); mode++)
        for (unsigned width = 2; width <= 32; width *= 4) {
            struct text body = {0};

            text_printf(
                &body,
                "add.u32 a, tid, 100; shfl.sync.%s.b32 a, a, bid, %u, -1; st.global.u32 [own], a;",
                modes[mode], (32 - width) << 8 | (mode ? 31 : 0));

            struct rig *rig = rig_open("", body.data, 32, 32, 1024);

            for (rig->launch.vectors = 0; rig->launch.vectors < SIM_VECTORS_COUNT;
                 rig->launch.vectors++) {
                rig_finish(rig);
                for (unsigned id = 0; id < 1024; id++)
                    assert_int_equal(rig->words[id],
                                     100 + shuffled_lane(mode, id % 32, id / 32, width));
            }
            rig_close(rig);
            text_free(&body);
        }
}

/* The body leaves a result in `a`; `e` names the lane's own half of the warp. */
static void assert_lanes(const char *statements, uint32_t lane_0, uint32_t lane_31)
{
    struct text body = {0};

    text_printf(
        &body,
        "setp.lt.u32 q, tid, 16; selp.b32 e, 0xffff, 0xffff0000, q; %s st.global.u32 [own], a;",
        statements);

    struct rig *rig = rig_ran(body.data, 1, 32);

    assert_int_equal(rig->words[0], lane_0);
    assert_int_equal(rig->words[31], lane_31);
    rig_close(rig);
    text_free(&body);
}

TEST(votes_matches_and_reductions_keep_to_their_members)
{
    assert_lanes("setp.gt.u32 p, tid, 11; vote.sync.ballot.b32 a, p, e;", 0xf000, 0xffff0000);
    assert_lanes("setp.gt.u32 p, tid, 11; vote.sync.all.pred p, p, e; selp.u32 a, 1, 0, p;", 0, 1);
    assert_lanes("setp.gt.u32 p, tid, 11; vote.sync.any.pred p, !p, e; selp.u32 a, 1, 0, p;", 1, 0);
    assert_lanes("setp.eq.u32 p, tid, 20; vote.sync.uni.pred p, p, e; selp.u32 a, 1, 0, p;", 1, 0);
    assert_lanes("and.b32 a, tid, 3; match.any.sync.b32 a, a, -1;", 0x11111111, 0x88888888);
    assert_lanes(
        "div.u32 b, tid, 20; cvt.u64.u32 A, b; shl.b64 A, A, 40; match.all.sync.b64 a|p, A, e;",
        0xffff, 0);
    assert_lanes("redux.sync.add.u32 a, tid, e;", 120, 376);
    assert_lanes("sub.s32 a, tid, 20; redux.sync.min.s32 a, a, e;", -20, -4);
    assert_lanes("sub.s32 a, tid, 20; redux.sync.min.u32 a, a, e;", -20, 0);
    assert_lanes("elect.sync a|p, e; @p add.u32 a, a, 50;", 50, 16);
    assert_lanes("shfl.sync.down.b32 a|p, tid, 1, 31, -1; @!p mov.u32 a, 99;", 1, 99);
}

TEST(lanes_meet_at_different_instructions)
{
    assert_lanes("@q bra low; add.u32 b, tid, 100; shfl.sync.bfly.b32 a, b, 31, 31, -1; bra done;"
                 "low: add.u32 c, tid, 200; shfl.sync.bfly.b32 a, c, 31, 31, -1; done:",
                 131, 200);
    assert_lanes("@q bra low; st.shared.u32 [tile], 7; bar.warp.sync -1; ld.shared.u32 a, "
                 "[tile+4]; bra done;"
                 "low: st.shared.u32 [tile+4], 9; bar.warp.sync -1; ld.shared.u32 a, [tile]; done:",
                 7, 9);
    assert_lanes(
        "@q bra low; bar.red.popc.u32 a, 0, q; bra done; low: bar.red.popc.u32 a, 0, q; done:", 16,
        16);
}

TEST(absent_lanes_are_not_waited_for)
{
    assert_lanes("@!q exit; vote.sync.ballot.b32 a, q, -1; bar.sync 0;", 0xffff, 0);
    assert_lanes(
        "mov.u32 a, 5; @!q bra skip; shfl.sync.idx.b32 a, tid, 3, 31, -1; skip: bar.sync 0;", 3, 5);
}

TEST(barriers_order_and_reduce)
{
    struct rig *rig =
        rig_ran("shl.b32 a, tid, 2; st.shared.u32 [a], id; bar.sync 0;"
                "sub.u32 a, 396, a; ld.shared.u32 b, [a];"
                "setp.lt.u32 p, tid, 70; bar.red.popc.u32 c, 1, p; mad.lo.u32 b, c, 1000, b;"
                "bar.red.and.pred q, 1, p; bar.red.or.pred r, 1, !p;"
                "@q mov.u32 b, 0; @r st.global.u32 [own], b;",
                2, 100);

    for (unsigned id = 0; id < 200; id++)
        assert_int_equal(rig->words[id], 70000 + id / 100 * 100 + 99 - id % 100);
    rig_close(rig);
}

TEST(warps_leave_a_barrier_together)
{
    struct rig *rig = rig_ran("st.shared.u32 [tile], 42; bar.sync 0; ld.shared.u32 b, [tile];"
                              "mov.u32 a, 0; again: st.global.u32 [own], b; add.u32 a, a, 1;"
                              "setp.lt.u32 p, a, 20; @p bra again; st.shared.u32 [tile], 7;",
                              1, 128);

    for (unsigned id = 0; id < 128; id++)
        assert_int_equal(rig->words[id], 42);
    rig_close(rig);
}

TEST(a_named_barrier_joins_a_producer_to_a_consumer)
{
    struct rig *rig =
        rig_ran("shr.u32 a, tid, 5; setp.eq.u32 p, a, 2; @p bra produce;"
                "setp.eq.u32 p, a, 1; @p bra done;"
                "bar.sync 3, 64; ld.shared.u32 b, [tile]; st.global.u32 [own], b; bra done;"
                "produce: st.shared.u32 [tile], 42; bar.arrive 3, 64; done: bar.sync 0;",
                1, 96);

    assert_int_equal(rig->words[0], 42);
    rig_close(rig);
}

TEST(every_thread_gets_the_lock_once)
{
    struct rig *rig =
        rig_ran("again: atom.global.cas.b32 a, [base], 0, 1; setp.ne.u32 p, a, 0; @p bra again;"
                "ld.global.u32 b, [base+4]; add.u32 b, b, 1; st.global.u32 [base+4], b;"
                "atom.global.exch.b32 c, [base], 0;",
                3, 96);

    assert_int_equal(rig->words[1], 288);
    rig_close(rig);
}

TEST(threads_take_turns_in_reverse)
{
    /* The second wait counts its tries, so no two of its iterations are alike. */
    static const char *const extras[] = {"", "add.u32 f, f, 1;"};

    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        struct text body = {0};

        text_printf(
            &body,
            "sub.u32 b, 79, id; wait: %s ld.volatile.global.u32 a, [base]; setp.ne.u32 p, a, b;"
            "@p bra wait; add.u32 b, b, 1; st.volatile.global.u32 [base], b;",
            extras[i]);

        struct rig *rig = rig_ran(body.data, 2, 40);

        assert_int_equal(rig->words[0], 80);
        rig_close(rig);
        text_free(&body);
    }
}

TEST(a_long_loop_of_volatile_loads_is_no_deadlock)
{
    struct rig *rig =
        rig_ran("mov.u32 b, 0; top: ld.volatile.shared.u32 a, [tile]; add.u32 b, b, 1;"
                "setp.lt.u32 p, b, 20000; @p bra top;",
                1, 64);

    assert_int_equal(rig->result.totals[SIM_SHARED_LOAD].requests, 40000);
    rig_close(rig);
}

TEST(a_cooperative_grid_meets_in_its_workspace)
{
    struct rig *rig =
        rig_open("",
                 "st.global.u32 [own], id; bar.sync 0; setp.ne.u32 p, tid, 0; @p bra met;"
                 "mov.u32 a, %envreg2; mov.u32 b, %envreg1; mov.b64 A, {a, b};"
                 "red.release.gpu.add.u32 [A+4], 1;"
                 "wait: ld.acquire.gpu.u32 a, [A+4]; setp.lt.u32 p, a, 50; @p bra wait;"
                 "met: bar.sync 0; sub.u32 a, 3199, id; mad.wide.u32 B, a, 4, base;"
                 "ld.global.u32 b, [B]; st.global.u32 [own+12800], b;",
                 50, 64, 6400);

    rig->launch.cooperative = true;
    rig->launch.threads = 4;
    rig_finish(rig);
    for (unsigned id = 0; id < 3200; id++)
        assert_int_equal(rig->words[3200 + id], 3199 - id);
    rig_close(rig);
}

TEST(atomics_agree_with_their_definitions)
{
    static const struct {
        const char *operation;
        uint32_t old, argument, left;
    } cases[] = {
        {"add.u32", UINT32_MAX, 2, 1},
        {"min.s32", 1, -1, -1},
        {"min.u32", 1, -1, 1},
        {"max.s32", 1, -1, 1},
        {"max.u32", 1, -1, -1},
        {"and.b32", 6, 3, 2},
        {"or.b32", 6, 3, 7},
        {"xor.b32", 6, 3, 5},
        {"inc.u32", 4, 5, 5},
        {"inc.u32", 5, 5, 0},
        {"dec.u32", 0, 5, 5},
        {"dec.u32", 9, 5, 5},
        {"dec.u32", 5, 5, 4},
        {"exch.b32", 1, 2, 2},
        {"add.f32", 0x3f800000, 0x3f800000, 0x40000000},
        {"add.f32", 1, 1, 0},
        {"add.noftz.f16x2", 0x3c004000, 0x3c003c00, 0x40004200},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text body = {0};

        text_printf(&body,
                    "st.global.u32 [base], %u; mov.b32 b, %u; atom.global.%s a, [base], b; "
                    "st.global.u32 [base+4], a;",
                    cases[i].old, cases[i].argument, cases[i].operation);

        struct rig *rig = rig_ran(body.data, 1, 1);

        assert_int_equal(rig->words[0], cases[i].left);
        assert_int_equal(rig->words[1], cases[i].old);
        rig_close(rig);
        text_free(&body);
    }
}

TEST(threads_lose_no_atomic)
{
    struct rig *rig = rig_open("", "cvt.u64.u32 A, id; red.global.add.u64 [base], A;", 512, 256, 2);

    rig->launch.threads = 4;
    rig_finish(rig);
    assert_int_equal(rig->words[0] | (uint64_t)rig->words[1] << 32, 131072ULL * 131071 / 2);
    rig_close(rig);
}

TEST(places_are_handed_out_in_one_order_on_any_number_of_threads)
{
    struct rig *rig =
        rig_open("", "atom.global.add.u32 a, [base], 1; st.global.u32 [own+4], a;", 300, 64, 19201);

    rig->launch.threads = 4;
    rig_finish(rig);
    for (unsigned id = 0; id < 19200; id++)
        assert_int_equal(rig->words[1 + id], id);
    rig_close(rig);
}

TEST(a_block_sees_nothing_that_another_left)
{
    struct rig *rig = rig_ran(
        "ld.shared.u32 a, [tile]; ld.local.u32 b, [stack]; add.u32 f, f, a; add.u32 f, f, b;"
        "st.global.u32 [own], f; st.shared.u32 [tile], 1; st.local.u32 [stack], 1;"
        "mov.u32 f, 1;",
        2, 32);

    assert_int_equal(rig->words[32], 0);
    rig_close(rig);
}

TEST(a_wait_that_backs_off_gives_way_at_once)
{
    struct rig *rig = rig_ran("wait: atom.global.cas.b32 a, [base], 0, 1; setp.eq.u32 p, a, 0;"
                              "@p bra held; add.u32 b, b, 8; nanosleep.u32 b; bra wait;"
                              "held: ld.global.u32 c, [base+4]; add.u32 c, c, 1;"
                              "st.global.u32 [base+4], c; st.volatile.global.u32 [base], 0;",
                              1, 32);

    assert_int_equal(rig->words[1], 32);
    assert_in_range(rig->result.totals[SIM_GLOBAL_ATOMIC].requests, 32, 4 * 32);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffles_follow_their_widths),
        cmocka_unit_test(votes_matches_and_reductions_keep_to_their_members),
        cmocka_unit_test(lanes_meet_at_different_instructions),
        cmocka_unit_test(absent_lanes_are_not_waited_for),
        cmocka_unit_test(barriers_order_and_reduce),
        cmocka_unit_test(warps_leave_a_barrier_together),
        cmocka_unit_test(a_named_barrier_joins_a_producer_to_a_consumer),
        cmocka_unit_test(every_thread_gets_the_lock_once),
        cmocka_unit_test(threads_take_turns_in_reverse),
        cmocka_unit_test(a_long_loop_of_volatile_loads_is_no_deadlock),
        cmocka_unit_test(a_cooperative_grid_meets_in_its_workspace),
        cmocka_unit_test(atomics_agree_with_their_definitions),
        cmocka_unit_test(threads_lose_no_atomic),
        cmocka_unit_test(places_are_handed_out_in_one_order_on_any_number_of_threads),
        cmocka_unit_test(a_block_sees_nothing_that_another_left),
        cmocka_unit_test(a_wait_that_backs_off_gives_way_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
