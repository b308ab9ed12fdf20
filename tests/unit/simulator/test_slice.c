#include "base/text.h"
#include "simulator/module.h"
#include "tests/unit/unit.h"

/* One letter an instruction, for the kernel and then each callee: gone, only counted, or run. */
static void assert_slice(const char *declarations, const char *body, const char *expected)
{
    struct text ptx = {0};
    struct error err;

    text_printf(&ptx,
                ".version 8.0 %s .entry k(.param .u64 in, .param .u64 out) {"
                ".reg .b32 r<9>, v<9>; .reg .b64 d<9>; .reg .pred p<2>; %s }",
                declarations, body);

    struct sim_module *module = sim_module_load(ptx.data, ptx.length, &err);
    const struct ir_kernel *kernel =
        &kernel_executable(sim_module_kernel(module, 0), SIM_VECTORS_BEST, true, false, &err)->ir;
    char letters[64] = "";

    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct ir_function *function = &kernel->functions[i];

        array_each (instruction, &function->instructions) {
            char *letter = &letters[instruction->origin];

            if (instruction->opcode != IR_NOP && instruction->opcode != IR_CONTINUE)
                *letter = instruction->flags & IR_COUNT_ONLY ? 'a' : 'R';
            else if (!*letter)
                *letter = '-';
        }
        /* Each function's end has an origin of its own. */
        letters[function->instructions.items[function->instructions.count - 1].origin] =
            i + 1 < kernel->function_count ? ' ' : '\0';
    }
    assert_string_equal(letters, expected);
    sim_module_free(module);
    text_free(&ptx);
}

#define POINTERS "ld.param.u64 d0, [in]; ld.param.u64 d1, [out];"

TEST(slices_away_arithmetic_on_data)
{
    assert_slice("", POINTERS "ld.global.f32 v0, [d0]; novel v1, v0; st.global.f32 [d1], v1;",
                 "--a-a");
    assert_slice("", POINTERS "ld.global.f32 v0, [d0]; novel p0, v0; @p0 st.global.f32 [d1], 1;",
                 "--RRa");
    assert_slice("", "add.cc.u32 v0, v1, v2; addc.u32 r0, r1, 0; ld.shared.u32 v3, [r0];", "RRa");
}

TEST(a_gather_needs_its_indices_but_not_its_results)
{
    assert_slice("",
                 POINTERS "ld.global.u32 r0, [d0]; mul.wide.u32 d2, r0, 4; add.s64 d3, d1, d2;"
                          "novel v0; st.global.f32 [d3], v0; novel r1; st.global.u32 [d0+4], r1;",
                 "--R-R-aRR");
    assert_slice("",
                 POINTERS "ld.global.u64 d2, [d0]; ld.global.u64 d3, [d2]; novel v0;"
                          "st.global.f32 [d1], v0; ld.global.u32 v1, [d3];",
                 "--RRRRa"); /* a loaded pointer may point at what `out` does */
}

TEST(slices_through_shared_and_local_memory)
{
    assert_slice(".shared .b32 index; .shared .b32 data;",
                 "novel r0; st.shared.u32 [index], r0; novel v0; st.shared.u32 [data], v0;"
                 "bar.sync 0; ld.shared.u32 r1, [index]; ld.shared.u32 v1, [r1];",
                 "RR-aRRa");
    assert_slice("",
                 ".local .b32 slot; cvta.local.u64 d0, slot; novel r0; st.u32 [d0], r0;"
                 "ld.local.u32 r1, [slot]; ld.shared.u32 v0, [r1];",
                 "-RRRa");
}

TEST(slices_through_calls)
{
    const char *callee = ".func (.param .b32 z) f(.param .b32 x, .param .b32 y) { .reg .b32 a, b;"
                         "ld.param.b32 a, [x]; ld.param.b32 b, [y]; st.param.b32 [z], a; ret; }";
    const char *call = ".param .b32 x, y, z; st.param.b32 [x], r0; st.param.b32 [y], r1;"
                       "call (z), f, (x, y); ld.param.b32 r2, [z];";
    struct arena arena = {0};

    assert_slice(callee, call, "--R- ---R");
    assert_slice(callee, arena_printf(&arena, "%s ld.shared.u32 v0, [r2];", call), "RRRRa R-RR");
    arena_free(&arena);
}

TEST(a_branch_is_needed_only_where_it_decides_on_an_access)
{
    const char *start = POINTERS "ld.global.u32 v0, [d0]; setp.eq.u32 p0, v0, 0; @p0 bra on;";
    struct arena arena = {0};

    assert_slice("", arena_printf(&arena, "%s novel v0; on: st.global.u32 [d1], v0;", start),
                 "--a---a");
    assert_slice("", arena_printf(&arena, "%s st.global.u32 [d1], v0; on: novel v1;", start),
                 "--RRRa-");
    assert_slice("", arena_printf(&arena, "%s novel r0; on: ld.shared.u32 v1, [r0];", start),
                 "--RRRRa");
    arena_free(&arena);
}

TEST(a_loop_of_arithmetic_stays_unless_data_ends_it)
{
    const char *loop = "top: novel v0; add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 9; @p0 bra top;";
    struct arena arena = {0};

    assert_slice("", arena_printf(&arena, "mov.u32 r0, 0; %s", loop), "R-RRR");
    assert_slice("", arena_printf(&arena, "ld.shared.u32 r0, [0]; %s", loop), "a----");
    arena_free(&arena);
}

static void assert_needs(const char *body, bool reads_device, bool polls)
{
    struct text ptx = {0};
    struct sim_needs needs;

    text_printf(&ptx,
                ".version 8.0 .entry k(.param .u64 in, .param .u64 out) {"
                ".reg .b32 r<9>; .reg .b64 d<9>; .reg .pred p; " POINTERS "top: %s }",
                body);

    struct sim_module *module = sim_module_load(ptx.data, ptx.length, NULL);

    assert_true(sim_kernel_needs(sim_module_kernel(module, 0), &needs, NULL));
    assert_int_equal(needs.reads_device, reads_device);
    assert_int_equal(needs.polls, polls);
    assert_int_equal(needs.parameter_mask[7], 0xff);
    assert_int_equal(needs.parameter_mask[8], 0);
    sim_module_free(module);
    text_free(&ptx);
}

#define AGAIN_IF_ZERO "setp.eq.u32 p, r0, 0; @p bra top;"

TEST(tells_waiting_from_other_loops_over_memory)
{
    assert_needs("ld.volatile.global.u32 r0, [d0]; st.global.u64 [d0+8], d1;", false, false);
    assert_needs("ld.global.u32 r0, [d0];" AGAIN_IF_ZERO, true, false);
    assert_needs("ld.volatile.global.u32 r0, [d0];" AGAIN_IF_ZERO, true, true);
    assert_needs("atom.global.add.u32 r0, [d0], 0;" AGAIN_IF_ZERO, true, true);
    assert_needs("atom.global.cas.b32 r0, [d0], 1, 0;" AGAIN_IF_ZERO, true, true);
    assert_needs("atom.global.add.u32 r0, [d0], 1;" AGAIN_IF_ZERO, true, false);
    assert_needs("atom.global.cas.b32 r0, [d0], r0, r1;" AGAIN_IF_ZERO, true, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_away_arithmetic_on_data),
        cmocka_unit_test(a_gather_needs_its_indices_but_not_its_results),
        cmocka_unit_test(slices_through_shared_and_local_memory),
        cmocka_unit_test(slices_through_calls),
        cmocka_unit_test(a_branch_is_needed_only_where_it_decides_on_an_access),
        cmocka_unit_test(a_loop_of_arithmetic_stays_unless_data_ends_it),
        cmocka_unit_test(tells_waiting_from_other_loops_over_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
