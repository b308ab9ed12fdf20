/* Commands as text for people and shells, on standard output. A list of commands ends with NULL. */
#pragma once

#include <stdio.h>

#include "profiler/cli/cli.h"

void help_print_overview(const struct command *const *commands, FILE *stream);
void help_print_command(const struct command *command);
void help_print_man_page(const struct command *const *commands);
void help_print_bash_completion(const struct command *const *commands);
void help_print_zsh_completion(const struct command *const *commands);

/* The exit status once all is printed: a write may have failed. */
int help_finish(void);

/* The command of that name; else says which was probably meant, and returns NULL. */
const struct command *help_find_command(const struct command *const *commands, const char *name);

void help_add_choices(struct text *text, const struct cli_option *option, const char *separator);
/* As in "-o, --output FILE". */
void help_add_synopsis(struct text *text, const struct cli_option *option);
/* Its help, with any choices that the synopsis leaves out. */
void help_add_meaning(struct text *text, const struct cli_option *option);
