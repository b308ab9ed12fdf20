/* Reads a part that may still be growing, without a lock and without changing it. */
#pragma once

#include "base/error.h"

/* Copies a PART_LIVE file as it stood at a commit, whether its writer runs or died in one. */
bool snapshot_take(const char *part, const char *copy, struct error *err);
