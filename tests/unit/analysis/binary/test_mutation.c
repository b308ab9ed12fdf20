/* A quick, seeded stand-in for the fuzzers. It is at its sharpest under the sanitizers. */
#include <stdlib.h>

#include "analysis/binary/elf_file.h"
#include "tests/fuzz/binary/exercise.h"
#include "tests/unit/analysis/binary/sample.h"
#include "tests/unit/unit.h"

#define ROUNDS 1500

/* Favours the two ends, where the headers and tables are. */
static size_t pick_position(size_t size, uint64_t *seed)
{
    size_t reach = unit_random(seed) % 2 ? size : size / 8;
    size_t offset = unit_random(seed) % reach;

    return unit_random(seed) % 2 ? offset : size - 1 - offset;
}

static void mutate(struct bytes original, size_t (*exercise)(const uint8_t *, size_t))
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t whole = exercise(original.data, original.size);
    size_t unharmed = 0;
    uint64_t seed = 1;

    assert_true(whole > 0);
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = round % 8 ? original.size : 8 + unit_random(&seed) % (original.size - 8);
        uint8_t *copy = malloc(size);

        assert_non_null(copy);
        memcpy(copy, original.data, size);
        for (uint64_t edits = 1 + unit_random(&seed) % 6; edits > 0; edits--) {
            uint64_t choice = unit_random(&seed);

            copy[pick_position(size, &seed)] =
                choice % 2 ? extremes[choice / 2 % sizeof extremes] : choice >> 8;
        }
        unharmed += exercise(copy, size) == whole;
        free(copy);
    }
    /* The edits must reach both the error paths and the code behind them. */
    assert_in_range(unharmed, 1, ROUNDS - 1);
}

TEST(damaged_fatbins_are_survived)
{
    struct text file = sample_read("sample.fatbin");

    mutate((struct bytes){(uint8_t *)file.data, file.length}, exercise_file);
    text_free(&file);
}

TEST(damaged_cubins_and_line_tables_are_survived)
{
    struct text file = sample_read("sample.cubin");
    struct bytes cubin = {(uint8_t *)file.data, file.length};
    struct elf_file elf;

    mutate(cubin, exercise_cubin);
    assert_true(elf_file_read(cubin, &elf, NULL));
    mutate(elf_file_find(&elf, ".debug_line")->content, exercise_lines);
    elf_file_free(&elf);
    text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_fatbins_are_survived),
        cmocka_unit_test(damaged_cubins_and_line_tables_are_survived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
