#include "profiler/cli/help.h"
#include "profiler/commands/commands.h"

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(commands, stderr);
        return STATUS_BAD_INPUT;
    }
    if (string_equal(argv[1], "--version") || string_equal(argv[1], "-V")) {
        puts("warpstat " WARPSTAT_VERSION);
        return help_finish();
    }
    if (string_equal(argv[1], "--help") || string_equal(argv[1], "-h")) {
        help_print_overview(commands, stdout);
        return help_finish();
    }
    const struct command *command = help_find_command(commands, argv[1]);

    return command ? command->main(argc - 1, argv + 1) : STATUS_BAD_INPUT;
}
