/* Matrix instructions, with layouts written out from the PTX manual; copies; barrier objects. */
#include "base/text.h"
#include "tests/unit/simulator/ops/bench.h"

#define LANES 32

/* Each lane has 16 registers, which r0 to r15 are loaded from and stored back to. */
struct registers {
    uint32_t of[LANES][16];
};

static struct sim_result run_warp(const char *statements, struct registers *registers)
{
    struct text body = {0};

    text_add(&body, ".reg .b32 r<16>, at, s; .reg .b64 mine, d<4>; .reg .pred p;"
                    "mad.wide.u32 mine, id, 64, base; mov.u32 s, tile;");
    for (int i = 0; i < 16; i++)
        text_printf(&body, "ld.global.u32 r%d, [mine+%d];", i, 4 * i);
    text_printf(&body, "\n%s;\n", statements);
    for (int i = 0; i < 16; i++)
        text_printf(&body, "st.global.u32 [mine+%d], r%d;", 4 * i, i);

    struct sim_result result = run_block(body.data, LANES, registers, sizeof *registers);

    text_free(&body);
    return result;
}

static struct sim_counts counts_of(const char *statements, struct registers *registers,
                                   enum sim_traffic traffic)
{
    struct sim_result result = run_warp(statements, registers);
    struct sim_counts counts = result.totals[traffic];

    if (result.outcome != SIM_FINISHED)
        fail_msg("%s", result.message.message);
    sim_result_free(&result);
    return counts;
}

static void execute(const char *statements, struct registers *registers)
{
    counts_of(statements, registers, SIM_SHARED_LOAD);
}

static void assert_ends(const char *statements, enum sim_outcome outcome, const char *message)
{
    struct sim_result result = run_warp(statements, &(struct registers){0});

    assert_int_equal(result.outcome, outcome);
    assert_contains(result.message.message, message);
    sim_result_free(&result);
}

static uint32_t pair(unsigned low, unsigned high)
{
    return high << 16 | low;
}

TEST(matrices_move_by_rows_and_transposed)
{
    struct registers r = {0};

    /* Matrix m holds 100m + 10 row + column. */
    for (unsigned lane = 0; lane < LANES; lane++)
        for (unsigned m = 0; m < 4; m++)
            r.of[lane][m] = pair(0, 1) + 0x10001 * (100 * m + lane / 4 * 10 + lane % 4 * 2);
    execute(
        "mad.lo.u32 at, id, 48, s; stmatrix.sync.aligned.m8n8.x4.shared.b16 [at], {r0, r1, r2, r3};"
        "ld.shared.u32 r4, [at+12]; cvt.u64.u32 d0, at; cvta.shared.u64 d0, d0;"
        "ldmatrix.sync.aligned.m8n8.x2.b16 {r5, r6}, [d0];"
        "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {r7}, [at];"
        "movmatrix.sync.aligned.m8n8.trans.b16 r8, r0",
        &r);
    for (unsigned lane = 0; lane < LANES; lane++) {
        unsigned row_start = lane / 8 * 100 + lane % 8 * 10, down = lane % 4 * 20 + lane / 4;

        assert_int_equal(r.of[lane][4], pair(row_start + 6, row_start + 7));
        assert_memory_equal(&r.of[lane][5], &r.of[lane][0], 8);
        assert_int_equal(r.of[lane][7], pair(down, down + 10));
        assert_int_equal(r.of[lane][8], r.of[lane][7]);
    }
}

#define LOAD_FOUR "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r0, r1, r2, r3}, [at]"
#define WMMA_LOAD(layout, stride)                               \
    "wmma.load.a.sync.aligned." layout ".m16n16k16.shared.f16 " \
    "{r0, r1, r2, r3, r4, r5, r6, r7}, [s], " #stride

TEST(each_matrix_is_a_group_of_eight_rows)
{
    static const struct {
        const char *statements;
        uint64_t wavefronts, conflicts;
    } rows[] = {
        {"mad.lo.u32 at, id, 16, s;" LOAD_FOUR, 4, 0},
        {"mad.lo.u32 at, id, 128, s;" LOAD_FOUR, 32, 28},
        {"mov.u32 at, s;" LOAD_FOUR, 4, 0},
        {"mad.lo.u32 at, id, 64, s; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [at]", 4, 3},
        {WMMA_LOAD("row", 24), 4, 0},
        {WMMA_LOAD("col", 64), 32, 28},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sim_counts counts =
            counts_of(rows[i].statements, &(struct registers){0}, SIM_SHARED_LOAD);

        assert_int_equal(counts.wavefronts, rows[i].wavefronts);
        assert_int_equal(counts.conflicts, rows[i].conflicts);
    }
    assert_ends("mad.lo.u32 at, id, 8, s;" LOAD_FOUR, SIM_MISALIGNED_ADDRESS, "line");
    assert_ends("mad.lo.u32 at, id, 1024, s;" LOAD_FOUR, SIM_ILLEGAL_ADDRESS, "line");
}

static int a_at(unsigned row, unsigned k)
{
    return (int)(row * 5 + k * k) % 7 - 3;
}

static int b_at(unsigned k, unsigned column)
{
    return (int)(k * 3 + column * column + k / 5) % 5 - 2;
}

static uint32_t as_half(int value)
{
    static const uint16_t halves[] = {0, 0x3c00, 0x4000, 0x4200};

    return value < 0 ? 0x8000 | halves[-value] : halves[value];
}

static uint32_t as_bfloat(int value)
{
    return float_to_bits(value) >> 16;
}

static uint32_t as_e5m2(int value)
{
    return as_half(value) >> 8;
}

static uint32_t as_e4m3(int value)
{
    static const uint8_t codes[] = {0, 0x38, 0x40, 0x44};

    return value < 0 ? 0x80 | codes[-value] : codes[value];
}

static uint32_t as_byte(int value)
{
    return (uint8_t)value;
}

/* The bits that tf32 lacks must be ignored. */
static uint32_t as_tf32(int value)
{
    return float_to_bits(value) | (value ? 0x1fff : 0);
}

/* In all these shapes, r0 to r3 hold the quarters of A, and r4 and r5 the halves of B. */
static void assert_product(const char *mnemonic, unsigned depth, uint32_t (*encode)(int))
{
    unsigned per_register = depth / 8, bits = 32 / per_register;
    bool is_float = encode != as_byte;
    struct registers r = {0};
    struct text statement = {0};

    for (unsigned lane = 0; lane < LANES; lane++) {
        uint32_t *own = r.of[lane];

        for (unsigned i = 0, k = lane % 4 * per_register; i < per_register; i++, k++) {
            own[0] |= encode(a_at(lane / 4, k)) << i * bits;
            own[1] |= encode(a_at(lane / 4 + 8, k)) << i * bits;
            own[2] |= encode(a_at(lane / 4, k + depth / 2)) << i * bits;
            own[3] |= encode(a_at(lane / 4 + 8, k + depth / 2)) << i * bits;
            own[4] |= encode(b_at(k, lane / 4)) << i * bits;
            own[5] |= encode(b_at(k + depth / 2, lane / 4)) << i * bits;
        }
        for (unsigned i = 0; i < 4; i++)
            own[6 + i] = is_float ? float_to_bits(lane + i) : lane + i;
    }
    text_printf(&statement, "%s {r6, r7, r8, r9}, {r0, r1, r2, r3}, {r4, r5}, {r6, r7, r8, r9}",
                mnemonic);
    execute(statement.data, &r);
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned i = 0; i < 4; i++) {
            int sum = lane + i;

            for (unsigned k = 0; k < depth; k++)
                sum += a_at(lane / 4 + i / 2 * 8, k) * b_at(k, lane % 4 * 2 + i % 2);
            assert_int_equal(r.of[lane][6 + i], is_float ? float_to_bits(sum) : (uint32_t)sum);
        }
    }
    text_free(&statement);
}

TEST(products_follow_the_documented_layouts)
{
    struct registers r = {0};

    assert_product("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", 16, as_half);
    assert_product("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", 16, as_bfloat);
    assert_product("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32", 32, as_e4m3);
    assert_product("mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32", 32, as_e5m2);
    assert_product("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", 8, as_tf32);
    assert_product("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", 32, as_byte);
    execute(
        "mov.b32 r0, -1; mov.b32 r1, 0xff; mov.b32 r2, 0x7fffffff;"
        "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r4, r5}, {r0}, {r1}, {r3, r3};"
        "mma.sync.aligned.m8n8k32.row.col.satfinite.s32.u4.u4.s32 {r6, r7}, {r0}, {r0}, {r2, r3}",
        &r);
    assert_memory_equal(&r.of[9][4], ((uint32_t[]){96, 96, INT32_MAX, 32 * 15 * 15}), 16);
}

TEST(a_short_copy_is_filled_with_zeros)
{
    struct registers r;

    memset(&r, 0xff, sizeof r);

    struct sim_counts counts =
        counts_of("mad.lo.u32 at, id, 32, s; st.shared.v4.b32 [at], {r0, r0, r0, r0};"
                  "st.shared.b32 [at+16], r0; rem.u32 r5, id, 17; setp.lt.u32 p, id, 8;"
                  "cp.async.cg.shared.global [at], [mine], 16, r5;"
                  "cp.async.ca.shared.global [at+16], [mine], 4, p; cp.async.wait_all;"
                  "ld.shared.v4.b32 {r0, r1, r2, r3}, [at]; ld.shared.b32 r4, [at+16]",
                  &r, SIM_SHARED_ASYNC_COPY);

    assert_int_equal(counts.requests, 2);
    assert_int_equal(counts.wavefronts, 8 + 8);
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned byte = 0; byte < 16; byte++)
            assert_int_equal(((uint8_t *)r.of[lane])[byte], byte < lane % 17 ? 0xff : 0);
        assert_int_equal(r.of[lane][4], lane < 8 ? 0 : UINT32_MAX);
    }
}

#define INIT(count) "setp.eq.u32 p, id, 0; @p mbarrier.init.shared.b64 [s], " #count "; bar.sync 0;"

TEST(a_phase_needs_its_arrivals_and_its_bytes)
{
    struct registers r = {{{0}, {42}}};

    execute(INIT(33) "mbarrier.arrive.shared.b64 d0, [s]; .reg .pred q;"
                     "mbarrier.test_wait.shared.b64 q, [s], d0; selp.b32 r1, 1, 0, q;"
                     "@p mbarrier.arrive.expect_tx.shared.b64 _, [s], 128;"
                     "mbarrier.test_wait.parity.shared.b64 q, [s], 0; selp.b32 r2, 1, 0, q;"
                     "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     "    [s+16], [base], 128, [s];"
                     "mbarrier.try_wait.shared.b64 q, [s], d0; selp.b32 r3, 1, 0, q;"
                     "ld.shared.b32 r4, [s+80]",
            &r);
    assert_memory_equal(&r.of[5][1], ((uint32_t[]){0, 0, 1, 42}), 16);
    assert_ends(INIT(33) "mbarrier.arrive.shared.b64 d0, [s];"
                         "again: mbarrier.try_wait.shared.b64 p, [s], d0; @!p bra again",
                SIM_DEADLOCK, "line");
    assert_ends(INIT(0), SIM_TRAP, "cannot expect 0 arrivals");
}

TEST(what_is_not_implemented_is_refused_by_name)
{
    static const char *const statements[][2] = {
        {"wgmma.fence.sync.aligned", ""},
        {"cvt.rs.f16x2.f32", "r0, r1, r2, r3"},
        {"mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "r0, r1, r2, r3"},
        {"cp.async.bulk.tensor.1d.shared::cluster.global.tile", "[s], [base, {r0}], [s]"},
        {"bfe.u32", "r0, r1"},
    };

    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        struct text text = {0};

        text_printf(&text, "%s %s", statements[i][0], statements[i][1]);
        assert_ends(text.data, SIM_UNSUPPORTED, statements[i][0]);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_move_by_rows_and_transposed),
        cmocka_unit_test(each_matrix_is_a_group_of_eight_rows),
        cmocka_unit_test(products_follow_the_documented_layouts),
        cmocka_unit_test(a_short_copy_is_filled_with_zeros),
        cmocka_unit_test(a_phase_needs_its_arrivals_and_its_bytes),
        cmocka_unit_test(what_is_not_implemented_is_refused_by_name),
        cmocka_unit_test(machine_code_gives_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
