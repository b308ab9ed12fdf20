/* A summary as JSON, in the shape that `report` and `inspect` share. */
#pragma once

#include "analysis/profile/summary.h"
#include "profiler/formats/json.h"

void report_write_json(struct output *out, const struct summary *summary);
/* The same, calling `more` inside each kernel's object. */
void report_write_json_with(struct output *out, const struct summary *summary,
                            void (*more)(struct json *json, const struct variant *variant));

/* Parts that `diff` shares: a figure's fields, for an open object, and the array "missing". */
void report_write_figure(struct json *json, struct figure figure);
void report_write_missing(struct json *json, const struct summary *summary);
