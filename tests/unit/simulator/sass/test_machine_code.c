/* What only machine code has: explicit convergence, one register file, and a stack that falls. */
#include <string.h>

#include "injection/bridge/machine_code.h"
#include "isa/isa.h"
#include "tests/unit/simulator/sass/cubins.h"

#define BUFFER_ADDRESS 0x100000000ULL
#define VARIABLE_BYTES 256
#define MAX_VARIABLES 16

/* One warp of one kernel. */
struct trial {
    struct loaded_cubin cubin;
    struct {
        int32_t words[128];
        uint8_t variables[MAX_VARIABLES][VARIABLE_BYTES];
    } memory;
    bool addresses_only;
    struct text printed;
    struct sim_result result;
};

#define each_trial(trial)                                                                \
    for (struct trial trial = {cubin_load(0)}, *is_first = &trial, *more = &trial; more; \
         more = next_trial(&trial, is_first), is_first = NULL)

static struct trial *next_trial(struct trial *trial, bool is_first)
{
    sim_result_free(&trial->result);
    text_free(&trial->printed);
    cubin_unload(&trial->cubin);
    if (!is_first)
        return NULL;
    *trial = (struct trial){cubin_load(1)};
    return trial;
}

static void keep_text(void *trial, const char *text, size_t length)
{
    text_append(&((struct trial *)trial)->printed, text, length);
}

static void place_variables(struct trial *trial, struct sim_module *module)
{
    const struct sim_machine_code *code = trial->cubin.code;
    uint64_t addresses[MAX_VARIABLES];

    assert_true(code->variable_count <= MAX_VARIABLES);
    for (size_t i = 0; i < code->variable_count; i++) {
        assert_true(code->variables[i].info.bytes <= VARIABLE_BYTES);
        addresses[i] = BUFFER_ADDRESS + sizeof trial->memory.words + i * VARIABLE_BYTES;
        sim_module_place_variable(module, i, addresses[i]);
    }
    for (size_t i = 0; i < code->variable_count; i++)
        machine_code_initial_value(code, i, addresses, trial->memory.variables[i]);
}

static enum sim_outcome run(struct trial *trial, const char *name)
{
    struct sim_module *module = sim_module_load_machine_code(trial->cubin.code, NULL);
    const struct sim_launch launch = {.grid = {1, 1, 1},
                                      .block = {32, 1, 1},
                                      .parameters = &(uint64_t){BUFFER_ADDRESS},
                                      .memory = sim_memory_create(),
                                      .addresses_only = trial->addresses_only,
                                      .instruction_budget = 50000000,
                                      .print = keep_text,
                                      .context = trial};

    place_variables(trial, module);
    assert_true(
        sim_memory_map(launch.memory, BUFFER_ADDRESS, &trial->memory, sizeof trial->memory));
    sim_result_free(&trial->result);
    sim_run(sim_module_find_kernel(module, name), &launch, &trial->result);
    sim_memory_free(launch.memory);
    sim_module_free(module);
    return trial->result.outcome;
}

static const int32_t *finish(struct trial *trial, const char *name)
{
    if (run(trial, name) != SIM_FINISHED)
        fail_msg("sm_%u: %s", trial->cubin.code->arch, trial->result.message.message);
    return trial->memory.words;
}

TEST(lanes_that_wait_for_each_other_take_turns)
{
    each_trial (trial) {
        assert_int_equal(finish(&trial, "lock")[1], 32);

        const int32_t *words = finish(&trial, "relay");

        for (int lane = 0; lane < 32; lane++)
            assert_int_equal(words[lane], 31 - lane);
    }
}

TEST(lanes_exchange_values_from_different_instructions)
{
    each_trial (trial) {
        const int32_t *words = finish(&trial, "apart");

        for (int lane = 0; lane < 32; lane++)
            assert_int_equal(words[lane], lane % 2 ? 6 * (lane - 1) : 101 + lane);
    }
}

TEST(lanes_that_break_out_of_loops_reconverge)
{
    each_trial (trial) {
        const int32_t *words = finish(&trial, "leave");

        assert_int_equal(words[0], 32);
        assert_int_equal(words[31], 32 + 4 * 2);
        assert_int_equal(trial.result.totals[SIM_GLOBAL_STORE].requests, 1);
    }
}

TEST(the_stack_grows_up_to_its_limit)
{
    each_trial (trial) {
        trial.memory.words[32] = 1000;

        const int32_t *words = finish(&trial, "recurse");

        for (int lane = 0; lane < 32; lane++)
            assert_int_equal(words[lane], (1000 + lane) * (1001 + lane) / 2);
        trial.memory.words[32] = 100000;
        assert_int_equal(run(&trial, "recurse"), SIM_STACK_OVERFLOW);
    }
}

TEST(each_lane_calls_its_own_function)
{
    each_trial (trial) {
        const int32_t *words = finish(&trial, "point");

        for (int lane = 0; lane < 32; lane++)
            assert_int_equal(words[lane], lane % 2 ? 2 * lane : -lane);
    }
}

TEST(a_parameter_has_a_generic_address)
{
    each_trial (trial) {
        finish(&trial, "point_at_parameter");
        assert_int_equal(trial.memory.words[31], 7);
    }
}

TEST(the_driver_prints_and_asserts)
{
    each_trial (trial) {
        trial.memory.words[0] = 7;
        finish(&trial, "speak");
        assert_string_equal(text_string(&trial.printed), "7 words\n");
        trial.memory.words[1] = 1;
        assert_int_equal(run(&trial, "speak"), SIM_ASSERTION);
        assert_contains(trial.result.message.message, "Assertion `words[1] == 0` failed");
    }
}

/* Gives every FFMA a modifier that the front end does not know. */
static void spoil_arithmetic(struct trial *trial)
{
    enum { FMZ_BIT = 76 };
    const struct sim_machine_code *code = trial->cubin.code;

    for (size_t i = 0; i < code->kernel_count; i++) {
        const struct sim_relocatable *text =
            &code->section(code, code->kernels[i].section, NULL)->code;

        for (uint8_t *at = (uint8_t *)text->bytes; at < text->bytes + text->size;
             at += ISA_INSTRUCTION_BYTES)
            if (isa_peek(code->arch, at) == OP_FFMA)
                at[FMZ_BIT / 8] |= 1U << FMZ_BIT % 8;
    }
}

TEST(an_unknown_modifier_stops_only_a_run_that_needs_its_result)
{
    each_trial (trial) {
        finish(&trial, "reuse");

        struct sim_counts stores = trial.result.totals[SIM_GLOBAL_STORE];

        spoil_arithmetic(&trial);
        assert_int_equal(run(&trial, "reuse"), SIM_UNSUPPORTED);
        assert_contains(trial.result.message.message, "kernels.cu:");
        assert_contains(trial.result.message.message, "FFMA.FMZ");
        trial.addresses_only = true;
        finish(&trial, "reuse");
        assert_memory_equal(&trial.result.totals[SIM_GLOBAL_STORE], &stores, sizeof stores);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_that_wait_for_each_other_take_turns),
        cmocka_unit_test(lanes_exchange_values_from_different_instructions),
        cmocka_unit_test(lanes_that_break_out_of_loops_reconverge),
        cmocka_unit_test(the_stack_grows_up_to_its_limit),
        cmocka_unit_test(each_lane_calls_its_own_function),
        cmocka_unit_test(a_parameter_has_a_generic_address),
        cmocka_unit_test(the_driver_prints_and_asserts),
        cmocka_unit_test(an_unknown_modifier_stops_only_a_run_that_needs_its_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
