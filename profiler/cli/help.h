/* The table of commands as text for people and shells. All of it goes to standard output. */
#pragma once

#include <stdio.h>

#include "profiler/cli/cli.h"

void help_print_overview(FILE *stream);
void help_print_command(const struct command *command);
void help_print_man_page(void);
void help_print_bash_completion(void);
void help_print_zsh_completion(void);

/* The exit status once all is printed: a write may have failed. */
int help_finish(void);

/* The command of that name; else says which was probably meant, and returns NULL. */
const struct command *help_find_command(const char *name);

void help_add_choices(struct text *text, const struct cli_option *option, const char *separator);
/* As in "-o, --output FILE". */
void help_add_synopsis(struct text *text, const struct cli_option *option);
/* Its help, with any choices that the synopsis leaves out. */
void help_add_meaning(struct text *text, const struct cli_option *option);
