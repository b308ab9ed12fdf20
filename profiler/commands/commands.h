/* The subcommands, one to a file. */
#pragma once

#include "profiler/cli/cli.h"

extern const struct command run_command, report_command, inspect_command, diff_command,
    explain_command, doctor_command, merge_command, help_command;

/* All of them, ending with NULL. */
extern const struct command *const commands[];
