/* The verdicts that a comparison opens with. */
#pragma once

#include "profiler/views/diff/sheet.h"

/* One kernel in one later revision. The strings last only as long as the call that passes them. */
struct verdict_line {
    const char *kernel; /* empty after its first line */
    const char *shape;  /* empty unless it tells the kernel from another of its name */
    const char *revision;
    struct cell overall, step; /* against the baseline, and the revision before; may be empty */
    const char *reason;
};

typedef void verdict_writer(struct output *out, const struct verdict_line *line);

/*
 * Calls `write` for the kernels that get a table, unless there is nothing to judge them by. Returns
 * the number of lines.
 */
size_t sheet_verdicts(const struct sheet *sheet, struct output *out, verdict_writer *write);

/* "better", "worse" or "no clear change". */
const char *overall_name(struct overall overall);
/* "time" or "floor"; NULL where there was neither. */
const char *overall_basis_name(struct overall overall);
void overall_add_reason(struct text *text, struct overall overall, const struct version *before,
                        const struct version *after);
