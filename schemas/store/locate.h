/* Finds the files behind the name of a profile. */
#pragma once

#include "schemas/store/merge.h"

/*
 * Appends what `path` stands for: a profile, with what processes that outlived its launcher have
 * written since; the parts of a run that was never merged; or all of those in a directory.
 */
bool locate_profile(const char *path, struct arena *arena, merge_inputs *inputs, struct error *err);

/* The newest profile in the current directory, finished or not. NULL if there is none. */
const char *locate_newest(struct arena *arena, struct error *err);
