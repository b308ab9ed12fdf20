/* The memory model, through the executor: against a naive model, and on known cases. */
#include <stdlib.h>

#include "tests/unit/simulator/rig.h"

enum { LANES = 32, REQUESTS = 300, TABLE_WORDS = REQUESTS * LANES, GLOBAL_BYTES = 65536 };
#define INACTIVE UINT32_MAX

static const struct form {
    unsigned bytes;
    const char *type, *registers;
} forms[] = {
    {1, "u8", "b"},          {2, "u16", "b"}, {4, "u32", "b"},
    {8, "v2.u32", "{b, c}"}, {8, "u64", "B"}, {16, "v4.u32", "{b, c, d, e}"},
};

/* Strides, broadcasts, pairs and noise. A request often repeats the last one's shape, moved. */
static void make_request(uint32_t *offsets, const uint32_t *last, unsigned bytes, unsigned limit,
                         uint64_t *seed)
{
    unsigned slots = limit / bytes, kind = unit_random(seed) % 8, stride = unit_random(seed) % 35;
    uint32_t start = unit_random(seed) % slots,
             mask = unit_random(seed) % 3 ? UINT32_MAX : unit_random(seed);

    for (unsigned lane = 0; lane < LANES; lane++) {
        const uint32_t choices[] = {
            lane * stride, lane / 2 * stride,        (lane & ~2U) * stride, lane % 8 * stride,
            lane,          unit_random(seed) % slots};

        if (kind >= COUNT_OF(choices) && last)
            offsets[lane] =
                last[lane] == INACTIVE ? INACTIVE : (last[lane] + stride * bytes) % limit;
        else
            offsets[lane] = mask >> lane & 1
                                ? (start + choices[kind % COUNT_OF(choices)]) % slots * bytes
                                : INACTIVE;
    }
}

static bool naive_pairs(const uint32_t *offsets, unsigned distance)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if (offsets[lane] != INACTIVE && offsets[lane ^ distance] != INACTIVE &&
            offsets[lane] != offsets[lane ^ distance])
            return false;
    return true;
}

static void naive_shared(struct sim_counts *counts, const uint32_t *offsets, unsigned bytes,
                         bool stores)
{
    unsigned group = bytes <= 4 ? 32 : bytes == 8 ? 16 : 8;
    bool active = false;

    if (!stores && group < LANES && (naive_pairs(offsets, 1) || naive_pairs(offsets, 2)))
        group *= 2;
    for (unsigned first = 0; first < LANES; first += group) {
        bool touched[RIG_TILE_BYTES / 4] = {0};
        unsigned depths[32] = {0}, deepest = 0;

        for (unsigned lane = first; lane < first + group; lane++)
            for (unsigned i = 0; offsets[lane] != INACTIVE && i < bytes; i++) {
                unsigned word = (offsets[lane] + i) / 4;

                depths[word % 32] += !touched[word];
                touched[word] = active = true;
                deepest = MAX(deepest, depths[word % 32]);
            }
        counts->wavefronts += deepest;
        counts->conflicts += deepest ? deepest - 1 : 0;
    }
    counts->requests += active;
}

static void naive_global(struct sim_counts *counts, const uint32_t *offsets, unsigned bytes,
                         unsigned *visits)
{
    unsigned distinct = 0;

    for (unsigned lane = 0; lane < LANES; lane++) {
        bool new_sector = offsets[lane] != INACTIVE, new_address = new_sector;

        for (unsigned other = 0; other < lane; other++) {
            new_sector &= offsets[other] / 32 != offsets[lane] / 32;
            new_address &= offsets[other] != offsets[lane];
        }
        if (new_sector)
            visits[offsets[lane] / 32]++;
        counts->sectors += new_sector;
        distinct += new_address;
    }
    counts->requests += distinct > 0;
    counts->ideal_sectors += DIVIDE_UP(distinct * bytes, 32);
}

static void naive_local(struct sim_counts *counts, const uint32_t *offsets, unsigned bytes)
{
    for (unsigned word = 0; word < DIVIDE_UP(bytes, 4); word++) {
        bool touched[256] = {0};
        unsigned active = 0;

        for (unsigned lane = 0; lane < LANES; lane++)
            if (offsets[lane] != INACTIVE) {
                unsigned sector = (128 * (offsets[lane] / 4 + word) + 4 * lane) / 32;

                counts->sectors += !touched[sector];
                touched[sector] = true;
                active++;
            }
        counts->requests += active > 0;
        counts->ideal_sectors += DIVIDE_UP(active, 8);
    }
}

static const struct space {
    const char *name, *origin;
    unsigned bytes;
    enum sim_traffic load;
} spaces[] = {
    {"shared", "mov.u64 A, tile;", RIG_TILE_BYTES, SIM_SHARED_LOAD},
    {"global", "add.u64 A, base, 38400;", GLOBAL_BYTES, SIM_GLOBAL_LOAD},
    {"local", "mov.u64 A, stack;", 256, SIM_LOCAL_LOAD},
};

/*
 * Each warp reads its offsets from a table, through constant memory so that only its access counts.
 */
static struct rig *open_requests(const struct space *space, const struct form *form, bool stores,
                                 bool generic)
{
    struct text body = {0};

    text_printf(&body, "ld.const.u32 a, [own]; setp.ne.s32 p, a, -1; %s", space->origin);
    if (generic)
        text_printf(&body, "cvta.%s.u64 A, A;", space->name);
    text_printf(&body, "mad.wide.u32 A, a, 1, A; @p %s%s%s.%s %s, %s;", stores ? "st" : "ld",
                generic ? "" : ".", generic ? "" : space->name, form->type,
                stores ? "[A]" : form->registers, stores ? form->registers : "[A]");

    struct rig *rig =
        rig_open("", body.data, REQUESTS / 3, 3 * LANES, TABLE_WORDS + GLOBAL_BYTES / 4);

    text_free(&body);
    return rig;
}

static void check_against_naive(const struct space *space, const struct form *form, bool stores,
                                bool generic, uint64_t *seed)
{
    struct rig *rig = open_requests(space, form, stores, generic);
    unsigned visits[GLOBAL_BYTES / 32] = {0};
    uint64_t footprint = 0;
    struct sim_counts expected = {0};

    for (uint32_t *offsets = rig->words; offsets < rig->words + TABLE_WORDS; offsets += LANES) {
        make_request(offsets, offsets == rig->words ? NULL : offsets - LANES, form->bytes,
                     space->bytes, seed);
        if (space->load == SIM_SHARED_LOAD)
            naive_shared(&expected, offsets, form->bytes, stores);
        else if (space->load == SIM_GLOBAL_LOAD)
            naive_global(&expected, offsets, form->bytes, visits);
        else
            naive_local(&expected, offsets, form->bytes);
    }
    for (size_t i = 0; i < COUNT_OF(visits); i++)
        footprint += visits[i] ? 32 : 0;
    for (enum sim_vectors vectors = 0; vectors < SIM_VECTORS_COUNT; vectors++) {
        rig->launch.vectors = vectors;
        rig->launch.threads = 1 + vectors;
        rig_finish(rig);
        assert_memory_equal(&rig->result.totals[space->load + stores], &expected,
                            offsetof(struct sim_counts, l1_wavefronts));
        assert_int_equal(stores ? rig->result.dram.footprint_written.bytes
                                : rig->result.dram.footprint_read.bytes,
                         footprint);
    }
    rig_close(rig);
}

TEST(counts_match_a_naive_model)
{
    uint64_t seed = 5;

    for (size_t space = 0; space < COUNT_OF(spaces); space++)
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            for (unsigned variant = 0; variant < 4; variant++)
                check_against_naive(&spaces[space], &forms[form], variant & 1, variant & 2, &seed);
}

static void assert_costs(const char *body, enum sim_traffic traffic, uint64_t requests,
                         uint64_t cost)
{
    struct rig *rig = rig_ran(body, 1, 32);
    const struct sim_counts *counts = &rig->result.totals[traffic];

    assert_int_equal(counts->requests, requests);
    assert_int_equal(counts->wavefronts + counts->sectors, cost);
    rig_close(rig);
}

TEST(wide_broadcasts_pair_only_once)
{
    assert_costs("ld.shared.u64 A, [tile];", SIM_SHARED_LOAD, 1, 1);
    assert_costs("ld.shared.v4.u32 {a, b, c, d}, [tile];", SIM_SHARED_LOAD, 1, 2);
    assert_costs("st.shared.v4.u32 [tile], {a, b, c, d};", SIM_SHARED_STORE, 1, 4);
}

TEST(atomics_count_lanes_unless_ptxas_combines_them)
{
    assert_costs("red.shared.max.u32 [tile], tid;", SIM_SHARED_ATOMIC, 1, 32);
    assert_costs("red.shared.add.u32 [tile], tid;", SIM_SHARED_ATOMIC, 1, 1);
    assert_costs("and.b32 a, tid, 4; red.shared.add.u32 [a], tid;", SIM_SHARED_ATOMIC, 1, 16);
    assert_costs("and.b32 a, tid, 4; red.shared.add.u32 [a], 1;", SIM_SHARED_ATOMIC, 1, 1);
    assert_costs("red.global.add.f32 [base], tid;", SIM_GLOBAL_ATOMIC, 1, 32);
    assert_costs("red.global.add.f32 [own], tid;", SIM_GLOBAL_ATOMIC, 1, 4);
}

TEST(one_generic_access_reaches_three_spaces)
{
    struct rig *rig =
        rig_ran("mov.u64 A, tile; cvta.shared.u64 A, A; mad.wide.u32 A, tid, 128, A;"
                "mov.u64 B, stack; cvta.local.u64 B, B;"
                "setp.lt.u32 p, tid, 8; setp.lt.u32 q, tid, 16;"
                "selp.b64 C, B, own, q; selp.b64 C, A, C, p;"
                "add.u32 a, tid, 100; st.u32 [C], a; ld.u32 b, [C];"
                "isspacep.shared r, C; @r add.u32 b, b, 1000; st.global.u32 [own+128], b;",
                1, 32);

    for (unsigned lane = 0; lane < 32; lane++)
        assert_int_equal(rig->words[32 + lane], lane + 100 + (lane < 8 ? 1000 : 0));
    assert_int_equal(rig->result.totals[SIM_SHARED_LOAD].wavefronts, 8);
    assert_int_equal(rig->result.totals[SIM_LOCAL_LOAD].sectors, 1);
    assert_int_equal(rig->result.totals[SIM_GLOBAL_LOAD].sectors, 2);
    rig_close(rig);
}

TEST(a_constant_variable_is_told_from_the_global_memory_around_it)
{
    struct rig *rig = rig_open(".const .b32 table[4];",
                               "isspacep.const p, own; isspacep.global q, own;"
                               "selp.u32 a, 1, 0, p; @q add.u32 a, a, 2;"
                               "st.global.u32 [own+128], a;",
                               1, 32, 64);

    sim_module_place_variable(rig->module, 0, RIG_ADDRESS + 8);
    rig_finish(rig);
    for (unsigned lane = 0; lane < 32; lane++)
        assert_int_equal(rig->words[32 + lane], lane >= 2 && lane < 6 ? 1 : 2);
    rig_close(rig);
}

TEST(a_site_has_its_line_and_its_worst_stride)
{
    struct rig *rig = rig_open(".file 1 \"tile.cu\" .file 2 \"/usr/local/cuda/include/helper.h\"",
                               "mad.lo.u32 b, bid, 60, 4; mul.lo.u32 a, tid, b;\n"
                               ".loc 1 20 3\n.loc 2 7 1, function_name name, inlined_at 1 20 3\n"
                               "ld.shared.u32 c, [a];",
                               3, 32, 1);

    rig_finish(rig);
    assert_int_equal(rig->result.site_count, 1);

    const struct sim_site *site = rig->result.sites;

    assert_string_equal(site->instruction, "ld.shared.u32");
    assert_string_equal(site->file, "tile.cu");
    assert_int_equal(site->line, 20);
    assert_int_equal(site->ptx_line, 6);
    assert_true(site->has_stride);
    assert_int_equal(site->stride_bytes, 64); /* of 4, 64 and 124 */
    assert_int_equal(site->counts.conflicts, 15);
    rig_close(rig);
}

TEST(ptx_gives_estimates_of_shared_traffic_and_lower_bounds_of_local)
{
    struct rig *rig =
        rig_ran("shl.b32 a, tid, 2; ld.shared.u32 b, [a]; st.global.u32 [own], b;", 1, 32);

    assert_int_equal(rig->result.bounds[SIM_SHARED_LOAD], SIM_ESTIMATE);
    assert_int_equal(rig->result.bounds[SIM_SHARED_STORE], SIM_EXACT);
    assert_int_equal(rig->result.bounds[SIM_LOCAL_LOAD], SIM_AT_LEAST);
    assert_int_equal(rig->result.bounds[SIM_GLOBAL_STORE], SIM_EXACT);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_match_a_naive_model),
        cmocka_unit_test(wide_broadcasts_pair_only_once),
        cmocka_unit_test(atomics_count_lanes_unless_ptxas_combines_them),
        cmocka_unit_test(one_generic_access_reaches_three_spaces),
        cmocka_unit_test(a_constant_variable_is_told_from_the_global_memory_around_it),
        cmocka_unit_test(a_site_has_its_line_and_its_worst_stride),
        cmocka_unit_test(ptx_gives_estimates_of_shared_traffic_and_lower_bounds_of_local),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
