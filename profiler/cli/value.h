/* Reads the value of one option, in the forms that people type it. */
#pragma once

#include "profiler/cli/cli.h"

/* Fills the option's field, whose patterns, lists and texts then belong to the arena. */
bool cli_store_value(const struct cli_option *option, const char *value, void *field,
                     struct arena *arena, struct error *err);
