#include "profiler/cli/help.h"

const struct command *const commands[] = {
    &run_command,    &report_command, &inspect_command, &diff_command, &explain_command,
    &doctor_command, &merge_command,  &help_command,    NULL,
};

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (string_equal(argv[1], "--version") || string_equal(argv[1], "-V")) {
        puts("warpstat " WARPSTAT_VERSION);
        return help_finish();
    }
    if (string_equal(argv[1], "--help") || string_equal(argv[1], "-h")) {
        help_print_overview(stdout);
        return help_finish();
    }
    const struct command *command = help_find_command(argv[1]);

    return command ? command->main(argc - 1, argv + 1) : STATUS_BAD_INPUT;
}
