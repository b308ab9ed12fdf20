#include "injection/collector/sampling/policy.h"

#include "base/clock.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static struct choice choose(struct target *target, uint64_t key, enum cause *cause)
{
    struct launch_class *due = policy_count(target, key, cause);

    return due ? policy_take_turn(target, due) : (struct choice){0};
}

static struct settings settings;

/* Targets and their classes live for good. */
static struct target *keep(const struct target *target)
{
    static struct target targets[32];
    static size_t count;

    assert_true(count < COUNT_OF(targets));
    targets[count] = *target;
    return &targets[count++];
}

static void start(struct settings wanted)
{
    settings = wanted;
    policy_init(&settings, (struct job){-1, -1, -1});
}

static void assert_chooses(struct target *target, int launches, const char *expected,
                           enum cause last_cause)
{
    struct text chosen = {0};
    enum cause cause = CAUSE_NONE;

    for (int i = 0; i < launches; i++) {
        struct choice choice = choose(target, 0, &cause);

        cause = cause ?: choice.why_not_hold;
        if (choice.class && !cause)
            text_printf(&chosen, "%d ", i);
    }
    assert_string_equal(text_string(&chosen), expected);
    assert_int_equal(cause, last_cause);
    text_free(&chosen);
}

TEST(samples_the_first_launch_and_three_warm_ones)
{
    start((struct settings){0});
    assert_chooses(keep(&(struct target){0}), 1000, "0 3 13 62 ", CAUSE_NONE);
    assert_chooses(keep(&(struct target){0}), 5, "0 3 ", CAUSE_NONE);
}

TEST(every_class_of_arguments_gets_its_turn)
{
    struct target *target = keep(&(struct target){0});
    unsigned turns[4] = {0};
    enum cause cause;

    start((struct settings){0});
    for (unsigned i = 0; i < 1000; i++)
        turns[i % 4] += choose(target, i % 4, &cause).class != NULL;
    for (unsigned i = 0; i < 4; i++)
        assert_int_equal(turns[i], CLASS_TURNS);
}

TEST(ever_new_arguments_cost_few_samples)
{
    struct target *target = keep(&(struct target){0});
    unsigned chosen = 0, last = 0;
    enum cause cause;

    start((struct settings){0});
    for (unsigned i = 0; i < 1000000; i++) {
        if (choose(target, i, &cause).class) {
            chosen++;
            last = i;
        }
    }
    assert_in_range(chosen, CLASS_LIMIT + 30, CLASS_LIMIT + 70);
    assert_true(last > 600000);
}

TEST(skip_and_count_run_across_kernels)
{
    start((struct settings){.launch_skip = 3, .launch_count = 4});
    assert_chooses(keep(&(struct target){.exclusion = CAUSE_NOT_SELECTED}), 9, "",
                   CAUSE_NOT_SELECTED);
    assert_chooses(keep(&(struct target){0}), 5, "3 4 ", CAUSE_NONE);
    assert_chooses(keep(&(struct target){0}), 5, "0 1 ", CAUSE_NOT_SELECTED);

    start((struct settings){.launch_skip = 10});
    assert_chooses(keep(&(struct target){0}), 100, "10 13 23 72 ", CAUSE_NONE);
}

TEST(half_the_budget_is_kept_for_new_kernels)
{
    start((struct settings){.budget_ms = 100});
    policy_charge(50 * MILLISECOND_NS);
    assert_chooses(keep(&(struct target){0}), 4, "0 ", CAUSE_SAMPLING_BUDGET);
    assert_chooses(keep(&(struct target){.earlier_namesakes = 7}), 1, "0 ", CAUSE_NONE);
    assert_chooses(keep(&(struct target){.earlier_namesakes = 8}), 1, "", CAUSE_SAMPLING_BUDGET);
    policy_charge(50 * MILLISECOND_NS);
    assert_chooses(keep(&(struct target){0}), 1, "", CAUSE_SAMPLING_BUDGET);
}

TEST(on_lifts_the_budget_and_the_rule_for_ranks)
{
    start((struct settings){.budget_ms = 1});
    policy_init(&settings, (struct job){.world_size = 2});
    assert_chooses(keep(&(struct target){0}), 1, "", CAUSE_MULTI_RANK);

    settings.counters = COUNTERS_ON;
    policy_init(&settings, (struct job){.world_size = 2});
    policy_charge(3600 * SECOND_NS);
    assert_int_equal(policy_exclusion("kernel"), CAUSE_NONE);
    assert_chooses(keep(&(struct target){0}), 5, "0 3 ", CAUSE_NONE);
}

TEST(knows_communication_kernels)
{
    static const char *const excluded[] = {
        "_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t",
        "_Z28nvshmemi_signal_op_kernelPmmii",
        "_Z36barrier_on_stream_kernel_threadgroupIL13threadgroup_t1EEvii",
        "_ZN4vllm26cross_device_reduce_1stageIfLi2EEEvPNS_8RankDataE",
    };

    start((struct settings){.counters = COUNTERS_ON});
    for (size_t i = 0; i < COUNT_OF(excluded); i++)
        assert_int_equal(policy_exclusion(excluded[i]), CAUSE_COMMUNICATION_KERNEL);
    assert_int_equal(policy_exclusion("_Z9funcclassPf"), CAUSE_NONE);
}

TEST(the_filter_sees_demangled_names)
{
    start((struct settings){.kernel = "^transpose\\(float"});
    assert_int_equal(policy_exclusion("_Z9transposePf"), CAUSE_NONE);
    assert_int_equal(policy_exclusion("_Z9transposePd"), CAUSE_NOT_SELECTED);

    start((struct settings){.kernel = "("});
    assert_int_equal(policy_exclusion("_Z9transposePf"), CAUSE_NOT_SELECTED);
}

TEST(each_kernel_falls_to_one_rank)
{
    for (uint16_t kernel = 1; kernel <= 6; kernel++) {
        int owners = 0;

        for (int rank = 0; rank < 3; rank++) {
            policy_init(&settings, (struct job){rank, rank, 3});
            owners += policy_is_own(&(struct target){.first_namesake = kernel});
        }
        assert_int_equal(owners, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_the_first_launch_and_three_warm_ones),
        cmocka_unit_test(every_class_of_arguments_gets_its_turn),
        cmocka_unit_test(ever_new_arguments_cost_few_samples),
        cmocka_unit_test(skip_and_count_run_across_kernels),
        cmocka_unit_test(half_the_budget_is_kept_for_new_kernels),
        cmocka_unit_test(on_lifts_the_budget_and_the_rule_for_ranks),
        cmocka_unit_test(knows_communication_kernels),
        cmocka_unit_test(the_filter_sees_demangled_names),
        cmocka_unit_test(each_kernel_falls_to_one_rank),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
