#include <signal.h>

#include "profiler/commands/commands.h"
#include "schemas/store/locate.h"
#include "schemas/store/replace.h"

struct merge_options {
    const char *output;
};

static int merge_main(int argc, char **argv)
{
    struct merge_options options = {0};
    struct operands files = cli_parse(&merge_command, argc, argv, &options);
    struct arena arena = {0};
    merge_inputs inputs = {0};
    struct error err;

    if (!options.output)
        return cli_usage_error(&merge_command, "-o FILE is missing");
    if (!files.count)
        return cli_usage_error(&merge_command, "there is nothing to merge");
    /* At a file-size limit, fail with a message rather than die and leave a draft. */
    signal(SIGXFSZ, SIG_IGN);
    bool ok = replace_is_allowed(options.output, &err);

    for (size_t i = 0; ok && i < files.count; i++)
        ok = locate_profile(files.items[i], &arena, &inputs, &err);
    ok = ok && merge_to_file(&inputs, options.output, MERGE_SPARE_RANKS, &err);
    array_free(&inputs);
    arena_free(&arena);
    return ok ? STATUS_OK : cli_fail(&err);
}

const struct command merge_command = {
    .name = "merge",
    .summary = "Join profiles, such as the ranks of a job, into one file",
    .operands = "-o FILE FILES...",
    .description = "Joins profiles, directories of profiles and the parts that a killed run left "
                   "into one SQLite file. It replaces an earlier profile, which may be one of the "
                   "inputs. A process that appears twice is taken once.",
    .example = "warpstat merge -o job.db rank-*.db",
    .options =
        (const struct cli_option[]){
            {"output", OPTION_PATH, offsetof(struct merge_options, output), "FILE",
             "The profile to write.", 'o'},
            {0},
        },
    .main = merge_main,
};
