#include "profiler/cli/help.h"

/* As roff text, ending its line. An empty line starts a paragraph. */
static void print_roff(const char *text)
{
    char previous = '\n';

    for (; *text; previous = *text++) {
        if (previous == '\n' && *text == '\n')
            fputs(".PP", stdout);
        else if (previous == '\n' && (*text == '.' || *text == '\''))
            fputs("\\&", stdout);
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '`')
            fputs("\\(ga", stdout);
        else
            putchar(*text);
    }
    if (previous != '\n')
        putchar('\n');
}

static void print_command(const struct command *command)
{
    struct text synopsis = {0}, meaning = {0};

    printf(".SS \"warpstat %s [OPTIONS] %s\"\n", command->name, command->operands);
    print_roff(command->description);
    for (const struct cli_option *option = command->options; option->name; option++) {
        text_clear(&synopsis);
        help_add_synopsis(&synopsis, option);
        fputs(".TP\n.B ", stdout);
        print_roff(text_string(&synopsis));
        text_clear(&meaning);
        help_add_meaning(&meaning, option);
        print_roff(text_string(&meaning));
    }
    puts(".PP\nFor example:\n.RS\n.nf");
    print_roff(command->example);
    puts(".fi\n.RE");
    text_free(&synopsis);
    text_free(&meaning);
}

void help_print_man_page(const struct command *const *commands)
{
    puts(".TH WARPSTAT 1 \"\" \"warpstat " WARPSTAT_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\n"
         "warpstat \\- profile the spills, bank conflicts and DRAM traffic of CUDA kernels\n"
         ".SH SYNOPSIS\n"
         ".B warpstat\n"
         ".I COMMAND\n"
         "[OPTIONS] [ARGUMENTS]\n"
         ".SH DESCRIPTION\n"
         "warpstat answers from hardware counters where they are allowed, from the cubin always,\n"
         "and by running a kernel's PTX on the CPU where counters or the GPU are missing.\n"
         "Every figure says where it came from, or why it is missing.\n"
         ".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(
        ".SH EXIT STATUS\n"
        ".B run\n"
        "exits as the program did; with 125 if warpstat could not start the recording, 126 if the\n"
        "program cannot be executed and 127 if it is not found.\n"
        "The other commands exit with 0 on success, 1 if a gate or check failed, 2 on bad usage "
        "or\n"
        "input, and 3 if a gate could not be judged.\n"
        ".SH ENVIRONMENT\n"
        ".TP\n.B NO_COLOR\nTurns colour off.\n"
        ".TP\n.B WARPSTAT_OUTPUT, WARPSTAT_COUNTERS, ...\n"
        "Stand for the options of\n.B run\nwhen libwarpstat.so is preloaded without the launcher.\n"
        ".SH FILES\n"
        ".TP\n.I FILE.d/\nThe parts of a profile that is being recorded, or whose run was killed.\n"
        ".SH SEE ALSO\n"
        ".BR sqlite3 (1)");
}
