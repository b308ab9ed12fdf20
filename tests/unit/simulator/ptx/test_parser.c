#include "base/file.h"
#include "simulator/ptx/ptx.h"
#include "tests/unit/simulator/ptx/find.h"
#include "tests/unit/simulator/ptx/variables.h"
#include "tests/unit/unit.h"

#define HEAD ".version 8.0\n.target sm_80\n"
#define BODY(statements) HEAD ".entry k() {\n" statements "\n}"

static struct ptx_module *parse_bytes(const char *text, size_t size)
{
    struct error err;
    struct ptx_module *module = ptx_parse(text, size, &err);

    if (!module)
        fail_msg("%s", err.message);
    return module;
}

static struct ptx_module *parse(const char *text)
{
    return parse_bytes(text, strlen(text));
}

static struct ptx_module *sample;
static const struct ptx_function *kernel;

static int load_sample(void **state __attribute__((unused)))
{
    struct text text = {0};

    assert_true(file_read("../../../fuzz/ptx/seeds/grammar.ptx", MIB, &text, NULL));
    sample = parse_bytes(text.data, text.length);
    kernel = find_function(sample, "kernel");
    text_free(&text);
    return 0;
}

static int free_sample(void **state __attribute__((unused)))
{
    ptx_free(sample);
    return 0;
}

static const struct ptx_instruction *first(const char *opcode)
{
    const struct ptx_instruction *instruction = kernel->instructions;

    while (!ptx_is(instruction, opcode))
        instruction++;
    return instruction;
}

TEST(reads_heads_and_lays_out_frames)
{
    assert_int_equal(sample->version, 87);
    assert_int_equal(sample->target, 90);
    assert_int_equal(sample->target_suffix, 'a');
    assert_int_equal(sample->function_count, 3);
    assert_false(find_function(sample, "vprintf")->is_defined);
    assert_false(find_function(sample, "vprintf")->address_taken);
    assert_true(find_function(sample, "twice")->address_taken);
    assert_int_equal(kernel->parameters[1]->offset, 8); /* .ptr's alignment is the pointee's */
    assert_int_equal(kernel->parameters[2]->offset, 16);
    assert_int_equal(kernel->parameter_bytes, 36);
    assert_int_equal(kernel->local_bytes, 24);
    assert_int_equal(kernel->call_bytes, 12);
    assert_memory_equal(kernel->max_threads, ((uint32_t[]){128, 2, 1}), 12);
    assert_int_equal(kernel->max_registers, 40);
}

TEST(reads_initializers)
{
    const struct ptx_variable *table = find_variable(sample, "table");
    const struct ptx_variable *pointers = find_variable(sample, "pointers");
    const struct ptx_variable *packed = find_variable(sample, "packed");

    assert_int_equal(table->initial_bytes, 24);
    assert_memory_equal(table->initial, ((int32_t[]){1, -2, 0, 48, 8, 3}), 24);
    assert_memory_equal(find_variable(sample, "pair")->initial, ((float[]){1.5f, -2}), 8);
    assert_true(pointers->is_managed);
    assert_int_equal(pointers->size_bytes, 24);
    assert_int_equal(pointers->relocation_count, 2);
    assert_ptr_equal(pointers->relocations[0].variable, table);
    assert_true(pointers->relocations[0].generic);
    assert_int_equal(pointers->relocations[0].addend, 4);
    assert_string_equal(pointers->relocations[1].function->name, "twice");
    assert_int_equal(pointers->relocations[1].offset, 8);
    assert_memory_equal(packed->initial, "\x07\x00\x12", 3);
    assert_int_equal(packed->relocations[0].size, 1);
    assert_int_equal(packed->relocations[0].shift, 8);
    assert_int_equal(find_variable(sample, "dynamic")->size_bytes, 0);
}

TEST(reads_operands)
{
    const struct ptx_instruction *setp = first("setp"), *load = setp + 1, *call = first("call");

    assert_int_equal(setp->operands[0].kind, PTX_OPERAND_PAIR);
    assert_int_equal(setp->operands[2].value, 28);
    assert_true(setp->operands[3].negated);
    assert_int_equal(load->guard, setp->operands[0].elements[0].reg);
    assert_true(load->guard_negated && load->is_branch_target && !setp->is_branch_target);
    assert_int_equal(load->mnemonic->space, IR_SHARED);
    assert_int_equal(load->mnemonic->vector, 2);
    assert_true(ptx_has(load, "volatile") && !ptx_has(load, "shared"));
    assert_int_equal(load->operands[1].value, -8);
    assert_int_equal(first("st")->operands[1].reg, load->operands[0].elements[1].reg);
    assert_string_equal(first("st")->operands[0].variable->name, "tile");
    assert_int_equal(first("st")->ptx_line, 49);
    assert_string_equal(first("mov")->operands[1].name, "%tid.x");
    assert_string_equal(first("vadd4")->operands[1].name, "b7654");
    assert_int_equal(first("tex")->operands[1].kind, PTX_OPERAND_LIST);
    assert_int_equal(call->operands[0].count, 1);
    assert_int_equal(call->operands[2].count, 2);
    assert_int_equal(first("bra")->operands[0].value, load - kernel->instructions);
    assert_int_equal(first("brx")->operands[1].elements[1].value, kernel->instruction_count);
}

TEST(chains_inlined_locations)
{
    const struct ptx_location *location = first("setp")->location;

    assert_int_equal(location->line, 30);
    assert_int_equal(location->inlined_at->line, 20);
    assert_int_equal(location->inlined_at->inlined_at->line, 10);
    assert_null(location->inlined_at->inlined_at->inlined_at);
    assert_string_equal(ptx_file_name(sample, 1), "/home/user/café.cu");
    assert_string_equal(ptx_file_name(sample, location->file), "/usr/include/header.h");
    assert_null(ptx_file_name(sample, 3));
}

TEST(names_belong_to_their_scopes)
{
    struct ptx_module *module = parse(BODY(".reg .b32 %r<4000000000>; a %r1, %r7;"
                                           "{ .reg .b16 %r<2>; L: b %r1, %r7; bra L; }"
                                           "{ .reg .b64 %r1; bra L; L: c %r1; } d %r1;"));
    const struct ptx_instruction *at = module->functions[0]->instructions;

    assert_int_equal(module->functions[0]->register_count, 4);
    assert_int_equal(at[1].operands[0].type, IR_B16);
    assert_int_equal(at[1].operands[1].reg, at[0].operands[1].reg);
    assert_int_equal(at[2].operands[0].value, 1);
    assert_int_equal(at[3].operands[0].value, 4);
    assert_int_equal(at[4].operands[0].type, IR_B64);
    assert_int_equal(at[5].operands[0].reg, at[0].operands[0].reg);
    ptx_free(module);
}

TEST(evaluates_constants_as_c_does)
{
    struct ptx_module *module = parse(BODY(
        "x 7 - 2 - 1, -8 >> 1, -8U >> 60, -7 / 2, 1 < 2 == 1, 0 ? 1 : 2 | 4, (.u64)-1 > 0, ~0 & 6,"
        "WARP_SZ, (.s64)0x8000000000000000 / -1, 1e-1 * 5, 0d3FF8000000000000;"));
    const struct ptx_operand *operands = module->functions[0]->instructions->operands;
    const int64_t expected[] = {4, -4, 15, -3, 1, 6, 1, 6, 32, INT64_MIN};

    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(operands[i].value, expected[i]);
    assert_int_equal(ptx_constant_bits(&operands[0], IR_F32), 0x40800000);
    assert_int_equal(ptx_constant_bits(&operands[10], IR_F32), 0x3f000000);
    assert_int_equal(ptx_constant_bits(&operands[11], IR_F64), 0x3ff8000000000000);
    ptx_free(module);
}

TEST(reads_the_text_that_a_cubin_embeds)
{
    static const char text[] = "\0\0.version 8.0\0.entry k()\0{\0// note\0ret;\0}\0";
    struct ptx_module *module = parse_bytes(text, sizeof text);

    assert_int_equal(module->functions[0]->instructions->ptx_line, 7);
    ptx_free(module);
}

TEST(links_translation_units)
{
    struct ptx_module *module = parse(
        HEAD ".extern .func f(); .extern .global .u32 v; .global .u32 own = 1;"
             ".weak .func w() { one; } .entry a() { .loc 1 5 0 x f, v, own; } .file 1 \"a.cu\"" HEAD
             ".global .u32 own = 2; .visible .global .u32 v = 3; .weak .func w() { two; }"
             ".visible .func f() { .loc 1 6 0 x own; } .file 1 \"b.cu\"");
    const struct ptx_instruction *use = find_function(module, "a")->instructions;
    const struct ptx_instruction *callee = use->operands[0].function->instructions;

    assert_int_equal(use->operands[1].variable->initial[0], 3);
    assert_int_equal(use->operands[2].variable->initial[0], 1);
    assert_int_equal(callee->operands[0].variable->initial[0], 2);
    assert_true(ptx_is(find_function(module, "w")->instructions, "one"));
    assert_string_equal(ptx_file_name(module, use->location->file), "a.cu");
    assert_string_equal(ptx_file_name(module, callee->location->file), "b.cu");
    ptx_free(module);
}

static void assert_refused(const char *text, const char *message)
{
    struct error err;

    assert_null(ptx_parse(text, strlen(text), &err));
    assert_contains(err.message, message);
}

TEST(says_where_and_why_it_fails)
{
    static const char *const cases[][2] = {
        {"", "PTX line 1: expected '.version', but the text ends"},
        {"\177ELF", "PTX line 1: stray byte 0x7f"},
        {HEAD ".address_size 32", "line 3: only 64-bit addresses"},
        {HEAD "/* open", "line 3: this comment never ends"},
        {HEAD ".entry k() {\nret;", "line 4: expected a statement, but the text ends"},
        {HEAD ".func f() {}\n.func f() {}", "line 4: 'f' is defined twice"},
        {HEAD ".global .u8 v[2] = {1, 2, 3};", "line 3: too many values for 'v'"},
        {HEAD ".global .align 3 .u8 v;", "line 3: an alignment must be a power of two"},
        {HEAD ".global .u64 v[1 << 40][1 << 40];", "line 3: a variable may have at most 256 GiB"},
        {HEAD ".global .u8 v[2][1 << 30] = {{1}, {1}};", "may leave out at most 16 MiB"},
        {BODY("bra nowhere;\nret;"), "line 4: 'nowhere' is not declared"},
        {BODY("{ L: }\nbra L;"), "line 5: 'L' is not declared"},
        {BODY("L: L:"), "line 4: label 'L' is defined twice"},
        {BODY("T: .branchtargets T;"), "line 4: 'T' is not an instruction's label"},
        {BODY(".reg .b32 r; @r ret;"), "line 4: 'r' is not a predicate"},
        {BODY(".reg .b32 r, r;"), "line 4: 'r' is declared twice"},
        {BODY(".reg .v2 .b32 v; x v.z;"), "line 4: the vector has no element '.z'"},
        {BODY("x 1,;"), "line 4: expected an operand, found ';'"},
        {BODY("x 1 / 0;"), "line 4: division by zero"},
        {BODY("x 18446744073709551616;"), "line 4: '18446744073709551616' is not a 64-bit number"},
        {BODY(".local .b8 big[1 << 25];"), "line 4: 'big' takes its function past 16 MiB"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

TEST(refuses_what_is_too_deep_or_too_long)
{
    static const char *const cases[][3] = {
        {"", "{", "nested more than 64 deep"},
        {"x ", "(", "nested more than 64 deep"},
        {"x ", "-~", "nested more than 64 deep"},
        {"x ", "1?1:", "nested more than 64 deep"},
        {"x ", "1,", "at most 256 operands"},
        {"x", ".y", "at most 24 modifiers"},
        {".local .b8 v", "[1]", "at most 7 dimensions"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};

        text_printf(&text, HEAD ".entry k() { %s", cases[i][0]);
        for (int repeat = 0; repeat < 100000; repeat++)
            text_add(&text, cases[i][1]);
        assert_refused(text_string(&text), cases[i][2]);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_heads_and_lays_out_frames),
        cmocka_unit_test(reads_initializers),
        cmocka_unit_test(reads_operands),
        cmocka_unit_test(chains_inlined_locations),
        cmocka_unit_test(names_belong_to_their_scopes),
        cmocka_unit_test(evaluates_constants_as_c_does),
        cmocka_unit_test(reads_the_text_that_a_cubin_embeds),
        cmocka_unit_test(links_translation_units),
        cmocka_unit_test(says_where_and_why_it_fails),
        cmocka_unit_test(refuses_what_is_too_deep_or_too_long),
    };

    return cmocka_run_group_tests(tests, load_sample, free_sample);
}
