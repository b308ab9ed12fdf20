#include <string.h>

#include "simulator/machine/printf.h"
#include "tests/unit/unit.h"

static void read_host(void *context __attribute__((unused)), uint64_t address, void *into,
                      uint32_t bytes)
{
    memcpy(into, (const void *)address, bytes);
}

static void assert_prints(const char *format, const void *arguments, const char *expected,
                          int count)
{
    struct text out = {0};

    assert_int_equal(printf_format(&out, (uintptr_t)format, (uintptr_t)arguments, read_host, NULL),
                     count);
    assert_string_equal(text_string(&out), expected);
    text_free(&out);
}

TEST(arguments_lie_at_their_natural_alignment)
{
    struct {
        int small;
        double real;
        int letter, narrow;
        unsigned word;
        long long wide;
        void *pointer;
    } arguments = {-7, 2.5, 'x', 0x1ffff, 0xffffffff, -(1LL << 40), (void *)0x10};

    assert_prints("%+05d|%-8.2e|%2c|%hd|%#x|%lld|%p|100%%", &arguments,
                  "-0007|2.50e+00| x|-1|0xffffffff|-1099511627776|0x10|100%", 7);
}

TEST(strings_are_read_only_as_far_as_needed)
{
    const char unterminated[3] = {'a', 'b', 'c'};
    struct {
        int width, precision;
        const char *cut, *padded, *none;
    } arguments = {-5, 3, unterminated, "hi", NULL};

    assert_prints("[%*.*s][%4s][%s]", &arguments, "[abc  ][  hi][(null)]", 5);
}

TEST(what_is_no_conversion_is_printed_as_it_stands)
{
    assert_prints("%n %-3y %1$s %", NULL, "%n %-3y %1$s %", 0);
    assert_prints(NULL, NULL, "", -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_lie_at_their_natural_alignment),
        cmocka_unit_test(strings_are_read_only_as_far_as_needed),
        cmocka_unit_test(what_is_no_conversion_is_printed_as_it_stands),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
