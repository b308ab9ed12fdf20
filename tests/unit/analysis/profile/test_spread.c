#include "analysis/profile/spread.h"

#include "analysis/profile/series.h"
#include "tests/unit/unit.h"

static int compare_durations(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(the_median_is_that_of_a_sort_at_every_scale)
{
    uint64_t seed = 1;

    for (unsigned bits = 1; bits <= 61; bits++) {
        for (size_t count = 1; count <= 600; count += 1 + count / 2) {
            int64_t values[600], sorted[600];
            size_t cut = unit_random(&seed) % (count + 1);

            for (size_t i = 0; i < count; i++)
                sorted[i] = values[i] = (int64_t)(unit_random(&seed) >> (64 - bits));
            qsort(sorted, count, sizeof *sorted, compare_durations);

            struct spread spread =
                spread_of((struct durations[]){{values, cut}, {values + cut, count - cut}}, 2);
            int64_t middle_two = sorted[(count - 1) / 2] + sorted[count / 2];
            assert_int_equal(spread.launches, count);
            assert_true(spread.median_ns == (double)middle_two / 2);
            assert_true(spread.least_ns == (double)sorted[0]);
            assert_true(spread.most_ns == (double)sorted[count - 1]);
        }
    }
}

TEST(no_launches_have_no_times)
{
    struct spread spread = spread_of(&(struct durations){0}, 1);

    assert_true(spread.launches == 0 && spread.median_ns == 0 && spread.least_ns == 0);
}

static void add(struct series *series, enum timing timing, int64_t start_ns, int64_t duration_ns)
{
    struct launch_row launch = {.timing = timing, .start_ns = start_ns, .duration_ns = duration_ns};

    assert_true(series_add(series, &launch));
}

TEST(the_warm_up_is_the_earliest_launch_whenever_it_was_stored)
{
    const struct process_row processes[] = {{{.rank = -1}, .run = 1}, {{.rank = -1}, .run = 0}};
    struct series series[] = {{.process = &processes[0]}, {.process = &processes[1]}};
    struct launches launches = {0};
    struct figure duration = {0};
    struct arena arena = {0};

    add(&series[0], TIMING_TRACED, 20, 100);
    add(&series[0], TIMING_TRACED, 10, 900);
    add(&series[0], TIMING_TRACED, 30, 200);
    /* Here the first launch was sampled, so every traced one is warm. */
    add(&series[1], TIMING_TRACED, 20, 300);
    add(&series[1], TIMING_UNDER_COUNTERS, 10, 5000);
    assert_true(series_combine(series, COUNT_OF(series), &arena, &launches, &duration));

    assert_true(duration.value == 250);
    assert_int_equal(launches.run_count, 2);
    assert_true(launches.runs[0].warm.median_ns == 300 && launches.runs[0].warm_up.launches == 0);
    assert_true(launches.runs[0].under_counters.median_ns == 5000);
    assert_true(launches.runs[1].warm.median_ns == 150 &&
                launches.runs[1].warm_up.median_ns == 900);
    series_free(&series[0]);
    series_free(&series[1]);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_is_that_of_a_sort_at_every_scale),
        cmocka_unit_test(no_launches_have_no_times),
        cmocka_unit_test(the_warm_up_is_the_earliest_launch_whenever_it_was_stored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
