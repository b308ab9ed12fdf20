/* Comma-separated values that a spreadsheet or a terminal shows as plain text. */
#pragma once

#include "profiler/formats/output.h"

/* Start with `struct csv csv = {out};`. */
struct csv {
    struct output *out;
    bool row_started;
};

/*
 * Controls and malformed bytes are spelled out, so a record is always one line. Text that a
 * spreadsheet would take for a formula gets an apostrophe in front. NULL is an empty field.
 */
void csv_text(struct csv *csv, const char *string);
/* NaN is an empty field. */
void csv_number(struct csv *csv, double number);
void csv_end_row(struct csv *csv);
