/* Every way in which a launch ends early, and the calls that CUDA supplies. */
#include <errno.h>
#include <fenv.h>

#include "tests/unit/simulator/rig.h"

static void assert_fails(const char *preamble, const char *body, enum sim_outcome outcome,
                         const char *message)
{
    struct rig *rig = rig_open(preamble, body, 8, 64, 100);

    for (unsigned threads = 1; threads <= 4; threads += 3) {
        rig->launch.threads = threads;
        assert_int_equal(rig_run(rig), outcome);
        assert_contains(rig->result.message.message, message);
    }
    rig_close(rig);
}

TEST(a_fault_names_the_first_thread_and_its_line)
{
    assert_fails(".file 1 \"copy.cu\"", ".loc 1 12 5\nst.global.u32 [own], id;",
                 SIM_ILLEGAL_ADDRESS,
                 "kernel k, block (1,0,0), thread (36,0,0), copy.cu:12, PTX line 4, st.global.u32: "
                 "4 bytes at "
                 "0x7000000190 are out of bounds, at offset 400 of an allocation of 400 bytes");
}

TEST(every_space_has_bounds)
{
    static const char *const cases[][2] = {
        {"ld.global.u32 a, [base-4];", "in no allocation"},
        {"mov.u64 A, 0; st.u8 [A], a;", "at 0x0 are out"},
        {"mov.u64 A, -4; ld.u32 a, [A];", "in no allocation"},
        {"mul.wide.u32 A, tid, 0x40000000; add.u64 A, A, base; ld.global.u32 a, [A];",
         "thread (1,0,0)"},
        {"red.global.add.u32 [base+400], 1;", "at offset 400"},
        {"mul.lo.u32 a, tid, 256; ld.shared.u32 b, [a];",
         "offset 8192 are out of bounds, in 8192 bytes of shared"},
        {"mul.lo.u32 a, tid, 4; ld.shared.u32 b, [a]; ld.shared.u32 c, [a+8068];",
         "thread (31,0,0)"},
        {"mul.lo.u32 a, tid, 4; ld.shared.u32 b, [a]; ld.shared.u32 c, [a-4];", "offset -4"},
        {"mul.lo.u32 a, tid, 0x80000000; st.shared.u32 [a], a;", "thread (1,0,0)"},
        {"st.local.u32 [stack+256], a;", "256 bytes of local memory"},
        {"ld.param.u32 a, [buffer+8];", "8 bytes of parameters"},
        {"mov.u64 A, buffer; st.u32 [A], a;", "read-only"},
        {"jumps: .branchtargets out; brx.idx tid, jumps; out:", "branch 1 of 1"},
        {"shape: .callprototype _ (); call base, shape;", "no function"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails("", cases[i][0], SIM_ILLEGAL_ADDRESS, cases[i][1]);
}

TEST(every_space_has_alignment)
{
    static const char *const bodies[] = {
        "ld.global.u32 a, [base+2];", "ld.global.v4.u32 {a, b, c, d}, [base+8];",
        "st.shared.u16 [tid], a;",    "ld.shared.u8 a, [tid]; ld.shared.u32 b, [tid+4];",
        "ld.local.u64 A, [stack+4];", "atom.shared.add.u64 A, [tile+4], A;",
    };

    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_fails("", bodies[i], SIM_MISALIGNED_ADDRESS, "misaligned");
}

TEST(inactive_lanes_may_hold_any_address)
{
    struct rig *rig =
        rig_ran("setp.eq.u32 p, tid, 5; selp.b64 A, own, 3, p; selp.b32 b, 0, -77, p;"
                "@p ld.global.u32 a, [A]; @p ld.shared.u32 a, [b]; @p ld.local.u32 a, [b];"
                "@p st.global.u32 [A], 1;",
                1, 32);

    assert_int_equal(rig->words[5], 1);
    rig_close(rig);
}

TEST(deadlocks_are_found)
{
    assert_fails("", "shr.u32 a, tid, 5; bar.sync a;", SIM_DEADLOCK,
                 "thread (0,0,0), PTX line 3, bar.sync: deadlock");
    assert_fails("", "setp.lt.u32 p, tid, 7; @p bar.sync 1; @!p bar.sync 2;", SIM_DEADLOCK,
                 "lanes of its warp");
    assert_fails("", "wait: ld.volatile.shared.u32 a, [tile]; setp.eq.u32 p, a, 0; @p bra wait;",
                 SIM_DEADLOCK, "it loops");
}

TEST(a_bad_texture_handle_is_a_fault)
{
    assert_fails("", "tex.1d.v4.f32.s32 {a, b, c, d}, [base, {tid}];", SIM_ILLEGAL_ADDRESS,
                 "is no texture or surface object");
}

TEST(the_stack_has_a_limit)
{
    assert_fails("", "again: alloca.u64 A, 4096; bra again;", SIM_STACK_OVERFLOW,
                 "stack overflows");
}

TEST(what_is_unsupported_is_named_when_reached)
{
    static const char texture[] = "tld4.r.2d.v4.f32.f32 {a, b, c, d}, [base, {e, f}];";

    assert_fails("", texture, SIM_UNSUPPORTED, "tld4.r.2d.v4.f32.f32: the simulator does not");
    assert_fails("", "mov.u32 a, %pm0;", SIM_UNSUPPORTED, "does not support %pm0");
    assert_fails("", "add.u32 a, p, 1;", SIM_UNSUPPORTED, "add.u32");
    assert_fails(".extern .func cudaLaunchDevice();", "call cudaLaunchDevice;", SIM_UNSUPPORTED,
                 "function cudaLaunchDevice");
    assert_fails(".global .u32 lost;", "ld.global.u32 a, [lost];", SIM_UNSUPPORTED,
                 "address of lost");
    rig_close(rig_ran("setp.eq.u32 p, tid, 99; @p frobnicate a;", 1, 32));
}

TEST(traps_and_runaway_recursion_end_the_launch)
{
    assert_fails("", "setp.eq.u32 p, id, 200; @p trap;", SIM_TRAP, "block (3,0,0), thread (8,0,0)");
    assert_fails(".func down() { call down; ret; }", "call down;", SIM_STACK_OVERFLOW,
                 "4096 calls deep");
}

TEST(impossible_launches_are_refused)
{
    struct rig *rig = rig_open("", "", 1, 1025, 1);

    assert_int_equal(rig_run(rig), SIM_INVALID_LAUNCH);
    assert_contains(rig->result.message.message, "kernel k: its block is 1025 x 1 x 1");
    rig->launch.block[0] = 1;
    rig->launch.grid[1] = 0;
    assert_int_equal(rig_run(rig), SIM_INVALID_LAUNCH);
    rig_close(rig);
}

static void cancel(void *context, uint64_t blocks_done, uint64_t blocks)
{
    *(atomic_bool *)context = blocks_done == 0 && blocks == 4;
}

TEST(an_endless_kernel_stops_on_request)
{
    struct rig *rig = rig_open("", "forever: bra forever;", 4, 32, 1);
    atomic_bool cancelled = false;

    rig->launch.instruction_budget = 100000;
    assert_int_equal(rig_run(rig), SIM_OVER_BUDGET);
    rig->launch.instruction_budget = 0;
    rig->launch.threads = 2;
    rig->launch.deadline_ns = 1;
    assert_int_equal(rig_run(rig), SIM_OVER_DEADLINE);
    rig->launch.deadline_ns = 0;
    rig->launch.cancel = &cancelled;
    rig->launch.progress = cancel;
    rig->launch.context = &cancelled;
    assert_int_equal(rig_run(rig), SIM_CANCELLED);
    rig_close(rig);
}

TEST(the_callers_rounding_and_errno_neither_matter_nor_change)
{
    struct rig *rig =
        rig_open("", "add.f32 a, 0f3F800000, 0f30000000; st.global.u32 [own], a;", 1, 1, 1);

    fesetround(FE_UPWARD);
    errno = EDOM;
    rig_finish(rig);
    assert_int_equal(errno, EDOM);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_int_equal(rig->words[0], 0x3f800000);
    rig_close(rig);
}

static const char library[] =
    ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);"
    ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n, .param "
    ".b64 s);"
    ".extern .func (.param .b64 r) malloc(.param .b64 s); .extern .func free(.param .b64 m);"
    ".global .b8 words[8] = {37, 100, 32, 0, 120, 0}; .global .u64 pointer = generic(words)+4;";

static struct rig *open_with_library(const char *body, uint32_t blocks, uint32_t threads)
{
    struct rig *rig = rig_open(library, body, blocks, threads, 100);

    assert_int_equal(sim_module_variable_count(rig->module), 2);
    for (size_t i = 0; i < 2; i++)
        sim_module_place_variable(rig->module, i, RIG_ADDRESS + 360 + 8 * i);
    for (size_t i = 0; i < 2; i++)
        sim_module_initial_value(rig->module, i, rig->words + 90 + 2 * i);
    return rig;
}

static void collect(void *context, const char *text, size_t length)
{
    text_append(context, text, length);
}

TEST(printf_prints_in_the_order_of_threads)
{
    struct rig *rig = open_with_library(
        "st.local.u32 [stack], id; cvta.local.u64 B, stack; cvta.global.u64 A, words;"
        "call (a), vprintf, (A, B);",
        3, 2);
    struct text printed = {0};

    rig->launch.threads = 3;
    rig->launch.print = collect;
    rig->launch.context = &printed;
    rig_finish(rig);
    assert_string_equal(text_string(&printed), "0 1 2 3 4 5 ");
    text_free(&printed);
    rig_close(rig);
}

TEST(a_failed_assertion_reads_as_cudas)
{
    struct rig *rig = open_with_library(
        "ld.global.u64 A, [pointer]; setp.eq.u32 p, id, 5; @p call __assertfail, (A, A, 17, A, 1);",
        3, 2);

    assert_int_equal(rig_run(rig), SIM_ASSERTION);
    assert_string_equal(rig->result.message.message,
                        "x:17: x: block: [2,0,0], thread: [1,0,0] Assertion `x` failed.");
    rig_close(rig);
}

TEST(the_heap_serves_each_thread_and_notices_a_double_free)
{
    struct rig *rig =
        open_with_library("call (A), malloc, (24); st.u32 [A+20], id; bar.sync 0; ld.u32 a, [A+20];"
                          "st.global.u32 [own], a; call free, (A);"
                          "setp.eq.u32 p, id, 79; @p call free, (A);",
                          2, 40);

    assert_int_equal(rig_run(rig), SIM_ILLEGAL_ADDRESS);
    assert_contains(rig->result.message.message, "thread (39,0,0)");
    for (unsigned id = 0; id < 40; id++)
        assert_int_equal(rig->words[id], id);
    rig_close(rig);
}

TEST(the_heap_aligns_on_request)
{
    struct rig *rig = rig_open(".extern .func (.param .b64 r) __cuda_syscall_aligned_malloc("
                               ".param .b64 size, .param .b64 alignment);",
                               "call (A), __cuda_syscall_aligned_malloc, (24, 512);"
                               "st.u32 [A+20], id; cvt.u32.u64 a, A; and.b32 a, a, 511;"
                               "add.u32 a, a, 1; st.global.u32 [own], a;",
                               1, 32, 32);

    rig_finish(rig);
    for (unsigned id = 0; id < 32; id++)
        assert_int_equal(rig->words[id], 1);
    rig_close(rig);
}

TEST(allocations_may_touch_but_not_overlap)
{
    struct rig *rig = rig_open("", "st.global.u32 [own], id;", 1, 32, 16);
    uint32_t more[16];

    assert_false(sim_memory_map(rig->launch.memory, RIG_ADDRESS + 60, more, sizeof more));
    assert_false(sim_memory_map(rig->launch.memory, RIG_ADDRESS - 60, more, sizeof more));
    assert_true(sim_memory_map(rig->launch.memory, RIG_ADDRESS + 64, more, sizeof more));
    rig_finish(rig);
    assert_int_equal(more[15], 31);
    assert_int_equal(rig->result.dram.footprint_written.bytes, 128);
    sim_memory_unmap(rig->launch.memory, RIG_ADDRESS + 64);
    assert_int_equal(rig_run(rig), SIM_ILLEGAL_ADDRESS);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_names_the_first_thread_and_its_line),
        cmocka_unit_test(every_space_has_bounds),
        cmocka_unit_test(every_space_has_alignment),
        cmocka_unit_test(inactive_lanes_may_hold_any_address),
        cmocka_unit_test(deadlocks_are_found),
        cmocka_unit_test(a_bad_texture_handle_is_a_fault),
        cmocka_unit_test(the_stack_has_a_limit),
        cmocka_unit_test(what_is_unsupported_is_named_when_reached),
        cmocka_unit_test(traps_and_runaway_recursion_end_the_launch),
        cmocka_unit_test(impossible_launches_are_refused),
        cmocka_unit_test(an_endless_kernel_stops_on_request),
        cmocka_unit_test(the_callers_rounding_and_errno_neither_matter_nor_change),
        cmocka_unit_test(printf_prints_in_the_order_of_threads),
        cmocka_unit_test(a_failed_assertion_reads_as_cudas),
        cmocka_unit_test(the_heap_serves_each_thread_and_notices_a_double_free),
        cmocka_unit_test(the_heap_aligns_on_request),
        cmocka_unit_test(allocations_may_touch_but_not_overlap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
