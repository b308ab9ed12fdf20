#include <string.h>

#include "schemas/tables/gpu.h"
#include "tests/unit/unit.h"

static void assert_finds(const char *typed, const char *name)
{
    const struct gpu *gpu = gpu_find(typed, NULL);

    assert_non_null(gpu);
    assert_string_equal(gpu->name, name);
}

TEST(names_are_found_in_any_case_and_spacing)
{
    assert_finds("NVIDIA A100-SXM4-40GB", "A100-SXM4-40GB");
    assert_finds("a100", "A100-SXM4-40GB");
    assert_finds("a10", "A10");
    assert_finds(" h100_pcie\n", "H100 PCIe");
    assert_finds("rtx3080", "GeForce RTX 3080");
    assert_finds("RTX 3060 laptop", "GeForce RTX 3060 Laptop GPU");
    assert_finds("t4", "Tesla T4");
}

TEST(no_name_stands_for_two_gpus)
{
    for (const struct gpu *gpu = gpu_table; gpu < gpu_table + gpu_count; gpu++) {
        char names[128];

        assert_ptr_equal(gpu_find(gpu->name, NULL), gpu);
        memcpy(names, gpu->other_names, strlen(gpu->other_names) + 1);
        for (char *rest = names, *name; (name = strtok_r(rest, ",", &rest));)
            assert_ptr_equal(gpu_find(name, NULL), gpu);
    }
}

TEST(an_unknown_name_lists_every_known_one)
{
    static const char *const unknown[] = {"rtx3060", "", "nvidia", "A1000", "RTX 3080 Ti"};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_null(gpu_find(unknown[i], &err));
    for (size_t i = 0; i < gpu_count; i++)
        assert_contains(err.message, gpu_table[i].name);
}

TEST(an_architecture_has_its_own_gpu_or_an_older_one)
{
    assert_string_equal(gpu_of_arch(86)->name, "GeForce RTX 3090");
    assert_string_equal(gpu_of_arch(121)->name, "GeForce RTX 5090");
    assert_int_equal(gpu_dram_bytes_per_second(gpu_of_arch(80)) / 1e9, 1555);
    assert_int_equal(gpu_rates_of_arch(103)->arch, 100);
    assert_null(gpu_rates_of_arch(70));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_found_in_any_case_and_spacing),
        cmocka_unit_test(no_name_stands_for_two_gpus),
        cmocka_unit_test(an_unknown_name_lists_every_known_one),
        cmocka_unit_test(an_architecture_has_its_own_gpu_or_an_older_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
