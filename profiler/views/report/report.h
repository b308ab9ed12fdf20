/* What other commands use of `warpstat report`. */
#pragma once

#include "analysis/profile/summary.h"
#include "profiler/formats/json.h"

/* Prints the short table that ends `warpstat run`, on standard error. */
bool report_print_summary(const char *path, struct error *err);

/* A summary in the shapes that `report` and `inspect` share. */
void report_write_json(struct output *out, const struct summary *summary);
/* The same, calling `more` inside each kernel's object. */
void report_write_json_with(struct output *out, const struct summary *summary,
                            void (*more)(struct json *json, const struct entry *entry));
void report_write_csv(struct output *out, const struct summary *summary);

/* Parts of that JSON: a figure's fields, for an open object, and two arrays with their keys. */
void report_write_figure(struct json *json, struct figure figure);
void report_write_findings(struct json *json, const struct entry *entry);
void report_write_missing(struct json *json, const struct summary *summary);

/* The "note:" paragraphs. With `all`, the minor ones too. */
void report_write_notes(struct output *out, const struct summary *summary, bool all);
