#include "profiler/cli/help.h"

#include <errno.h>
#include <string.h>

#define PAGE_WIDTH 80
#define HELP_COLUMN 26

void help_add_choices(struct text *text, const struct cli_option *option, const char *separator)
{
    for (const char *const *choice = option->choices; *choice; choice++)
        text_printf(text, "%s%s", choice == option->choices ? "" : separator, *choice);
}

void help_add_synopsis(struct text *text, const struct cli_option *option)
{
    if (option->letter)
        text_printf(text, "-%c, ", option->letter);
    text_printf(text, "--%s", option->name);
    if (option->value) {
        text_printf(text, " %s", option->value);
    } else if (option->kind == OPTION_CHOICE) {
        text_add(text, " ");
        help_add_choices(text, option, "|");
    }
}

void help_add_meaning(struct text *text, const struct cli_option *option)
{
    text_add(text, option->help);
    if (option->kind != OPTION_CHOICE || !option->value)
        return;
    text_printf(text, " %s is one of ", option->value);
    help_add_choices(text, option, ", ");
    text_add(text, ".");
}

/* The cursor stands at `indent`. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " \n");

        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n' && text[1])
            column = printf("\n%*s", indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

void help_print_overview(const struct command *const *commands, FILE *stream)
{
    fputs("warpstat shows whether each CUDA kernel spills, whether it conflicts on\n"
          "shared-memory banks, and how hard it drives DRAM, with or without root.\n\n"
          "usage: warpstat COMMAND [OPTIONS] [ARGUMENTS]\n\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fputs("\nexample:\n  warpstat run -- ./program\n\n"
          "`warpstat COMMAND --help` describes one; `warpstat --version` names the release.\n",
          stream);
}

void help_print_command(const struct command *command)
{
    struct text synopsis = {0}, meaning = {0};

    printf("usage: warpstat %s [OPTIONS]%s%s\n\n", command->name, *command->operands ? " " : "",
           command->operands);
    print_wrapped(command->description, 0);
    puts("\noptions:");
    for (const struct cli_option *option = command->options; option->name; option++) {
        text_clear(&synopsis);
        help_add_synopsis(&synopsis, option);
        int column = printf("  %s", text_string(&synopsis));

        if (column + 2 > HELP_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        text_clear(&meaning);
        help_add_meaning(&meaning, option);
        print_wrapped(text_string(&meaning), HELP_COLUMN);
    }
    puts("\nexample:");
    for (const char *line = command->example; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");

        printf("  %.*s\n", length, line);
        line += length;
    }
    text_free(&synopsis);
    text_free(&meaning);
}

int help_finish(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_OK;
    cli_say("cannot write to standard output: %s", strerror(errno));
    return STATUS_BAD_INPUT;
}

const struct command *help_find_command(const struct command *const *commands, const char *name)
{
    string_list names = {0};

    for (const struct command *const *command = commands; *command; command++)
        if (string_equal((*command)->name, name))
            return *command;
    for (const struct command *const *command = commands; *command; command++)
        array_push(&names, (*command)->name);
    const char *closest =
        array_push(&names, NULL) ? cli_closest(name + strspn(name, "-"), names.items) : NULL;

    if (closest)
        cli_say("unknown command '%s'; did you mean '%s'?", name, closest);
    else if (cli_closest(name + strspn(name, "-"), (const char *const[]){"version", NULL}))
        cli_say("unknown command '%s'; did you mean --version?", name);
    else if (*name == '-')
        cli_say("options such as '%s' go after the command; `warpstat --help` lists those", name);
    else if (strchr(name, '/') || file_exists(name))
        cli_say("unknown command '%s'; to profile it, use `warpstat run -- %s`", name, name);
    else
        cli_say("unknown command '%s'; `warpstat --help` lists them", name);
    array_free(&names);
    return NULL;
}
