/* Damaged PTX must be refused with a line, or run without harm. The sanitizers are the judge. */
#include <string.h>

#include "base/file.h"
#include "simulator/simulator.h"
#include "tests/fuzz/ptx/fuzz_ptx.h"
#include "tests/unit/unit.h"

#define MUTANTS_PER_SEED 600

/* Replaces a short stretch with another from the same text, which keeps many mutants valid. */
static void mutate(const struct text *original, uint64_t *seed, struct text *mutant)
{
    size_t positions = MAX(original->length, 1);
    size_t at = unit_random(seed) % positions, from = unit_random(seed) % positions;
    size_t removed = unit_random(seed) % 4, added = unit_random(seed) % 4;

    removed = MIN(removed, original->length - at);
    text_clear(mutant);
    text_append(mutant, original->data, at);
    text_append(mutant, original->data + from, MIN(added, original->length - from));
    text_append(mutant, original->data + at + removed, original->length - at - removed);
}

static bool parses(const char *data, size_t size)
{
    struct sim_module *module = sim_module_load(data, size, NULL);

    sim_module_free(module);
    return module;
}

/* A copy without a terminator, so that reading past the end is caught. */
static void try_exactly(const char *data, size_t size)
{
    uint8_t *copy = malloc(MAX(size, 1));

    assert_non_null(copy);
    LLVMFuzzerTestOneInput(memcpy(copy, data, size), size);
    free(copy);
}

TEST(survives_mutants_and_truncation)
{
    struct arena arena = {0};
    string_list paths = {0};
    struct text original = {0}, mutant = {0};
    uint64_t seed = 1;

    assert_true(file_list("../../../fuzz/ptx/seeds", &arena, &paths, NULL));
    assert_true(paths.count > 0);
    array_each (path, &paths) {
        unsigned accepted = 0;

        text_clear(&original);
        assert_true(file_read(*path, MIB, &original, NULL));
        assert_true(parses(original.data, original.length));
        for (size_t size = 0; size <= original.length; size++)
            try_exactly(original.data, size);
        for (int i = 0; i < MUTANTS_PER_SEED; i++) {
            mutate(&original, &seed, &mutant);
            accepted += parses(mutant.data, mutant.length);
            try_exactly(mutant.data, mutant.length);
        }
        assert_in_range(accepted, 1, MUTANTS_PER_SEED - 1);
    }
    text_free(&original);
    text_free(&mutant);
    array_free(&paths);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_mutants_and_truncation)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
