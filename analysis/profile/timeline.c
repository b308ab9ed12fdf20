#include "analysis/profile/timeline.h"

#include <math.h>

struct device_place {
    int64_t offset_ns; /* of its process's start within its run */
    bool busy;
    struct lane *lane;
};

struct painter {
    struct timeline *timeline;
    const struct summary *summary;
    struct device_place *devices;
};

static void paint(const struct timeline *timeline, double *bins, int64_t start_ns, int64_t end_ns)
{
    double bin_ns = ((double)timeline->end_ns - (double)timeline->start_ns) / TIMELINE_BINS;
    double from = (double)start_ns - (double)timeline->start_ns;
    double to = from + (double)(end_ns - start_ns);

    for (size_t bin = (size_t)fmin(from / bin_ns, TIMELINE_BINS);
         bin < TIMELINE_BINS && (double)bin * bin_ns < to; bin++)
        bins[bin] += fmin(to, (double)(bin + 1) * bin_ns) - fmax(from, (double)bin * bin_ns);
}

/* Before there are lanes, it only measures the extent. */
static void add_work(struct painter *painter, uint32_t device, size_t layer, int64_t start_ns,
                     int64_t duration_ns)
{
    struct timeline *timeline = painter->timeline;
    struct device_place *place = &painter->devices[device];

    if (duration_ns <= 0)
        return;
    start_ns += place->offset_ns;
    if (!timeline->lanes) {
        timeline->start_ns = MIN(timeline->start_ns, start_ns);
        timeline->end_ns = MAX(timeline->end_ns, start_ns + duration_ns);
        place->busy = true;
    } else if (place->lane) {
        place->lane->used[layer] = true;
        paint(timeline, place->lane->busy_ns[layer], start_ns, start_ns + duration_ns);
    }
}

size_t timeline_layer(const struct timeline *timeline, const struct kernel_record *kernel)
{
    size_t layer = 0;

    while (layer < TIMELINE_KERNELS && timeline->kernels[layer] != kernel)
        layer++;
    return layer;
}

static bool add_launch(void *context, const struct launch_row *launch)
{
    struct painter *painter = context;
    const struct profile *profile = &painter->summary->profile;
    const struct shape_row *shape = &profile->shapes.items[launch->shape];

    if (summary_selects(painter->summary, launch))
        add_work(painter, shape->device,
                 timeline_layer(painter->timeline, &profile->kernels.items[shape->kernel]),
                 launch->start_ns, launch->duration_ns);
    return true;
}

static bool add_copy(void *context, const struct copy_row *copy)
{
    add_work(context, copy->device, TIMELINE_COPIES, copy->start_ns, copy->duration_ns);
    return true;
}

static void place_devices(const struct profile *profile, int64_t *run_starts,
                          struct device_place *devices)
{
    for (size_t i = 0; i < profile->runs.count; i++)
        run_starts[i] = INT64_MAX;
    array_each (process, &profile->processes)
        run_starts[process->run] = MIN(run_starts[process->run], process->record.started_ns);
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct process_row *process =
            &profile->processes.items[profile->devices.items[i].process];

        devices[i].offset_ns = process->record.started_ns - run_starts[process->run];
    }
}

static void assign_lanes(struct painter *painter)
{
    struct timeline *timeline = painter->timeline;
    const struct profile *profile = &painter->summary->profile;

    for (size_t i = 0; i < profile->devices.count; i++) {
        if (!painter->devices[i].busy)
            continue;
        if (timeline->lane_count == TIMELINE_LANES) {
            timeline->omitted_lanes++;
            continue;
        }
        painter->devices[i].lane = &timeline->lanes[timeline->lane_count++];
        painter->devices[i].lane->device = &profile->devices.items[i];
    }
}

bool timeline_build(struct timeline *timeline, const struct summary *summary, struct arena *arena,
                    struct error *err)
{
    const struct profile *profile = &summary->profile;
    int64_t *run_starts = arena_new(arena, int64_t, profile->runs.count + 1);
    struct painter painter = {timeline, summary,
                              arena_new(arena, struct device_place, profile->devices.count + 1)};
    struct lane *lanes =
        arena_new(arena, struct lane, MIN(profile->devices.count + 1, TIMELINE_LANES));
    const struct profile_visitor visitor = {&painter, add_launch, add_copy};
    size_t named = 0;

    *timeline = (struct timeline){.start_ns = INT64_MAX, .end_ns = INT64_MIN};
    if (arena->failed)
        return error_no_memory(err);
    array_each (variant, &summary->variants)
        if (named < TIMELINE_KERNELS && variant_total_ns(variant) > 0 &&
            timeline_layer(timeline, variant->kernel) == TIMELINE_OTHER_KERNELS)
            timeline->kernels[named++] = variant->kernel;
    place_devices(profile, run_starts, painter.devices);
    if (!profile_visit(profile, &visitor, err))
        return false;
    timeline->lanes = lanes;
    assign_lanes(&painter);
    return timeline->lane_count == 0 || profile_visit(profile, &visitor, err);
}
