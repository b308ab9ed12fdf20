/* How often a verdict on time is wrong, on seeded runs whose clocks drift. It prints the rates. */
#include <math.h>

#include "analysis/profile/compare/shift.h"
#include "base/macros.h"
#include "tests/unit/unit.h"

#define TRIALS 2000
#define LAUNCHES 15
#define LAUNCH_NOISE 0.03
#define STALL_CHANCE 0.05
#define LEAST_EFFECT 0.02

static double uniform(uint64_t *seed)
{
    return ((double)(unit_random(seed) >> 11) + 0.5) / (double)(1ULL << 53);
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));

    return radius * cos(2 * M_PI * uniform(seed));
}

/* All of a run's launches share its drift. Each has its own noise, and a few stall. */
static double run_median(double true_ns, double drift, uint64_t *seed)
{
    double run_ns = true_ns * exp(drift * normal(seed));
    double launches[LAUNCHES];

    for (size_t i = 0; i < LAUNCHES; i++) {
        launches[i] = run_ns * exp(LAUNCH_NOISE * normal(seed));
        launches[i] *= uniform(seed) < STALL_CHANCE ? 5 : 1;
    }
    return median_of(launches, LAUNCHES);
}

/* The share of trials that are flagged, and where there is a change, in its direction. */
static double flagged_share(size_t runs, double drift, double change)
{
    uint64_t seed = runs;
    size_t flagged = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        double before[SHIFT_MOST_RUNS], after[SHIFT_MOST_RUNS];
        struct shift shift;

        for (size_t i = 0; i < runs; i++) {
            before[i] = run_median(1e6, drift, &seed);
            after[i] = run_median(1e6 * (1 + change), drift, &seed);
        }
        assert_true(shift_estimate(before, runs, after, runs, &shift));
        flagged += shift_is_clear(shift, LEAST_EFFECT) && shift.estimate * change >= 0;
    }
    return (double)flagged / TRIALS;
}

TEST(false_alarms_are_rare_and_a_tenth_is_caught)
{
    static const struct {
        size_t runs;
        double drift;
    } cases[] = {{3, 0.015}, {4, 0.02}, {5, 0.02}, {5, 0.03}, {10, 0.05}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double same = flagged_share(cases[i].runs, cases[i].drift, 0);
        double slower = flagged_share(cases[i].runs, cases[i].drift, 0.1);
        double faster = flagged_share(cases[i].runs, cases[i].drift, -0.1);

        print_message("%2zu runs, %.1f%% drift: flags %.1f%% unchanged, %.1f%% at +10%%, %.1f%% at "
                      "-10%%\n",
                      cases[i].runs, 100 * cases[i].drift, 100 * same, 100 * slower, 100 * faster);
        assert_true(same <= 0.05);
        assert_true(slower >= 0.9 && faster >= 0.9);
    }
}

TEST(one_wild_run_moves_nothing)
{
    const double before[] = {100, 100, 100, 100, 100};
    const double after[] = {100, 100, 100, 100, 900};
    struct shift shift;

    assert_true(shift_estimate(before, 5, after, 5, &shift));
    assert_true(shift.estimate == 0 && shift.low == 0);
    assert_false(shift_is_clear(shift, LEAST_EFFECT));
}

TEST(two_runs_give_no_interval)
{
    const double before[] = {100, 100, 100, 100, 100};
    const double after[] = {200, 200};
    struct shift shift;

    assert_true(shift_estimate(before, 5, after, 2, &shift));
    assert_true(shift.estimate == 1 && isnan(shift.low) && isnan(shift.high));
    assert_false(shift_is_clear(shift, LEAST_EFFECT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(false_alarms_are_rare_and_a_tenth_is_caught),
        cmocka_unit_test(one_wild_run_moves_nothing),
        cmocka_unit_test(two_runs_give_no_interval),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
