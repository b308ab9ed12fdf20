/* The report in a terminal: a headline, the table of kernels, findings and notes. */
#pragma once

#include "analysis/profile/summary.h"
#include "profiler/formats/output.h"

/* Prints the short table that ends `warpstat run`, on standard error. */
bool report_print_summary(const char *path, struct error *err);

/* The "note:" paragraphs. With `all`, the minor ones too. */
void report_write_notes(struct output *out, const struct summary *summary, bool all);
