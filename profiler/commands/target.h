/* The file that -o names in the commands that write a report. Its path is NULL where none was. */
#pragma once

#include "profiler/cli/cli.h"

#define FORMAT_UNSET (-1)
#define TARGET_HELP "Write to FILE. Without --format, its extension chooses the form."

/* False if writing there would lose an input, a profile, a source file or a program. */
bool target_is_safe(const char *path, struct operands inputs, struct error *err);

/* The index in `formats` of the one asked for, else of the file's extension, else the first. */
int target_format(const char *path, int asked, const char *const *formats);
