#include "profiler/views/diff/roofline.h"

#include "analysis/profile/rates.h"
#include "base/clock.h"
#include "profiler/formats/html.h"

static bool has_point(const struct variant *variant)
{
    return variant && variant->launches && floor_is_known(&variant->launches->floor) &&
           variant_value(variant, METRIC_FLOPS) > 0 && dram_bytes(variant->figures).value > 0;
}

static void write_roof(struct json *json, const char *name, double flops)
{
    if (flops <= 0)
        return;
    json_object(json, NULL);
    json_string(json, "name", name);
    json_number(json, "flops", flops);
    json_end_object(json);
}

/* Without a measured time, the floor gives the most that the rate can be. */
static void write_point(struct json *json, const char *name, const struct version *version)
{
    const struct variant *variant = version->variant;
    double flops = variant_value(variant, METRIC_FLOPS);
    bool is_measured = version->launch_time.runs;
    double time_ns =
        is_measured ? version->launch_time.median_ns : floor_ns(&variant->launches->floor);

    json_object(json, NULL);
    html_text(json, "name", name);
    json_number(json, "intensity", flops / dram_bytes(variant->figures).value);
    json_number(json, "flops", flops / time_ns * SECOND_NS);
    json_bool(json, "rough", cause_leaves_only_range(dram_bytes(variant->figures).cause));
    json_bool(json, "measured", is_measured);
    json_end_object(json);
}

/* The roofs are one GPU's, so revisions that ran on another are left out. */
void roofline_write_html(struct json *json, const struct comparison *comparison,
                         const struct lineage *lineage)
{
    const struct launches *latest = lineage->latest->launches;
    struct roofs roofs = has_point(lineage->latest) ? roofs_of(latest->device) : (struct roofs){0};
    bool uses_fp64 = false, uses_tensor = false;

    if (roofs.dram_bytes <= 0)
        return;
    json_object(json, "roofline");
    html_text(json, "gpu", latest->floor.gpu);
    json_number(json, "bandwidth", roofs.dram_bytes);
    json_array(json, "points");
    for (size_t i = 0; i < comparison->revision_count; i++) {
        const struct variant *variant = lineage->versions[i].variant;

        if (!has_point(variant) || !string_equal(variant->launches->floor.gpu, latest->floor.gpu))
            continue;
        write_point(json, comparison->revisions[i].name, &lineage->versions[i]);
        uses_fp64 |= variant_value(variant, METRIC_FP64_INSTRUCTIONS) > 0;
        uses_tensor |= variant_value(variant, METRIC_TENSOR_FMAS) > 0;
    }
    json_end_array(json);
    json_array(json, "roofs");
    write_roof(json, "FP16 tensor", uses_tensor ? roofs.tensor_flops : 0);
    write_roof(json, "FP32", roofs.fp32_flops);
    write_roof(json, "FP64", uses_fp64 ? roofs.fp64_flops : 0);
    json_end_array(json);
    json_end_object(json);
}
