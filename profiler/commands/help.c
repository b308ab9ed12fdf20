#include "profiler/cli/help.h"
#include "profiler/commands/commands.h"

const struct command *const commands[] = {
    &run_command,    &report_command, &inspect_command, &diff_command, &explain_command,
    &doctor_command, &merge_command,  &help_command,    NULL,
};

struct help_options {
    bool man, bash, zsh;
};

static int help_main(int argc, char **argv)
{
    struct help_options options = {0};
    struct operands topics = cli_parse(&help_command, argc, argv, &options);

    if (options.man)
        help_print_man_page(commands);
    else if (options.bash)
        help_print_bash_completion(commands);
    else if (options.zsh)
        help_print_zsh_completion(commands);
    else if (!topics.count)
        help_print_overview(commands, stdout);
    for (size_t i = 0; i < topics.count; i++) {
        const struct command *command = help_find_command(commands, topics.items[i]);

        if (!command)
            return STATUS_BAD_INPUT;
        help_print_command(command);
    }
    return help_finish();
}

const struct command help_command = {
    .name = "help",
    .summary = "Describe a command; print the man page or shell completion",
    .operands = "[COMMAND]",
    .description = "Lists the commands, or describes one.",
    .example = "warpstat help run\nsource <(warpstat help --bash)",
    .options =
        (const struct cli_option[]){
            {"man", OPTION_FLAG, offsetof(struct help_options, man), NULL, "Print the man page."},
            {"bash", OPTION_FLAG, offsetof(struct help_options, bash), NULL,
             "Print the completion script for bash."},
            {"zsh", OPTION_FLAG, offsetof(struct help_options, zsh), NULL,
             "Print the completion script for zsh."},
            {0},
        },
    .main = help_main,
};
