/* Puts a finished profile in the place of an earlier one, and loses nothing of value by it. */
#pragma once

#include "base/error.h"

/* An earlier profile with launches gets this added to its name when one without takes its place. */
#define REPLACED_SUFFIX ".old"

/* True unless something that is not a profile stands at the path. */
bool replace_is_allowed(const char *path, struct error *err);

/* Creates an empty draft that whoever cannot read `path` cannot read either. */
bool replace_begin(const char *draft, const char *path, struct error *err);

/* Renames the draft to `path` once its rows are on the disk. A failure leaves both as they were. */
bool replace_finish(const char *draft, const char *path, struct error *err);
