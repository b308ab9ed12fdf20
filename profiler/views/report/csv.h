/* A summary for spreadsheets: a row for each variant, and two columns for each metric. */
#pragma once

#include "analysis/profile/summary.h"
#include "profiler/formats/output.h"

void report_write_csv(struct output *out, const struct summary *summary);
