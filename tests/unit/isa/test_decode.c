/* What the printed text does not show: places, defaults, implied operands and normal forms. */
#include "isa/isa.h"
#include "tests/unit/unit.h"

static struct isa_instruction decode(unsigned arch, uint64_t low, uint64_t high)
{
    struct isa_instruction instruction;

    assert_true(isa_decode(arch, (uint64_t[]){low, high}, &instruction));
    return instruction;
}

static void assert_operand(const struct isa_operand *operand, enum isa_operand_kind kind,
                           unsigned number, bool complement)
{
    assert_int_equal(operand->kind, kind);
    assert_int_equal(operand->number, number);
    assert_int_equal(operand->complement, complement);
}

TEST(operands_that_are_not_printed_keep_their_places)
{
    /* IADD3 R15, P2, R10, -R7, RZ */
    struct isa_instruction add = decode(80, 0x800000070a0f7210, 0x004fc80007f5e0ff);

    assert_int_equal(add.operand_count, 8);
    assert_operand(&add.operands[1], ISA_PREDICATE, 2, false);
    assert_operand(&add.operands[2], ISA_PREDICATE, ISA_TRUE, false);
    assert_operand(&add.operands[4], ISA_REGISTER, 7, false);
    assert_true(add.operands[4].negate);
    assert_operand(&add.operands[6], ISA_PREDICATE, ISA_TRUE, true);
    assert_operand(&add.operands[7], ISA_PREDICATE, ISA_TRUE, true);
}

TEST(a_uniform_twin_has_the_same_opcode_and_the_same_zero)
{
    /* UIADD3.X UR5, URZ, ~UR9, URZ, UP1, !UPT */
    struct isa_instruction add = decode(80, 0x800000093f057290, 0x000fe40008ffe43f);

    assert_int_equal(add.opcode, OP_IADD3);
    assert_true(add.uniform);
    assert_operand(&add.guard, ISA_UNIFORM_PREDICATE, ISA_TRUE, false);
    assert_operand(&add.operands[3], ISA_UNIFORM_REGISTER, ISA_ZERO, false);
    assert_operand(&add.operands[4], ISA_UNIFORM_REGISTER, 9, true);
    assert_false(add.operands[4].negate);
}

TEST(typed_fields_hold_defaults_and_leave_the_flags)
{
    /* F2I.FTZ.U32.TRUNC.NTZ R125, R124 */
    struct isa_instruction convert = decode(80, 0x0000007c007d7305, 0x000ea4000021f000);

    assert_int_equal(convert.type, MOD_U32);
    assert_int_equal(convert.source_type, MOD_F32);
    assert_int_equal(convert.rounding, MOD_RZ);
    isa_drop_hints(&convert);
    assert_true(isa_take(&convert, MOD_FTZ));
    assert_int_equal(isa_first_modifier(&convert), MOD_NTZ);
    assert_true(isa_take(&convert, MOD_NTZ));
    assert_int_equal(isa_first_modifier(&convert), MOD_NONE);
}

TEST(an_address_has_its_parts)
{
    /* LDS.U R9, [R0.X4+UR4] */
    struct isa_instruction shared = decode(75, 0x0000000400097984, 0x0002e80008005800);
    /* LDG.E.ENL2.256 R44, R48, desc[UR4][R102.64+0x1000] */
    struct isa_instruction global = decode(120, 0xfe0080046630797e, 0x002eac000812192c);
    const struct isa_operand *address = &global.operands[2];

    assert_int_equal(shared.width_bytes, 4);
    assert_int_equal(shared.operands[1].scale, 4);
    assert_int_equal(shared.operands[1].uniform, 4);
    assert_false(shared.operands[1].wide);
    isa_drop_hints(&shared);
    assert_int_equal(isa_first_modifier(&shared), MOD_NONE);

    assert_int_equal(global.width_bytes, 32);
    assert_operand(&global.operands[1], ISA_REGISTER, 44, false);
    assert_operand(&global.operands[4], ISA_REGISTER, 48, false);
    assert_operand(address, ISA_ADDRESS, 102, false);
    assert_true(address->wide);
    assert_int_equal(address->uniform, ISA_ZERO);
    assert_int_equal(address->descriptor, 4);
    assert_int_equal(address->value, 0x1000);
}

TEST(a_target_counts_from_the_next_instruction)
{
    /* At 0x5430: @P1 BRA 0x5060 */
    struct isa_instruction branch = decode(90, 0xfffffffc00081947, 0x000fea000383ffff);

    assert_int_equal(branch.operands[1].kind, ISA_ABSENT);
    assert_int_equal(branch.operands[2].value, 0x5060 - 0x5440);
}

TEST(an_unexplained_bit_or_architecture_is_refused)
{
    uint64_t multiply[] = {0x0000000204197824, 0x000fe200078e00ff};
    struct isa_instruction instruction;

    assert_true(isa_decode(80, multiply, &instruction));
    assert_false(isa_decode(ISA_FIRST_ARCH - 1, multiply, &instruction));
    assert_false(isa_decode(ISA_LAST_ARCH + 1, multiply, &instruction));
    multiply[1] |= 1ULL << (100 - 64);
    assert_false(isa_decode(80, multiply, &instruction));
    assert_int_equal(instruction.opcode, OP_IMAD);
}

/* Under the sanitizers, this also holds every row to the bounds of an instruction. */
TEST(any_bits_are_printed_if_and_only_if_they_decode)
{
    static const unsigned archs[] = {75, 80, 89, 90, 100, 120};
    uint64_t seed = 1;
    size_t accepted = 0;

    for (unsigned round = 0; round < 120 * ISA_CODE_COUNT; round++) {
        uint64_t code[2] = {UINT64_MAX, UINT64_MAX};
        unsigned arch = archs[unit_random(&seed) % 6];
        struct isa_instruction instruction;
        char text[ISA_TEXT_BYTES];

        for (unsigned thinning = unit_random(&seed) % 6; thinning > 0; thinning--) {
            code[0] &= unit_random(&seed);
            code[1] &= unit_random(&seed);
        }
        code[0] = code[0] * ISA_CODE_COUNT + round % ISA_CODE_COUNT;

        bool decodes = isa_decode(arch, code, &instruction);

        assert_int_equal(isa_print(arch, code, 0, text), decodes);
        assert_in_range(instruction.operand_count, 0, ISA_MAX_OPERANDS);
        accepted += decodes;
    }
    assert_true(accepted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_that_are_not_printed_keep_their_places),
        cmocka_unit_test(a_uniform_twin_has_the_same_opcode_and_the_same_zero),
        cmocka_unit_test(typed_fields_hold_defaults_and_leave_the_flags),
        cmocka_unit_test(an_address_has_its_parts),
        cmocka_unit_test(a_target_counts_from_the_next_instruction),
        cmocka_unit_test(an_unexplained_bit_or_architecture_is_refused),
        cmocka_unit_test(any_bits_are_printed_if_and_only_if_they_decode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
