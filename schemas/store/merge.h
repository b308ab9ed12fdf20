/* Joins profiles and parts into one, in time linear in their rows. No input is changed. */
#pragma once

#include "base/file.h"
#include "schemas/store/sql.h"

struct merge_input {
    const char *path;
    bool leftover; /* taken only if an earlier input has its run */
};

typedef ARRAY(struct merge_input) merge_inputs;

enum merge_replacing {
    MERGE_REPLACE_ANY,
    MERGE_SPARE_RANKS, /* fail rather than replace a rank of this job that no input has */
};

/*
 * Both skip an input whose processes are all there already, and refuse one with some of them.
 * The first returns a temporary database, or NULL. The second replaces `path` by a rename, so a
 * failure leaves it as it was; `path` may be an input.
 */
sqlite3 *merge_to_temporary(const merge_inputs *inputs, struct error *err);
bool merge_to_file(const merge_inputs *inputs, const char *path, enum merge_replacing replacing,
                   struct error *err);
