#include "base/thread.h"
#include "profiler/commands/commands.h"
#include "profiler/commands/target.h"
#include "profiler/views/diff/sheet.h"

#define DEFAULT_TOP 20
#define TOP_UNSET UINT64_MAX
#define DEFAULT_LEAST_EFFECT 0.02
#define REVISION_LIMIT 64
#define THREAD_LIMIT 8

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_HTML };

static const char *const format_names[] = {"table", "json", "csv", "markdown", "html", NULL};

struct diff_options {
    string_list renames, rules;
    struct pattern kernel;
    const char *arch;
    double least_effect;
    uint64_t top;
    bool all;
    int format;
    const char *output;
};

static void (*const writers[])(struct output *, const struct sheet *) = {
    [FORMAT_TABLE] = sheet_write_table, [FORMAT_JSON] = sheet_write_json,
    [FORMAT_CSV] = sheet_write_csv,     [FORMAT_MARKDOWN] = sheet_write_markdown,
    [FORMAT_HTML] = sheet_write_html,
};

static const enum status status_of_outcome[] = {
    [OUTCOME_PASSED] = STATUS_OK,
    [OUTCOME_UNJUDGED] = STATUS_UNJUDGED,
    [OUTCOME_BREACHED] = STATUS_FAILED,
};

/* Beside slips, the words of the report's table: "spills" is meant for spill_store_bytes. */
static const char *closest_key(const char *typed, const char *const *keys)
{
    static const struct {
        const char *heading;
        enum metric metric;
    } headings[] = {
        {"time", METRIC_DURATION_NS},
        {"median", METRIC_DURATION_NS},
        {"regs", METRIC_REGISTERS},
        {"spills", METRIC_SPILL_STORE_BYTES},
        {"conflicts", METRIC_SHARED_CONFLICTS},
        {"bank_conflicts", METRIC_SHARED_CONFLICTS},
    };

    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (string_equal(typed, headings[i].heading))
            return keys[headings[i].metric];
    return cli_closest(typed, keys);
}

static int reject_rule(const struct rule *rule, const struct error *err)
{
    const char *keys[METRIC_COUNT + 1] = {0};

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        keys[metric] = metric_table[metric].key;

    const char *closest = closest_key(rule->key, keys);

    if (rule->metric != METRIC_COUNT)
        return cli_usage_error(&diff_command, "%s", err->message);
    if (closest)
        return cli_usage_error(&diff_command, "%s; did you mean %s?", err->message, closest);
    return cli_usage_error(&diff_command, "%s; `warpstat report --detail` shows their keys",
                           err->message);
}

/* A log should say why its job failed, even when the report went to a file or another program. */
static void say_outcome(const struct gate *gate)
{
    for (const struct rule *rule = gate->rules; rule < gate->rules + gate->rule_count; rule++) {
        enum outcome outcome = gate_rule_outcome(gate, rule);

        if (outcome != OUTCOME_PASSED)
            cli_say("%s: %s", rule->text, sheet_outcome_text(outcome));
    }
}

static bool write_sheet(const struct sheet *sheet, const struct diff_options *options,
                        struct error *err)
{
    struct output out;

    if (!sheet->comparison->lineages.count && options->kernel.typed)
        cli_say("no kernel matches '%s'", options->kernel.typed);
    else if (!sheet->comparison->lineages.count && options->arch)
        cli_say("there is no kernel for %s", options->arch);
    if (!output_open(&out, options->output, err))
        return false;
    writers[options->format](&out, sheet);
    if (!output_close(&out, err))
        return false;
    if (options->format != FORMAT_TABLE || options->output)
        say_outcome(sheet->gate);
    return true;
}

static int compare(struct operands paths, const struct diff_options *options,
                   const struct rule *rules)
{
    struct comparison_options selection = {
        .kernel = pattern_if_given(&options->kernel),
        .renames = options->renames.items,
        .rename_count = options->renames.count,
        .least_effect = options->least_effect,
        .threads = MIN(thread_core_count(), THREAD_LIMIT),
    };
    struct comparison comparison;
    struct gate gate = {0};
    uint64_t top = options->top != TOP_UNSET ? options->top : options->all ? 0 : DEFAULT_TOP;
    struct sheet sheet = {&comparison, &gate, options->all, top ? top : SIZE_MAX};
    struct error err;

    if (options->arch)
        arch_parse(options->arch, &selection.arch);

    bool done =
        comparison_load(&comparison, paths.items, paths.count, &selection, &err) &&
        (gate_judge(&gate, &comparison, rules, options->rules.count) || error_no_memory(&err)) &&
        (sheet_name_kernels(&sheet, &comparison.arena) || error_no_memory(&err)) &&
        write_sheet(&sheet, options, &err);

    array_free(&gate.failures);
    comparison_free(&comparison);
    return done ? (int)status_of_outcome[gate.outcome] : cli_fail(&err);
}

static int diff_main(int argc, char **argv)
{
    struct diff_options options = {
        .least_effect = DEFAULT_LEAST_EFFECT, .top = TOP_UNSET, .format = FORMAT_UNSET};
    struct operands paths = cli_parse(&diff_command, argc, argv, &options);
    struct arena arena = {0};
    struct error err;

    if (paths.count < 2 || paths.count > REVISION_LIMIT)
        return cli_usage_error(&diff_command, "name from 2 to %d profiles or binaries",
                               REVISION_LIMIT);
    if (!target_is_safe(options.output, paths, &err))
        return cli_fail(&err);
    options.format = target_format(options.output, options.format, format_names);

    struct rule *rules = arena_new(&arena, struct rule, options.rules.count + 1);
    int status = rules || error_no_memory(&err) ? STATUS_OK : cli_fail(&err);

    for (size_t i = 0; status == STATUS_OK && i < options.rules.count; i++)
        if (!rule_parse(options.rules.items[i], &rules[i], &err))
            status = reject_rule(&rules[i], &err);
    if (status == STATUS_OK)
        status = compare(paths, &options, rules);
    arena_free(&arena);
    return status;
}

#define FIELD(name) offsetof(struct diff_options, name)

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare revisions of kernels, and fail a build that regresses",
    .operands = "BEFORE AFTER [MORE...]",
    .description =
        "Sets profiles or binaries side by side, a table for each kernel, and compares each with "
        "the first. A time is called faster or slower only from repeated runs of each revision, as "
        "`warpstat run --repeat 5` records them.\n"
        "With --fail-on it exits 1 when a rule is breached, and 3 when a rule cannot be judged.",
    .example = "warpstat diff before.db after.db --fail-on 'duration_ns>+5%'\n"
               "warpstat diff old/app new/app --fail-on 'spill_store_bytes>+0' --format markdown",
    .options =
        (const struct cli_option[]){
            {"pair", OPTION_LIST, FIELD(renames), "OLD=NEW",
             "Treat the kernel NEW as the successor of OLD."},
            {"fail-on", OPTION_LIST, FIELD(rules), "RULE",
             "Fail where a kernel matches RULE: a metric, > or <, and a value (registers>64) or "
             "a signed change (registers>+8, duration_ns>+5%)."},
            {"kernel", OPTION_PATTERN, FIELD(kernel), "REGEX",
             "Only kernels whose demangled name matches."},
            {"arch", OPTION_ARCH, FIELD(arch), "sm_XX",
             "From binaries, only code for this architecture."},
            {"min-effect", OPTION_PERCENT, FIELD(least_effect), "PERCENT",
             "A smaller measured change is no clear change. The default is 2."},
            {"top", OPTION_COUNT, FIELD(top), "N",
             "Show N kernels in a table or in Markdown. The default is 20."},
            {"all", OPTION_FLAG, FIELD(all), NULL, "Show every kernel and metric, changed or not."},
            {"format", OPTION_CHOICE, FIELD(format), NULL, "The form of the output.",
             .choices = format_names},
            {"output", OPTION_PATH, FIELD(output), "FILE", TARGET_HELP, 'o'},
            {0},
        },
    .main = diff_main,
};
