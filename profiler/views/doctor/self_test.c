/* Profiles the built-in kernels, and holds the figures against their known answers. */
#include "profiler/views/doctor/self_test.h"

#include <errno.h>

#include "analysis/profile/load.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/installation.h"
#include "schemas/session/environment.h"

#define RUN_LIMIT_NS (600 * SECOND_NS)

enum { WARPS_PER_BLOCK = SELF_TEST_BLOCK_THREADS / 32, LAUNCHES = 4 };

/* How far a figure that is not exact may lie from the answer. */
enum slack {
    SLACK_NONE,
    SLACK_ARBITRATION, /* the counters add lost arbitration: allow one more for each request */
    SLACK_CACHE,       /* what the L2 cache held before, or what others' traffic adds */
};

static const struct expectation {
    const char *what, *kernel;
    unsigned blocks; /* 0 for any */
    enum metric metric;
    double per_warp;
    enum slack slack;
} expectations[] = {
    {"32-way load: wavefronts", "strided", SELF_TEST_CONFLICTING_BLOCKS,
     METRIC_SHARED_LOAD_WAVEFRONTS, 32, SLACK_ARBITRATION},
    {"32-way load: conflicts", "strided", SELF_TEST_CONFLICTING_BLOCKS,
     METRIC_SHARED_LOAD_CONFLICTS, 31, SLACK_ARBITRATION},
    {"32-way store: conflicts", "strided", SELF_TEST_CONFLICTING_BLOCKS,
     METRIC_SHARED_STORE_CONFLICTS, 31, SLACK_ARBITRATION},
    {"padded load: wavefronts", "strided", SELF_TEST_PADDED_BLOCKS, METRIC_SHARED_LOAD_WAVEFRONTS,
     1, SLACK_ARBITRATION},
    {"padded load: conflicts", "strided", SELF_TEST_PADDED_BLOCKS, METRIC_SHARED_LOAD_CONFLICTS, 0,
     SLACK_ARBITRATION},
    {"local array: stores", "local_array", 0, METRIC_LOCAL_STORE_REQUESTS, 1},
    {"local array: loads", "local_array", 0, METRIC_LOCAL_LOAD_REQUESTS, 1},
    {"stream: DRAM bytes read", "stream", 0, METRIC_DRAM_READ_BYTES,
     32 * SELF_TEST_STREAM_BYTES_PER_THREAD, SLACK_CACHE},
};

_Static_assert(COUNT_OF(expectations) + 2 <= SELF_TEST_MOST_CHECKS, "room for every check");

static const struct variant *find_variant(const struct summary *summary,
                                          const struct expectation *expectation)
{
    array_each (variant, &summary->variants)
        if (variant->launches && string_equal(variant->kernel->mangled_name, expectation->kernel) &&
            (!expectation->blocks || variant->launches->grid[0] == expectation->blocks))
            return variant;
    return NULL;
}

static struct self_check check_figure(const struct summary *summary,
                                      const struct expectation *expectation)
{
    const struct variant *variant = find_variant(summary, expectation);
    struct self_check check = {expectation->what};

    if (!variant) {
        check.missing = "no launch";
        return check;
    }
    struct figure figure = variant_figure(variant, expectation->metric);
    double warps = (double)variant->launches->grid[0] * WARPS_PER_BLOCK;
    double l2_bytes = (double)variant->launches->device->l2_bytes;

    check.least = check.most = warps * expectation->per_warp;
    if (!figure.source) {
        check.missing = figure.cause ? cause_table[figure.cause].id : "no figure";
        return check;
    }
    if (figure.source == SOURCE_MEASURED && expectation->slack == SLACK_ARBITRATION)
        check.most += warps;
    if (!variant->launches->simulated_device && expectation->slack == SLACK_CACHE) {
        check.least -= l2_bytes;
        check.most += l2_bytes;
    }
    check.value = figure.value;
    check.source = source_name(figure.source);
    return check;
}

static struct self_check check_count(const char *what, uint64_t count, uint64_t expected)
{
    return (struct self_check){what, (double)expected, (double)expected, (double)count};
}

static void check_summary(struct self_test *test, const struct summary *summary)
{
    uint64_t timed = 0;

    array_each (variant, &summary->variants)
        timed += variant->launches && variant_total_ns(variant) > 0;
    test->checks[test->check_count++] = check_count("launches", summary->launches, LAUNCHES);
    /* The simulator must never report a time. */
    test->checks[test->check_count++] =
        check_count("launches with a time", timed, test->simulated ? 0 : LAUNCHES);
    for (size_t i = 0; i < COUNT_OF(expectations); i++)
        test->checks[test->check_count++] = check_figure(summary, &expectations[i]);

    test->passed = true;
    for (struct self_check *check = test->checks; check < test->checks + test->check_count;
         check++) {
        check->passed =
            !check->missing && check->value >= check->least && check->value <= check->most;
        test->passed &= check->passed;
    }
}

static bool record(const char *self, const char *profile, bool simulated, const char *cupti,
                   struct error *err)
{
    /* What the user has set for other runs would change which launches are recorded. */
    static const char *const changes[] = {ENV_KERNEL,   ENV_LAUNCH_SKIP,   ENV_LAUNCH_COUNT,
                                          ENV_DELAY_MS, ENV_DURATION_MS,   ENV_WAIT_FOR_START,
                                          ENV_COUNTERS, ENV_SAMPLE_BLOCKS, NULL};
    const char *argv[20] = {self,       "run", "--quiet",    "-o", profile,
                            "--budget", "10m", "--deadline", "5m"};
    const char **word = argv;
    struct child_result result;

    while (*word)
        word++;
    *word++ = simulated ? "--simulate" : "--counters=on";
    if (cupti && !simulated) {
        *word++ = "--cupti";
        *word++ = cupti;
    }
    memcpy(word, (const char *[]){"--", self, "doctor", "--launch-kernels"}, 4 * sizeof *word);
    if (!child_run(argv, changes, RUN_LIMIT_NS, &result, err))
        return false;
    text_free(&result.output);
    if (result.exit_code == 0)
        return true;
    return error_set(
        err, "The kernels %s. `warpstat run %s-- warpstat doctor --launch-kernels` shows why.",
        result.timed_out ? "hung" : "failed", simulated ? "--simulate " : "");
}

void self_test_run(struct self_test *test, bool simulated, const char *cupti)
{
    struct arena arena = {0};
    struct summary summary = {0};
    const char *self = installation_path(&arena, INSTALLED_COMMAND);
    char *directory = arena_printf(&arena, "%s/warpstat-XXXXXX", file_temporary_directory());

    *test = (struct self_test){.simulated = simulated};
    if (self && directory && mkdtemp(directory)) {
        const char *profile = arena_printf(&arena, "%s/self-test.db", directory);

        if (profile && record(self, profile, simulated, cupti, &test->error) &&
            summary_load(&summary, &profile, 1, NULL, &test->error))
            check_summary(test, &summary);
        summary_free(&summary);
        file_remove_tree(directory);
    } else {
        error_format(&test->error, "Cannot make a directory in %s: %s.", file_temporary_directory(),
                     strerror(errno));
    }
    arena_free(&arena);
}
