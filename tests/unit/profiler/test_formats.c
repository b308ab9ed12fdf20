#include <math.h>
#include <string.h>

#include "base/file.h"
#include "profiler/formats/csv.h"
#include "profiler/formats/json.h"
#include "profiler/formats/safe_text.h"
#include "profiler/formats/table.h"
#include "profiler/formats/units.h"
#include "tests/unit/unit.h"

static void start(struct output *out, size_t width)
{
    assert_true(output_open(out, unit_path("output"), NULL));
    out->width = width;
}

static void assert_written(struct output *out, const char *expected)
{
    struct text text = {0};

    assert_true(output_close(out, NULL));
    assert_true(file_read(out->path, MIB, &text, NULL));
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

TEST(figures_have_three_digits_and_round_into_the_next_unit)
{
    assert_string_equal(units_count(65011712).text, "65,011,712");
    assert_string_equal(units_count(-1000).text, "-1,000");
    assert_string_equal(units_short_count(65011712).text, "65.0M");
    assert_string_equal(units_duration(999).text, "999 ns");
    assert_string_equal(units_duration(9996).text, "10.0 us");
    assert_string_equal(units_duration(999600).text, "1.00 ms");
    assert_string_equal(units_duration(7.2e12).text, "7,200 s");
    assert_string_equal(units_bytes(256.0 * MIB).text, "256 MiB");
    assert_string_equal(units_rate(3.352e12).text, "3.35 TB/s");
    assert_string_equal(units_percent(0).text, "0%");
    assert_string_equal(units_percent(0.2).text, "<1%");
    assert_string_equal(units_percent(99.8).text, ">99%");
    assert_string_equal(units_shape((uint32_t[]){1, 1, 4}).text, "1x1x4");
}

TEST(safe_text_is_valid_printable_and_stable_for_any_bytes)
{
    uint64_t seed = 2;

    for (int round = 0; round < 20000; round++) {
        struct text once = {0}, twice = {0};
        uint64_t bytes[] = {unit_random(&seed), 0};

        safe_text_add(&once, (const char *)bytes);
        for (const char *cursor = text_string(&once); *cursor;) {
            uint32_t character = utf8_next(&cursor);

            assert_true(character != UTF8_INVALID && !character_is_control(character));
        }
        safe_text_add(&twice, text_string(&once));
        assert_string_equal(text_string(&twice), text_string(&once));
        text_free(&once);
        text_free(&twice);
    }
}

TEST(width_follows_unicode)
{
    assert_int_equal(safe_text_width("e\u0301"), 1);       /* a combining accent */
    assert_int_equal(safe_text_width("\u0e01\u0e34"), 1);  /* a Thai vowel above its consonant */
    assert_int_equal(safe_text_width("\u26a1\u6838a"), 5); /* an emoji and an ideograph */
    assert_int_equal(safe_text_fit("\u6838\u6838", 3), strlen("\u6838"));
}

TEST(json_numbers_read_back_exactly)
{
    struct output out;
    struct json json = {&out};

    start(&out, 80);
    json_line_array(&json, NULL);
    json_number(&json, NULL, 0.1);
    json_number(&json, NULL, 0.1 + 0.2);
    json_number(&json, NULL, 1e15);
    json_number(&json, NULL, NAN);
    json_integer(&json, NULL, INT64_MIN);
    json_thousandths(&json, NULL, 9007199254740993);
    json_end_array(&json);
    assert_written(&out, "[0.1, 0.30000000000000004, 1000000000000000, null, "
                         "-9223372036854775808, 9007199254740.993]\n");
}

TEST(csv_text_is_never_a_formula)
{
    static const char *const fields[] = {"=1",  " +1",  "-a", "@a", "\t=1",
                                         "a=b", "a;=1", "\"", NULL};
    struct output out;
    struct csv csv = {&out};

    start(&out, 80);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        csv_text(&csv, fields[i]);
    csv_number(&csv, -1);
    csv_end_row(&csv);
    assert_written(&out, "'=1,' +1,'-a,'@a,\\t=1,a=b,\"a;=1\",\"\"\"\",,-1\n");
}

static void assert_table(size_t width, const char *expected)
{
    struct table table = {0};
    struct output out;

    table_add_column(&table, (struct table_column){"name", .least_width = 9});
    table_add_column(&table, (struct table_column){"empty"});
    table_add_column(&table, (struct table_column){"n", .right = true, .drop_order = 1});
    table_add(&table, STYLE_PLAIN, "abcdefghijkl");
    table_add(&table, STYLE_PLAIN, NULL);
    table_add(&table, STYLE_PLAIN, "10");
    table_add(&table, STYLE_PLAIN, "\u6838\u6838");
    table_add(&table, STYLE_PLAIN, "");
    table_add(&table, STYLE_PLAIN, "7");
    start(&out, width);
    table_print(&table, &out);
    assert_written(&out, expected);
    table_free(&table);
}

TEST(a_table_cuts_names_before_it_drops_columns)
{
    assert_table(16, "name           n\nabcdefghijkl  10\n\u6838\u6838           7\n");
    assert_table(13, "name        n\nabcd...kl  10\n\u6838\u6838        7\n");
    assert_table(12, "name\nabcdefghijkl\n\u6838\u6838\n");
}

TEST(wrapping_keeps_a_command_whole)
{
    struct output out;

    start(&out, 16);
    output_add(&out, "> ");
    output_wrapped(&out, 2, "now run `a b c d`, twice");
    assert_written(&out, "> now run\n  `a b c d`,\n  twice\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_have_three_digits_and_round_into_the_next_unit),
        cmocka_unit_test(safe_text_is_valid_printable_and_stable_for_any_bytes),
        cmocka_unit_test(width_follows_unicode),
        cmocka_unit_test(json_numbers_read_back_exactly),
        cmocka_unit_test(csv_text_is_never_a_formula),
        cmocka_unit_test(a_table_cuts_names_before_it_drops_columns),
        cmocka_unit_test(wrapping_keeps_a_command_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
