#include "analysis/system/probe.h"
#include "base/clock.h"
#include "profiler/commands/commands.h"
#include "profiler/views/doctor/print.h"

enum { FORMAT_TABLE, FORMAT_JSON };
enum { DEFAULT_PROBE_MS = 60000, LONGEST_PROBE_MS = 86400000 };

struct doctor_options {
    int format;
    const char *root, *save, *cupti;
    uint64_t device, deadline_ms;
    bool self_test, launch_kernels;
};

static bool prepare_snapshot(const char *directory, struct error *err)
{
    struct arena arena = {0};
    string_list entries = {0};
    bool ok = file_make_directories(directory, err) && file_list(directory, &arena, &entries, err);

    if (ok && entries.count)
        ok = error_set(err, "%s is not empty, so a snapshot there would mix two hosts", directory);
    array_free(&entries);
    arena_free(&arena);
    return ok;
}

static bool examine(struct checkup *checkup, const struct doctor_options *options,
                    struct error *err)
{
    struct facts *facts = &checkup->facts;

    if (options->root && !file_is_directory(options->root))
        return error_set(err, "--root: %s is not a directory", options->root);
    if ((options->save && !prepare_snapshot(options->save, err)) ||
        !facts_survey(facts, options->root, options->cupti, options->save, err))
        return false;
    if (!options->root && assess_worth_probing(facts))
        probe_run(facts, facts_get(facts, "cupti.path"), (int)options->device,
                  (int64_t)MIN(options->deadline_ms, LONGEST_PROBE_MS) * MILLISECOND_NS);
    assess_host(facts, &checkup->arena, &checkup->assessment);
    checkup->rdma = assess_rdma(facts, &checkup->arena);
    return true;
}

/* The probe cannot be repeated from a snapshot, so the report goes beside the files. */
static bool save_report(struct checkup *checkup, const char *directory, struct error *err)
{
    const char *path = arena_printf(&checkup->arena, "%s/doctor.json", directory);
    struct output out;

    if (!path || !output_open(&out, path, err))
        return false;
    checkup_print_json(&out, checkup);
    if (!output_close(&out, err))
        return false;
    cli_say("saved a snapshot in %s; it shows your user name and search paths", directory);
    return true;
}

static bool print_report(const struct checkup *checkup, int format, struct error *err)
{
    struct output out;

    output_open(&out, NULL, err);
    (format == FORMAT_JSON ? checkup_print_json : checkup_print_table)(&out, checkup);
    return output_close(&out, err);
}

static int status_of(const struct checkup *checkup)
{
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++)
        if (checkup->assessment.capabilities[capability].verdict == HOST_BLOCKED)
            return STATUS_FAILED;
    return checkup->self_test && !checkup->self_test->passed ? STATUS_FAILED : STATUS_OK;
}

static int launch_kernels(void)
{
    struct error err;

    if (self_test_launch(&err))
        return STATUS_OK;
    cli_say("%s", err.message);
    return STATUS_FAILED;
}

static int doctor_main(int argc, char **argv)
{
    struct doctor_options options = {.deadline_ms = DEFAULT_PROBE_MS};
    struct operands operands = cli_parse(&doctor_command, argc, argv, &options);
    struct checkup checkup = {0};
    struct self_test self_test;
    struct error err = {"out of memory"};

    if (operands.count)
        return cli_usage_error(&doctor_command, "doctor examines the host and takes no file; "
                                                "`warpstat explain` reads a profile");
    if (options.root && options.self_test)
        return cli_usage_error(&doctor_command, "--self-test runs on this host, not under --root");
    if (options.launch_kernels)
        return launch_kernels();
    bool ok = examine(&checkup, &options, &err);

    if (ok && options.self_test) {
        enum host_verdict launches = checkup.assessment.capabilities[CAPABILITY_LAUNCHES].verdict;

        self_test_run(&self_test, launches != HOST_WORKS, options.cupti);
        checkup.self_test = &self_test;
    }
    ok = ok && print_report(&checkup, options.format, &err) &&
         (!options.save || save_report(&checkup, options.save, &err));
    int status = ok ? status_of(&checkup) : cli_fail(&err);

    facts_free(&checkup.facts);
    arena_free(&checkup.arena);
    return status;
}

#define FIELD(name) offsetof(struct doctor_options, name)

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what can be profiled on this host, and who can fix the rest",
    .operands = "",
    .description =
        "Gives a verdict on launches, spills, bank conflicts and DRAM traffic. For what stands in "
        "the way it gives the evidence, the commands that fix it and who can run them. It changes "
        "nothing on the host. Where there is a GPU, it confirms what the files predict in a child "
        "process. The exit status is 1 if something is blocked or the self-test fails.",
    .example = "warpstat doctor\nsrun --gpus=1 warpstat doctor --self-test",
    .options =
        (const struct cli_option[]){
            {"format", OPTION_CHOICE, FIELD(format), NULL, "The form of the report.",
             .choices = (const char *const[]){"table", "json", NULL}},
            {"self-test", OPTION_FLAG, FIELD(self_test), NULL,
             "Profile built-in kernels and check the figures; simulated if there is no GPU."},
            {"launch-kernels", OPTION_FLAG, FIELD(launch_kernels), NULL,
             "Only launch the self-test's kernels, as a program to try `warpstat run` on."},
            {"cupti", OPTION_PATH, FIELD(cupti), "PATH", "Try this CUPTI library or toolkit."},
            {"device", OPTION_COUNT, FIELD(device), "N", "Probe this GPU rather than the first.",
             .most = 1023},
            {"deadline", OPTION_DURATION, FIELD(deadline_ms), "TIME",
             "Count the probe as hung after this long (default 1m)."},
            {"save", OPTION_PATH, FIELD(save), "DIR",
             "Write what was read into DIR, for a bug report."},
            {"root", OPTION_PATH, FIELD(root), "DIR",
             "Read /proc, /sys, /dev and /etc under DIR, and run no probe."},
            {0},
        },
    .main = doctor_main,
};
