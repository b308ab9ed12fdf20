#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schemas/session/job.h"
#include "schemas/session/parts.h"
#include "schemas/store/profile_write.h"
#include "schemas/store/store.h"
#include "tests/unit/unit.h"

#define ORIGIN_NS 1000000

static void put_launches(struct profile_writer *writer, size_t count, int64_t duration_ns)
{
    struct launch_record launches[100];

    for (size_t i = 0; i < COUNT_OF(launches); i++)
        launches[i] =
            (struct launch_record){1, 1, 7, .start_ns = ORIGIN_NS + 5, .duration_ns = duration_ns};
    for (; count; count -= MIN(count, COUNT_OF(launches)))
        profile_put_launches(writer, launches, MIN(count, COUNT_OF(launches)));
}

static void put_sample(struct profile_writer *writer, uint32_t id, enum source source,
                       double conflicts)
{
    struct site_record site = {SITE_SHARED_LOAD, .requests = 1};
    struct sample_record sample = {1, source, id - 1, .sites = &site, .site_count = 1};

    sample.figures.of[METRIC_SHARED_LOAD_CONFLICTS] = figure_exact(conflicts, source);
    profile_put_sample(writer, id, &sample);
}

/* One process that launched one kernel 100 times. */
static const char *write_part(const char *name, uint64_t code_hash, int64_t duration_ns)
{
    const char *path = unit_path(name);
    struct profile_writer *writer = profile_begin(path, true, ORIGIN_NS, NULL);
    struct site_record spill = {SITE_SPILL_STORE, "k.cu", 3, .bytes = 8};
    struct kernel_record kernel = {"_Z1kv",   "k()",           "sm_90",
                                   code_hash, .sites = &spill, .site_count = 1};

    kernel.figures.of[METRIC_SPILL_STORE_BYTES] = figure_exact(8, SOURCE_COMPILED);
    kernel.figures.of[METRIC_REGISTERS] = figure_missing(CAUSE_INCOMPLETE);
    profile_put_run(writer, &(struct run_record){"the run"});
    profile_put_process(writer, &(struct process_record){name, name, .started_ns = ORIGIN_NS});
    profile_put_device(writer, 1, &(struct device_record){0, "GPU"});
    profile_put_kernel(writer, 1, &kernel);
    profile_put_shape(writer, 1, &(struct shape_record){1, 1, {2, 1, 1}, {32, 1, 1}});
    profile_put_range(writer, 1, code_hash == 1 ? "first" : "other");
    put_sample(writer, 1, SOURCE_MEASURED, 900);
    put_sample(writer, 2, SOURCE_MEASURED, (double)duration_ns);
    put_sample(writer, 3, SOURCE_SIMULATED, 5000);
    put_launches(writer, 100, duration_ns);
    assert_true(profile_commit(writer, NULL));
    return path;
}

static int64_t ask(struct store *store, const char *sql)
{
    struct error err;
    int64_t value;

    assert_non_null(store);
    if (!sql_integer(store_database(store), sql, &value, &err))
        fail_msg("%s", err.message);
    return value;
}

TEST(merging_stores_a_kernel_once_and_keeps_each_launch_with_its_process)
{
    const char *paths[] = {write_part("a", 1, 10), write_part("b?%#", 2, 20),
                           write_part("c", 1, 30), unit_path("a")};
    struct store *store = store_open(paths, COUNT_OF(paths), NULL);

    assert_int_equal(ask(store, "SELECT count(*) FROM run"), 1);
    assert_int_equal(ask(store, "SELECT count(*) FROM kernel"), 2);
    assert_int_equal(ask(store, "SELECT count(*) FROM launches"), 300);
    assert_int_equal(
        ask(store,
            "SELECT sum(duration_ns) FROM launches WHERE host = 'c' AND nvtx_range = 'first'"),
        3000);
    assert_int_equal(ask(store, "SELECT max(start_ns) FROM launches"), ORIGIN_NS + 5);
    assert_int_equal(ask(store, "SELECT count(kernel_id) * 100 + count(sample_id) FROM site"), 209);
    assert_int_equal(ask(store, "SELECT count(*) FROM pragma_foreign_key_check"), 0);
    /* In "a" and "c", two first launches had 900 measured conflicts, and the other 198 had 20. */
    assert_int_equal(
        ask(store, "SELECT count(*) FROM kernel_summary WHERE launches = 200 AND mean_ns = 20 "
                   "AND round(shared_load_conflicts, 6) = 28.8 AND conflicts_source = 'measured' "
                   "AND spill_store_bytes = 8 AND registers IS NULL"),
        1);
    store_close(store);
}

TEST(a_part_whose_writer_died_in_a_commit_reads_as_before_it)
{
    const char *path = write_part("killed" PART_LIVE, 1, 10);
    struct stat before, after;

    stat(path, &before);
    pid_t pid = fork();

    if (pid == 0) {
        /* Enough to overflow SQLite's cache, so that uncommitted pages reach the file. */
        put_launches(profile_begin(path, false, ORIGIN_NS, NULL), 200000, 10);
        raise(SIGKILL);
    }
    waitpid(pid, NULL, 0);
    struct store *store = store_open(&path, 1, NULL);

    assert_int_equal(ask(store, "SELECT count(*) FROM launch"), 100);
    stat(path, &after);
    assert_true(after.st_size > before.st_size);
    assert_true(file_exists(unit_path("killed" PART_LIVE "-journal")));
    store_close(store);
}

static void assert_refused(const char *path, const char *reason)
{
    struct error err;

    assert_null(store_open(&path, 1, &err));
    assert_contains(err.message, path);
    assert_contains(err.message, reason);
}

static const char *changed_part(const char *name, const char *sql)
{
    const char *path = write_part(name, 1, 10);
    sqlite3 *db = database_open(path, false, NULL);

    assert_true(sql_execute(db, sql, NULL));
    sqlite3_close(db);
    return path;
}

TEST(other_files_are_refused_by_name)
{
    const char *cut = write_part("cut", 1, 10);

    assert_int_equal(truncate(cut, 9000), 0);
    assert_refused(cut, "cut short");
    assert_refused(changed_part("newer", "PRAGMA user_version = 99"), "newer warpstat");
    assert_refused(changed_part("foreign", "PRAGMA application_id = 5"), "another program's");
    assert_refused(changed_part("gutted", "DROP TABLE launch"), "damaged");
    assert_refused(unit_path("absent"), "No such file");
    assert_true(file_write(unit_path("text"), "hello", 5, NULL));
    assert_refused(unit_path("text"), "not a SQLite database");
}

TEST(the_innermost_launcher_gives_the_rank)
{
    clearenv();
    assert_int_equal(job_from_environment().rank, -1);
    setenv("SLURM_PROCID", "0", 1);
    setenv("SLURM_NTASKS", "8", 1);
    setenv("ENVIRONMENT", "BATCH", 1);
    assert_int_equal(job_from_environment().rank, -1);
    setenv("SLURM_STEP_ID", "0", 1);
    assert_int_equal(job_from_environment().world_size, 8);
    uint64_t first_step = job_fingerprint();

    setenv("SLURM_STEP_ID", "1", 1);
    assert_true(job_fingerprint() != first_step);
    setenv("OMPI_COMM_WORLD_RANK", "3", 1);
    assert_int_equal(job_from_environment().rank, 3);
    setenv("RANK", "5", 1);
    assert_int_equal(job_from_environment().rank, 5);
    assert_int_equal(job_from_environment().world_size, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_stores_a_kernel_once_and_keeps_each_launch_with_its_process),
        cmocka_unit_test(a_part_whose_writer_died_in_a_commit_reads_as_before_it),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
