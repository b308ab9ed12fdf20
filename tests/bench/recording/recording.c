/* The recorder beside bare SQLite, merging as ranks grow, and the preload's cost to a process. */
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/installation.h"
#include "injection/recorder/recorder.h"
#include "schemas/store/database.h"
#include "schemas/store/merge.h"
#include "schemas/store/profile_write.h"

#define LAUNCHES 5000000
#define CHUNK 1000
#define LAUNCHES_PER_RANK 20000
#define MOST_RANKS 256
#define SPAWNS 1000

static struct arena arena;
static struct error err;

static void require(bool ok)
{
    if (!ok) {
        fprintf(stderr, "bench_recording: %s\n", err.message);
        exit(1);
    }
}

static double seconds_since(int64_t start_ns)
{
    return (double)(clock_monotonic_ns() - start_ns) / SECOND_NS;
}

static struct launch_record nth_launch(int64_t origin_ns, int64_t n)
{
    return (struct launch_record){1 + n % 20, .stream = 7, .start_ns = origin_ns + 1 + n * 50000,
                                  .duration_ns = 40000 + n % 999};
}

static double bare_inserts_per_second(void)
{
    sqlite3 *db = database_open("bare.db", true, &err);

    require(db && database_create_schema(db, &err) &&
            sql_execute(db, "PRAGMA synchronous = OFF; BEGIN", &err));
    sqlite3_stmt *insert =
        sql_prepare(db, "INSERT INTO launch VALUES (NULL, ?, ?, ?, 0, ?, 0, NULL)", &err);
    int64_t start_ns = clock_monotonic_ns();

    for (int64_t n = 0; n < LAUNCHES; n++) {
        struct launch_record launch = nth_launch(0, n);

        sqlite3_bind_int64(insert, 1, launch.shape_id);
        sqlite3_bind_int64(insert, 2, launch.start_ns);
        sqlite3_bind_int64(insert, 3, launch.duration_ns);
        sqlite3_bind_int64(insert, 4, launch.stream);
        require(sqlite3_step(insert) == SQLITE_DONE || sql_failed(db, &err));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    require(sql_execute(db, "COMMIT", &err));
    sqlite3_close(db);
    return LAUNCHES / seconds_since(start_ns);
}

static _Noreturn void record_launches(void)
{
    int64_t origin_ns = clock_wall_ns();
    struct launch_record chunk[CHUNK];

    setenv(ENV_OUTPUT, "recorded.db", 1);
    recorder_start(&(struct recorder_source){0});
    for (int64_t n = 0; n < LAUNCHES; n += CHUNK) {
        for (int i = 0; i < CHUNK; i++)
            chunk[i] = nth_launch(origin_ns, n + i);
        recorder_add_launches(chunk, CHUNK);
    }
    exit(0);
}

static void bench_writer(void)
{
    double bare = bare_inserts_per_second();
    int64_t start_ns = clock_monotonic_ns(), stored;
    struct stat file;

    if (fork() == 0)
        record_launches();
    wait(NULL);
    double rate = LAUNCHES / seconds_since(start_ns);
    sqlite3 *db = database_open_immutable("recorded.db", &err);

    require(db && sql_integer(db, "SELECT count(*) FROM launch", &stored, &err));
    sqlite3_close(db);
    stat("recorded.db", &file);
    printf(
        "writer: %.2f M launches/s, %.2fx bare inserts (%.2f M/s); %ld dropped; %.1f bytes each\n",
        rate / 1e6, rate / bare, bare / 1e6, LAUNCHES - stored, (double)file.st_size / LAUNCHES);
}

static const char *write_rank(int rank)
{
    const char *path = arena_printf(&arena, "rank-%d.db", rank);
    struct profile_writer *writer = profile_begin(path, true, 0, &err);
    static struct launch_record launches[LAUNCHES_PER_RANK];

    require(writer);
    profile_put_run(writer, &(struct run_record){"job"});
    profile_put_process(writer, &(struct process_record){path, .rank = rank});
    profile_put_device(writer, 1, &(struct device_record){0});
    for (uint32_t id = 1; id <= 20; id++) {
        profile_put_kernel(writer, id, &(struct kernel_record){"kernel", .code_hash = id});
        profile_put_shape(writer, id, &(struct shape_record){id, 1});
    }
    for (int n = 0; n < LAUNCHES_PER_RANK; n++)
        launches[n] = nth_launch(0, n);
    profile_put_launches(writer, launches, LAUNCHES_PER_RANK);
    require(profile_commit(writer, &err));
    return path;
}

static void bench_merge(void)
{
    merge_inputs inputs = {0};

    for (int ranks = 16; ranks <= MOST_RANKS; ranks *= 4) {
        while ((int)inputs.count < ranks)
            array_push(&inputs, (struct merge_input){write_rank((int)inputs.count)});
        int64_t start_ns = clock_monotonic_ns();

        require(merge_to_file(&inputs, "merged.db", MERGE_REPLACE_ANY, &err));
        double seconds = seconds_since(start_ns);

        printf("merge: %3d ranks in %.2f s, %.0f ns a launch\n", ranks, seconds,
               seconds * 1e9 / ranks / LAUNCHES_PER_RANK);
    }
    array_free(&inputs);
}

static double spawn_seconds(char *const environment[])
{
    int64_t start_ns = clock_monotonic_ns();
    pid_t pid;

    posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environment);
    wait(NULL);
    return seconds_since(start_ns);
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void bench_preload(void)
{
    char *preloaded[] = {
        arena_printf(&arena, "LD_PRELOAD=%s", installation_path(&arena, INSTALLED_PRELOAD)),
        ENV_PARTS "=unused", NULL};
    static double added[SPAWNS];

    for (int i = 0; i < SPAWNS; i++)
        added[i] = spawn_seconds(preloaded) - spawn_seconds(preloaded + 1);
    qsort(added, SPAWNS, sizeof *added, ascending);
    printf("preload: %.3f ms added to /bin/true (median of %d pairs)\n", added[SPAWNS / 2] * 1e3,
           SPAWNS);
}

int main(void)
{
    char *scratch = arena_printf(&arena, "%s/warpstat-bench-XXXXXX", file_temporary_directory());

    require((mkdtemp(scratch) && chdir(scratch) == 0) ||
            error_set(&err, "cannot create %s", scratch));
    bench_writer();
    bench_merge();
    bench_preload();
    return !file_remove_tree(scratch);
}
