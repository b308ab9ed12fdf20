#include "profiler/views/report/csv.h"

#include <math.h>
#include <stdio.h>

#include "profiler/formats/csv.h"
#include "profiler/views/report/cells.h"

static void write_headings(struct csv *csv)
{
    static const char *const first[] = {
        "name",  "mangled_name",         "arch",  "code_hash", "module",   "device", "grid",
        "block", "dynamic_shared_bytes", "range", "launches",  "total_ns",
    };
    char heading[128];

    for (size_t i = 0; i < COUNT_OF(first); i++)
        csv_text(csv, first[i]);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_is_per_run(metric))
            continue;
        snprintf(heading, sizeof heading, "%s_source", metric_table[metric].key);
        csv_text(csv, metric_table[metric].key);
        csv_text(csv, heading);
    }
    csv_end_row(csv);
}

static void write_size(struct csv *csv, const uint32_t *size)
{
    char text[40] = "";

    if (size)
        snprintf(text, sizeof text, "%ux%ux%u", size[0], size[1], size[2]);
    csv_text(csv, text);
}

static void write_variant(struct csv *csv, const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    csv_text(csv, variant->kernel->name);
    csv_text(csv, variant->kernel->mangled_name);
    csv_text(csv, variant->arch);
    csv_text(csv, code_hash_text(variant->kernel->code_hash).text);
    csv_text(csv, variant->kernel->module);
    csv_text(csv, launches ? launches->device->name : NULL);
    write_size(csv, launches ? launches->grid : NULL);
    write_size(csv, launches ? launches->block : NULL);
    csv_number(csv, launches ? (double)launches->dynamic_shared_bytes : NAN);
    csv_text(csv, launches ? launches->range : NULL);
    csv_number(csv, launches ? (double)launches->count : 0);
    csv_number(csv, variant_total_ns(variant) > 0 ? variant_total_ns(variant) : NAN);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure figure = variant_figure(variant, metric);

        if (metric_is_per_run(metric))
            continue;
        csv_number(csv, figure_known(figure) ? figure.value : NAN);
        csv_text(csv, cell_provenance(variant, metric).text);
    }
    csv_end_row(csv);
}

void report_write_csv(struct output *out, const struct summary *summary)
{
    struct csv csv = {out};

    write_headings(&csv);
    for (size_t i = 0; i < summary->variants.count && !out->failure; i++)
        write_variant(&csv, &summary->variants.items[i]);
}
