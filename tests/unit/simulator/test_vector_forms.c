/* Each vector form, in each build, gives the bits of its scalar form. */
#include "simulator/ops/lanewise.h"
#include "simulator/ops/vector_build.h"
#include "tests/unit/unit.h"

enum { WARPS = 256, OPERANDS = 1 + LANEWISE_MAX_SOURCES };

/* Random bits are seldom ordinary numbers, ties, short shifts or special values. */
static uint64_t draw(uint64_t *seed, unsigned sort)
{
    static const uint64_t edges[] = {
        0,          1,          0x7bff03ff, 0x7c00fc00, 0x3c008000, 0x80000000, 0x807fffff,
        0x00800000, 0x3f800000, 0x33000000, 0x477ff000, 0x4f000000, 0x4f800000, 0xcf000000,
        0x7f7fffff, 0x7f800000, 0xff800000, 0xffffffff, 1ULL << 63, UINT64_MAX, 0x7ffULL << 52,
    };
    uint64_t bits = unit_random(seed);
    double number = (double)(int32_t)bits / (double)(1ULL << (10 + (bits >> 32) % 30));

    switch (sort) {
    case 0:
        return edges[bits % COUNT_OF(edges)];
    case 1:
        return float_to_bits((float)number);
    case 2:
        return double_to_bits(number * 0x1p12);
    case 3:
        return float_to_bits((float)number) & 0xffff8000;
    case 4:
        return bits % 40;
    default:
        return bits;
    }
}

static uint64_t lane_of(const uint64_t *row, enum ir_type type, unsigned lane)
{
    if (type == IR_PRED)
        return *(const uint32_t *)row >> lane & 1;
    if (ir_type_width(type) == IR_WIDTH_32)
        return low_bits(((const uint32_t *)row)[lane], ir_types[type].bits);
    /* No double's NaN is canonical. */
    return type == IR_F64 && row[lane] << 1 > 0xffeULL << 52 ? UINT64_MAX : row[lane];
}

static void fill(uint64_t *row, enum ir_type type, uint64_t *seed, unsigned warp)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t bits = draw(seed, lane % 4 ? warp % 6 : unit_random(seed) % 6);

        if (ir_type_width(type) == IR_WIDTH_64)
            row[lane] = bits;
        else
            ((uint32_t *)row)[lane] = bits;
    }
}

/* False where the form has no scalar twin. */
static bool assert_twins_agree(const struct vector_form *form)
{
    const struct ir_opcode_facts *signature = &ir_opcodes[form->opcode];
    const struct ir_instruction instruction = {form->opcode,
                                               form->type,
                                               form->source_type,
                                               form->rounding,
                                               form->flags,
                                               .result_count = 1,
                                               .source_count = strlen(signature->sources)};
    const struct op_detail detail = {&instruction};
    struct op op = {.compute = scalar_form_find(&instruction), .detail = &detail};
    _Alignas(64) uint64_t rows[OPERANDS][WARP_LANES] = {0}, expected[WARP_LANES];
    struct warp warp = {(uint8_t *)rows, ALL_LANES};
    enum ir_type type = ir_letter_type(&instruction, signature->results[0]);
    uint64_t seed = 1;

    for (unsigned i = 0; i < OPERANDS; i++)
        op.slot[i] = i * sizeof *rows;
    for (unsigned round = 0; op.compute && round < WARPS; round++) {
        for (unsigned i = 0; i < instruction.source_count; i++)
            fill(rows[1 + i], ir_letter_type(&instruction, signature->sources[i]), &seed, round);
        run_lanewise(&warp, &op);
        memcpy(expected, rows[0], sizeof expected);
        form->run(&warp, &op);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            if (lane_of(rows[0], type, lane) != lane_of(expected, type, lane))
                fail_msg("opcode %d on %s from %s, flags %#x, rounding %d: %#lx, not %#lx",
                         form->opcode, ir_types[form->type].name, ir_types[form->source_type].name,
                         form->flags, form->rounding, lane_of(rows[0], type, lane),
                         lane_of(expected, type, lane));
    }
    return op.compute;
}

TEST(vector_forms_agree_with_scalar_ones)
{
    for (enum sim_vectors vectors = 0; vectors < SIM_VECTORS_COUNT; vectors++) {
        const struct vector_build *build = vector_build_choose(vectors);
        unsigned compared = 0;

        for (unsigned list = 0; list < FORM_LISTS; list++)
            for (const struct vector_form *form = build->forms[list]; form->run; form++)
                compared += assert_twins_agree(form);
        assert_true(compared > 200);
    }
}

TEST(each_form_is_found_by_its_instruction)
{
    const struct vector_build *build = vector_build_choose(SIM_VECTORS_BEST);

    for (unsigned list = 0; list < FORM_LISTS; list++)
        for (const struct vector_form *form = build->forms[list]; form->run; form++) {
            const struct ir_instruction instruction = {form->opcode, form->type, form->source_type,
                                                       form->rounding, form->flags};

            assert_true(vector_form_find(build, &instruction) == form->run);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(vector_forms_agree_with_scalar_ones),
                                       cmocka_unit_test(each_form_is_found_by_its_instruction)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
