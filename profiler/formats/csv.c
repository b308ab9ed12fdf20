#include "profiler/formats/csv.h"

#include <math.h>
#include <string.h>

#include "profiler/formats/json.h"
#include "profiler/formats/safe_text.h"

static void start_field(struct csv *csv)
{
    if (csv->row_started)
        output_add(csv->out, ",");
    csv->row_started = true;
}

void csv_text(struct csv *csv, const char *string)
{
    struct text safe = {0};

    start_field(csv);
    safe_text_add(&safe, string ? string : "");

    const char *field = text_string(&safe);
    const char *quote = strpbrk(field, "\",;") ? "\"" : "";
    output_add(csv->out, quote);
    if (strspn(field + strspn(field, " "), "=+-@") > 0)
        output_add(csv->out, "'");
    for (; *field; field++)
        output_append(csv->out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    output_add(csv->out, quote);
    csv->out->pending.failed |= safe.failed;
    text_free(&safe);
}

void csv_number(struct csv *csv, double number)
{
    start_field(csv);
    if (isfinite(number))
        output_number(csv->out, number);
}

void csv_end_row(struct csv *csv)
{
    output_add(csv->out, "\n");
    csv->row_started = false;
}
