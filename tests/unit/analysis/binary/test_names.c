#include <string.h>

#include "analysis/binary/names.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(names_are_demangled_and_taken_apart)
{
    static const struct {
        const char *mangled, *whole, *bare, *stem;
    } cases[] = {
        {"f", "f", "f", "f"},
        {"_Z9transposePKfPf", "transpose(float const*, float*)", "transpose", "transpose"},
        {"_ZN2ns5scaleIfLi4EEEvPT_", "void ns::scale<float, 4>(float*)", "ns::scale<float, 4>",
         "ns::scale"},
        {"_ZN12_GLOBAL__N_11kEPFvvE", "(anonymous namespace)::k(void (*)())", "k", "k"},
        {"_Z1kIiEN1a1bIT_E4typeEv", "a::b<int>::type k<int>()", "k<int>", "k"},
        {"__nv_static_7__a_b_cu__Z1kv", "k()", "k", "k"},
        {"_ZN8__main__3addB2v1B4cw51Ei", "__main__::add(int)", "__main__::add", "__main__::add"},
        {"_Zbroken", "_Zbroken", "_Zbroken", "_Zbroken"},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(name_demangle(&arena, cases[i].mangled), cases[i].whole);
        assert_string_equal(name_without_signature(&arena, cases[i].whole), cases[i].bare);
        assert_string_equal(name_without_arguments(&arena, cases[i].whole), cases[i].stem);
    }
    arena_free(&arena);
}

TEST(short_names_keep_what_tells_them_apart)
{
    static const char *const cases[][2] = {
        {"plain(float*)", "plain"},
        {"plain(float*)", "plain"},
        {"overloaded(int*)", "overloaded(int*)"},
        {"overloaded(float*)", "overloaded(float*)"},
        {"void ns::fits<int>(int)", "ns::fits<int>"},
        {"void at::native::reduce<512, at::native::Op<at::native::Sum<float, double> > >(int)",
         "reduce<512, Op<Sum<..>>>"},
        {"void gemm<Tile<128, 128, 32>, Layout<Row, Column>, Epilogue<Relu> >(int)",
         "gemm<..Column>, Epilogue<Relu>>"},
        {"void gemm<Tile<128, 128, 32>, Layout<Row, Column>, Epilogue<Gelu> >(int)",
         "gemm<..Column>, Epilogue<Gelu>>"},
        {"void coomm_alg3_kernel<false, false, false, true, int>(int)",
         "coomm_alg3_kernel<.. true, int>"},
        {"void coomm_alg3_kernel<false, false, false, true, long>(int)",
         "coomm_alg3_kernel<..true, long>"},
    };
    const char *names[COUNT_OF(cases)];
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        names[i] = cases[i][0];

    const char **shorter = names_shorten(&arena, names, COUNT_OF(cases), 31);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(shorter[i], cases[i][1]);
    arena_free(&arena);
}

TEST(a_scope_that_tells_nothing_apart_takes_no_room)
{
    static const char *const names[] = {
        "void lib::spmm<4, Alpha, Beta, Gamma, Delta, Epsilon, 1>()",
        "void lib::spmm<4, Alpha, Beta, Gamma, Delta, Epsilon, 2>()",
        "void lib::spmm<8, Alpha, Beta, Gamma, Delta, Epsilon, 1>()",
        "void lib::spmm<8, Alpha, Beta, Gamma, Delta, Epsilon, 2>()",
    };
    struct arena arena = {0};
    const char **shorter = names_shorten(&arena, names, COUNT_OF(names), 31);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_true(string_starts(shorter[i], "spmm<"));
    arena_free(&arena);
}

TEST(any_names_stay_distinct_and_fit)
{
    enum { COUNT = 400 };
    static const char *const pieces[] = {
        "<", ">", "(", ")", "::", "a", "Long_word", ", ", "é", " #2"};
    const char *names[COUNT];
    struct arena arena = {0};
    uint64_t seed = 1;

    for (size_t i = 0; i < COUNT; i++) {
        names[i] = i % 2 ? "a_start_that_many_of_the_names_have_in_common<" : "";
        for (uint64_t count = unit_random(&seed) % 20; count > 0; count--)
            names[i] = arena_printf(&arena, "%s%s", names[i],
                                    pieces[unit_random(&seed) % COUNT_OF(pieces)]);
    }
    for (size_t width = 16; width < 60; width += 7) {
        const char **shorter = names_shorten(&arena, names, COUNT, width);

        for (size_t i = 0; i < COUNT; i++) {
            assert_true(strlen(shorter[i]) <= width);
            for (size_t j = 0; j < i; j++)
                assert_int_equal(string_equal(shorter[i], shorter[j]),
                                 string_equal(names[i], names[j]));
        }
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled_and_taken_apart),
        cmocka_unit_test(short_names_keep_what_tells_them_apart),
        cmocka_unit_test(a_scope_that_tells_nothing_apart_takes_no_room),
        cmocka_unit_test(any_names_stay_distinct_and_fit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
