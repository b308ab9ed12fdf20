#include "profiler/views/report/floor.h"

#include "profiler/formats/html.h"
#include "profiler/formats/table.h"
#include "profiler/views/report/cells.h"

#define INDENT 2
/* Below this, what limits the kernel is probably not among the resources. */
#define TELLING_PERCENT 50

static size_t rank_resources(const struct variant *variant, enum resource ranked[RESOURCE_COUNT])
{
    return variant->launches ? floor_rank(&variant->launches->floor, ranked) : 0;
}

static void add_summary(struct text *text, const struct variant *variant)
{
    const struct floor *floor = &variant->launches->floor;
    struct figure percent = variant_figure(variant, METRIC_FLOOR_PERCENT_OF_DURATION);

    text_printf(text, "A launch takes at least %s on %s.", units_duration(floor_ns(floor)).text,
                floor->gpu);
    if (!figure_known(percent))
        return;
    text_printf(text, " That is %s of the measured time", units_percent(percent.value).text);
    text_add(text, percent.value < TELLING_PERCENT
                       ? ", so latency or the launch itself probably matters more."
                       : ".");
}

void floor_write_table(struct output *out, const struct variant *variant)
{
    enum resource ranked[RESOURCE_COUNT];
    size_t count = rank_resources(variant, ranked);
    struct table table = {INDENT};
    struct text summary = {0};

    if (count == 0)
        return;

    const struct floor *floor = &variant->launches->floor;

    table_add_column(&table, (struct table_column){"resource"});
    table_add_column(&table, (struct table_column){"at least", .right = true});
    table_add_column(&table, (struct table_column){"of the floor", .right = true});
    for (size_t i = 0; i < count; i++) {
        double time_ns = floor->ns[ranked[i]];

        table_add(&table, STYLE_PLAIN, floor_resource_name(floor, ranked[i]));
        table_printf(&table, STYLE_PLAIN, MARK_SIMULATED "%s", units_duration(time_ns).text);
        table_add(&table, STYLE_PLAIN, units_percent(100 * (time_ns / floor_ns(floor))).text);
    }
    output_add(out, "\n");
    table_print(&table, out);
    add_summary(&summary, variant);
    output_spaces(out, INDENT);
    output_wrapped(out, INDENT, text_string(&summary));
    text_free(&summary);
    table_free(&table);
}

void floor_write_html(struct json *json, const struct variant *variant)
{
    enum resource ranked[RESOURCE_COUNT];
    size_t count = rank_resources(variant, ranked);
    struct text summary = {0};

    if (count == 0)
        return;

    const struct floor *floor = &variant->launches->floor;

    add_summary(&summary, variant);
    json_object(json, "floor");
    html_text(json, "summary", text_string(&summary));
    json_array(json, "resources");
    for (size_t i = 0; i < count; i++) {
        json_object(json, NULL);
        json_integer(json, "index", ranked[i]);
        json_string(json, "name", floor_resource_name(floor, ranked[i]));
        json_string(json, "time", units_duration(floor->ns[ranked[i]]).text);
        json_number(json, "share", floor->ns[ranked[i]] / floor_ns(floor));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    text_free(&summary);
}
