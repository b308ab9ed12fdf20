#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/binary/arch.h"
#include "analysis/system/cupti_search.h"
#include "base/clock.h"
#include "profiler/commands/commands.h"
#include "profiler/launcher/empty.h"
#include "profiler/launcher/own_part.h"
#include "profiler/launcher/program.h"
#include "profiler/launcher/publish.h"
#include "profiler/launcher/revision.h"
#include "profiler/launcher/stuck.h"
#include "profiler/views/report/terminal.h"
#include "schemas/session/environment.h"
#include "schemas/session/parts.h"
#include "schemas/session/ranks.h"
#include "schemas/store/replace.h"
#include "schemas/tables/gpu.h"

struct launcher {
    struct run_options options;
    struct program program;
    struct destination destination;
    struct environment environment;
    struct facts facts;
    struct run_record run;
    struct stuck_watch watch;
    struct census census; /* of the published profile */
    struct arena arena;
};

static bool begin_part(struct launcher *launcher, struct own_part *part, struct error *err)
{
    return own_part_begin(part, launcher->destination.session, &launcher->run, &launcher->arena,
                          err);
}

/* Before the program starts, so that a killed run still knows its command and its host. */
static bool record_start(struct launcher *launcher, int repetition, struct error *err)
{
    const struct run_options *options = &launcher->options;
    struct run_record *run = &launcher->run;
    struct own_part part;

    run->key = arena_printf(&launcher->arena, "%s/%d", launcher->destination.key, repetition);
    run->repetition = repetition;
    run->started_ns = clock_wall_ns();
    run->exit_code = -1;
    if (!run->key || !environment_name_run(&launcher->environment, run->key, run->started_ns))
        return error_no_memory(err);
    bool ok = begin_part(launcher, &part, err);

    if (ok) {
        array_each (fact, &launcher->facts.list)
            profile_put_fact(part.writer, fact->key, fact->value);
        if (options->delay_ms || options->duration_ms || options->wait_for_start)
            profile_put_note(part.writer, &(struct note_record){CAUSE_OUTSIDE_WINDOW});
    }
    return (ok && own_part_finish(&part, err)) ||
           error_wrap(err, "cannot write %s", launcher->destination.name);
}

/* A failure here is left for the merge, which comes next, to meet and report. */
static void record_end(struct launcher *launcher, struct outcome outcome, bool parts_vanished)
{
    struct own_part part;

    launcher->run.exit_code = outcome.exit_code;
    launcher->run.signal = outcome.signal;
    if (!begin_part(launcher, &part, NULL))
        return;
    if (parts_vanished)
        profile_put_note(
            part.writer,
            &(struct note_record){CAUSE_RECORDING_STOPPED,
                                  .detail = "Its parts were deleted while the program ran."});
    stuck_record(launcher->destination.session, part.writer);
    own_part_finish(&part, NULL);
}

static bool publish(struct launcher *launcher, struct publication *publication, bool final,
                    struct error *err)
{
    struct census *census = &launcher->census;
    struct own_part part;

    if (!publish_parts(&launcher->destination, publication, err) ||
        !census_take(launcher->destination.file, census, err))
        return false;
    if (census->launches || publication->running || !final)
        return true;
    if (!begin_part(launcher, &part, err))
        return false;
    empty_explain(part.writer, census, &launcher->facts, launcher->program.path);
    return own_part_finish(&part, err) && publish_parts(&launcher->destination, publication, err);
}

static void summarize(const struct launcher *launcher, const struct publication *publication,
                      enum merge_role role, int ranks_ended)
{
    const char *name = launcher->destination.name;
    struct error err;

    if (role == MERGES_PART && launcher->destination.job.attempts_look_alike)
        cli_say(
            "only %d of the job's ranks ran; `warpstat report %s` shows that. A rank that starts "
            "later begins a new attempt, and `warpstat merge -o FILE %s.d/*` joins attempts",
            ranks_ended, name, name);
    else if (role == MERGES_PART)
        cli_say("%d rank%s ended so far; `warpstat report %s` shows them and any that follow",
                ranks_ended, ranks_ended == 1 ? " has" : "s have", name);
    else if (!report_print_summary(name, &err))
        cli_fail(&err);
    if (publication->running)
        cli_say("%zu process%s still running and recording; `warpstat report %s` includes %s",
                publication->running, publication->running == 1 ? " is" : "es are", name,
                publication->running == 1 ? "it" : "them");
}

static void point_to_earlier_profile(struct launcher *launcher)
{
    const char *old =
        arena_printf(&launcher->arena, "%s" REPLACED_SUFFIX, launcher->destination.file);

    if (!launcher->census.launches && old && file_exists(old))
        cli_say("this run recorded no launch, so an earlier profile is kept as %s", old);
}

static void conclude(struct launcher *launcher)
{
    const struct destination *destination = &launcher->destination;
    struct publication publication = {0};
    struct error err;
    int ranks_ended = 0;
    enum merge_role role = publish_take_turn(destination, &ranks_ended);

    if (role == MERGES_NOTHING)
        return;
    bool published = publish(launcher, &publication, role == MERGES_ALL, &err);

    if (published && role == MERGES_ALL)
        publish_tidy(destination, &publication);
    publish_end_turn(destination);
    if (!published && file_exists(destination->session))
        cli_say("%s. What was recorded is kept, and `warpstat report %s` reads it.", err.message,
                destination->name);
    else if (!published)
        cli_fail(&err);
    else if (!launcher->options.quiet)
        summarize(launcher, &publication, role, ranks_ended);
    if (published && !launcher->options.quiet)
        point_to_earlier_profile(launcher);
    publication_free(&publication);
}

static void describe_run(struct launcher *launcher)
{
    struct text command = {0};
    char directory[PATH_MAX];

    for (const char *const *word = launcher->program.argv; *word; word++) {
        text_add(&command, word == launcher->program.argv ? "" : " ");
        text_add_shell_word(&command, *word);
    }
    launcher->run = (struct run_record){
        .command = arena_strdup(&launcher->arena, text_string(&command)),
        .directory = arena_strdup(&launcher->arena, getcwd(directory, sizeof directory)),
        .label = launcher->options.label,
        .dirty = -1,
    };
    text_free(&command);
    /* A thousand ranks need not all ask git the same question. */
    if (launcher->destination.job.rank <= 0)
        revision_describe(&launcher->run, &launcher->arena);
    facts_collect(&launcher->facts, NULL);
    facts_add_command(&launcher->facts, launcher->program.argv, launcher->program.path);
    if (launcher->options.simulate)
        facts_set(&launcher->facts, "run.simulated", "1");
    else
        cupti_search(&launcher->facts, NULL, &(struct cupti_query){launcher->options.cupti});
}

static void every_second(void *context)
{
    struct launcher *launcher = context;

    stuck_check(&launcher->watch);
    if (launcher->destination.shared)
        ranks_keep_alive(launcher->destination.session, &launcher->destination.job);
}

static struct outcome run_repeatedly(struct launcher *launcher)
{
    const struct destination *destination = &launcher->destination;
    struct outcome outcome = {0};
    struct error err;

    launcher->watch.session = destination->session;
    for (int repetition = 0; repetition < (int)launcher->options.repeat; repetition++) {
        if (!record_start(launcher, repetition, &err)) {
            cli_fail(&err);
            outcome.exit_code = STATUS_RUN_FAILED;
            break;
        }
        outcome = program_run(&launcher->program, &launcher->environment, every_second, launcher);
        outcome.started |= repetition > 0;
        record_end(launcher, outcome, !file_exists(destination->session));
        if (outcome.exit_code != 0 || outcome.interrupted)
            break;
    }
    map_free(&launcher->watch.seconds_seen);
    return outcome;
}

static struct outcome launch(struct launcher *launcher)
{
    struct destination *destination = &launcher->destination;
    struct outcome outcome = {STATUS_RUN_FAILED};
    struct error err;
    enum status found = program_find(&launcher->program, &launcher->arena, &err);

    if (found != STATUS_OK ||
        !destination_name(launcher->options.output, &launcher->arena, destination, &err) ||
        (destination->name && !replace_is_allowed(destination->name, &err)) ||
        !destination_claim(destination, &launcher->arena, &err)) {
        cli_fail(&err);
        return found != STATUS_OK ? (struct outcome){found} : outcome;
    }
    if (environment_prepare(&launcher->environment, &launcher->options, destination->session,
                            &err)) {
        describe_run(launcher);
        program_hold_signals(&launcher->program);
        outcome = run_repeatedly(launcher);
    } else {
        cli_fail(&err);
    }
    if (outcome.started || destination->shared) {
        conclude(launcher);
    } else {
        file_remove_tree(destination->session);
        parts_remove_if_empty(destination->session);
    }
    return outcome;
}

static const char *misuse(const struct run_options *options, struct operands words)
{
    if (!words.count)
        return "there is no program to run";
    if (options->gpu && !options->simulate)
        return "--gpu names the GPU to simulate, so it needs --simulate";
    if (options->arch && !options->simulate)
        return "--arch describes the simulated device, so it needs --simulate";
    if (options->sample_launches && !options->simulate)
        return "--sample-launches leaves launches out, so it needs --simulate; on a GPU, "
               "--launch-count limits how many are sampled";
    if (options->cupti && options->simulate)
        return "--simulate uses no CUPTI, so --cupti would have no effect";
    return NULL;
}

static bool check_arch(const struct run_options *options, struct error *err)
{
    const char *name = options->arch ?: environment_value(ENV_ARCH);
    struct arch arch;

    return !name || !options->simulate || (arch_parse(name, &arch) && arch_limits(arch.number)) ||
           error_set(err, "%s is not an architecture that can be simulated, as sm_90 is", name);
}

/* These are not refused, so that one command line can serve with and without --simulate. */
static void warn_of_idle_options(const struct run_options *options)
{
    static const char runs_all[] = "under --simulate, which counts every launch that it runs; "
                                   "--sample-launches makes those fewer";
    static const char no_counters[] = "under --simulate, which reads no counters";
    static const char no_clock[] = "under --simulate, which has no time limit";
    bool simulate = options->simulate, counts_nothing = options->counters == COUNTERS_OFF;
    const char *never_samples =
        counts_nothing ? "with --counters off, which samples nothing" : NULL;
    const struct {
        const char *name;
        bool given;
        const char *idle; /* NULL where the option has its effect */
    } checks[] = {
        {"kernel", options->kernel.typed != NULL, simulate ? runs_all : never_samples},
        {"launch-skip", options->launch_skip > 0, simulate ? runs_all : never_samples},
        {"launch-count", options->launch_count > 0, simulate ? runs_all : never_samples},
        {"budget", options->budget_ms > 0, simulate ? no_clock : never_samples},
        {"deadline", options->deadline_ms > 0, simulate ? NULL : never_samples},
        {"counters", options->counters >= 0, simulate ? no_counters : NULL},
        {"sample-blocks", options->sample_blocks > 0, simulate ? NULL : never_samples},
        {"threads", options->threads > 0, simulate ? NULL : "without --simulate"},
    };

    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].given && checks[i].idle)
            cli_say("--%s has no effect %s", checks[i].name, checks[i].idle);
}

static bool check_gpu(const struct run_options *options, struct error *err)
{
    const char *name = options->gpu ?: environment_value(ENV_GPU);
    struct arch asked;

    if (!name || !options->simulate)
        return true;

    const struct gpu *gpu = gpu_find(name, err);

    if (gpu && options->arch && arch_parse(options->arch, &asked) && asked.number != gpu->arch)
        return error_set(err, "the %s is an sm_%u, and --arch asks for %s", gpu->name, gpu->arch,
                         options->arch);
    return gpu != NULL;
}

static int run_main(int argc, char **argv)
{
    /* The other variables need no help from us to reach the program. */
    struct launcher launcher = {.options = {.output = environment_value(ENV_OUTPUT),
                                            .quiet = settings_from_environment().quiet,
                                            .repeat = 1,
                                            .counters = -1}};
    struct operands words = cli_parse(&run_command, argc, argv, &launcher.options);
    const char *problem = misuse(&launcher.options, words);
    struct error err;

    if (problem)
        return cli_usage_error(&run_command, "%s", problem);
    if (!check_arch(&launcher.options, &err))
        return cli_usage_error(&run_command, "--arch: %s", err.message);
    if (!check_gpu(&launcher.options, &err))
        return cli_usage_error(&run_command, "--gpu: %s", err.message);
    if (launcher.options.cupti && !file_exists(launcher.options.cupti))
        return cli_usage_error(&run_command, "--cupti: cannot read %s: %s", launcher.options.cupti,
                               strerror(errno));
    warn_of_idle_options(&launcher.options);
    launcher.program.argv = words.items;
    struct outcome outcome = launch(&launcher);

    environment_free(&launcher.environment);
    facts_free(&launcher.facts);
    arena_free(&launcher.arena);
    return program_end_alike(outcome);
}

const struct command run_command = {
    .name = "run",
    .summary = "Run a program and profile its kernels",
    .operands = "[--] PROGRAM [ARGS...]",
    .description =
        "Runs the program, with every process that it starts, and records their kernels into a "
        "SQLite file. Bank conflicts and DRAM traffic come from hardware counters where they are "
        "allowed, and otherwise from running a few blocks of each kernel on the CPU.\n\n"
        "The summary goes to standard error, and the exit status is the program's.",
    .example = "warpstat run -- ./program --size 4096\n"
               "warpstat run --simulate -- ./program\n"
               "srun warpstat run -o job-%j.db -- python train.py",
    .options = run_option_table,
    .wraps_program = true,
    .main = run_main,
};
