/* Damaged machine code must be refused, or run without harm. The sanitizers are the judge. */
#include <string.h>

#include "tests/fuzz/sass/fuzz_sass.h"
#include "tests/unit/simulator/sass/cubins.h"

#define MUTANTS_PER_KERNEL 200
#define GENERATIONS 8

TEST(mutants_do_no_harm)
{
    for (unsigned index = 0; index < CUBIN_COUNT; index++) {
        struct loaded_cubin cubin = cubin_load(index);
        struct text mutant = {0};

        assert_true(cubin.code->kernel_count > 0);
        for (unsigned seed = 0; seed < cubin.code->kernel_count * MUTANTS_PER_KERNEL; seed++) {
            uint32_t section = cubin.code->kernels[seed / MUTANTS_PER_KERNEL].section;
            const struct sim_relocatable *code =
                &cubin.code->section(cubin.code, section, NULL)->code;

            if (seed % GENERATIONS == 0) {
                text_clear(&mutant);
                text_append(&mutant, (const char *)code->bytes, code->size);
                text_append(&mutant, &(char){(char)cubin.code->arch}, 1);
            }
            LLVMFuzzerCustomMutator((uint8_t *)mutant.data, mutant.length, mutant.length, seed);
            LLVMFuzzerTestOneInput((uint8_t *)mutant.data, mutant.length);
        }
        text_free(&mutant);
        cubin_unload(&cubin);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutants_do_no_harm)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
