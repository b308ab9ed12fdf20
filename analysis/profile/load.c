#include "analysis/profile/load.h"

#include "analysis/profile/notes.h"
#include "analysis/profile/order.h"
#include "analysis/profile/series.h"
#include "analysis/profile/traffic.h"
#include "base/text.h"

struct builder {
    struct summary *summary;
    const struct profile *profile;
    struct summary_options options;

    /* One for each shape, at the shape's index; after them, one for each range of a shape. */
    ARRAY(struct series) series;
    struct map ranged_series;
    struct traffic **traffic; /* by group, which is the index of the group's first shape */
    uint64_t *group_launches; /* whatever the options select */
    struct range_times *ranges;
};

static bool apply_filters(struct builder *builder)
{
    struct summary *summary = builder->summary;
    const struct profile *profile = builder->profile;

    summary->kernel_selected = arena_new(&summary->arena, bool, profile->kernels.count + 1);
    if (builder->options.range)
        summary->range_selected = arena_new(&summary->arena, bool, profile->ranges.count + 1);
    if (summary->arena.failed)
        return false;
    for (size_t i = 0; i < profile->kernels.count; i++)
        summary->kernel_selected[i] =
            pattern_matches_kernel(builder->options.kernel, profile->kernels.items[i].name);
    for (size_t i = 0; summary->range_selected && i < profile->ranges.count; i++)
        summary->range_selected[i] =
            pattern_matches_text(builder->options.range, profile->ranges.items[i]);
    return true;
}

static void describe_group(struct text *key, const struct shape_row *shape,
                           const struct device_record *device, bool simulated)
{
    text_clear(key);
    text_append(key, &shape->kernel, sizeof shape->kernel);
    text_append(key, shape->grid, sizeof shape->grid);
    text_append(key, shape->block, sizeof shape->block);
    text_append(key, &shape->dynamic_shared_bytes, sizeof shape->dynamic_shared_bytes);
    text_printf(key, "%d %s %s", simulated, device->arch ? device->arch : "",
                device->name ? device->name : "");
}

static bool group_shapes(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct map groups = {0};
    struct text key = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < profile->shapes.count; i++) {
        const struct shape_row *shape = &profile->shapes.items[i];
        const struct device_row *device = &profile->devices.items[shape->device];
        const struct process_row *process = &profile->processes.items[device->process];

        describe_group(&key, shape, &device->record, process->record.simulated);
        struct map_entry *group = key.failed ? NULL : map_insert(&groups, key.data, key.length);
        if (group && group->number == 0)
            group->number = i + 1;
        ok = group &&
             array_push(&builder->series, (struct series){i, NO_ROW, group->number - 1, process});
    }
    text_free(&key);
    map_free(&groups);
    return ok;
}

static struct series *series_for(struct builder *builder, const struct launch_row *launch)
{
    struct series *plain = &builder->series.items[launch->shape];

    if (!builder->options.by_range || launch->range == NO_ROW)
        return plain;

    const uint32_t key[] = {launch->shape, launch->range};
    struct map_entry *known = map_insert(&builder->ranged_series, key, sizeof key);
    if (known && known->number == 0) {
        struct series fresh = {launch->shape, launch->range, plain->group, plain->process};

        if (!array_push(&builder->series, fresh))
            return NULL;
        known->number = builder->series.count;
    }
    return known ? &builder->series.items[known->number - 1] : NULL;
}

static bool visit_launch(void *context, const struct launch_row *launch)
{
    struct builder *builder = context;

    builder->group_launches[builder->series.items[launch->shape].group]++;
    if (!summary_selects_range(builder->summary, launch->range))
        return true;
    if (launch->range != NO_ROW && summary_selects(builder->summary, launch)) {
        builder->ranges[launch->range].launches++;
        builder->ranges[launch->range].total_ns += (double)launch->duration_ns;
    }

    struct series *series = series_for(builder, launch);
    return series && series_add(series, launch);
}

static bool visit_copy(void *context, const struct copy_row *copy)
{
    struct copy_totals *totals = &((struct builder *)context)->summary->copies[copy->kind];

    totals->count++;
    totals->bytes += copy->bytes;
    if (copy->duration_ns > 0) {
        totals->timed_bytes += copy->bytes;
        totals->total_ns += (double)copy->duration_ns;
    }
    return true;
}

static bool visit_activity(void *context, const struct activity_row *reading)
{
    struct activity_totals *totals = &((struct builder *)context)->summary->activity[reading->kind];

    totals->readings++;
    totals->mean_percent += (reading->percent - totals->mean_percent) / (double)totals->readings;
    totals->most_percent = MAX(totals->most_percent, reading->percent);
    return true;
}

static struct traffic *traffic_for(struct builder *builder, const struct sample_row *sample)
{
    uint32_t group = builder->series.items[sample->shape].group;
    struct traffic **traffic = &builder->traffic[group];

    if (!*traffic && (*traffic = calloc(1, sizeof **traffic)))
        (*traffic)->launches = builder->group_launches[group];
    return *traffic;
}

static bool visit_sample(void *context, const struct sample_row *sample,
                         const struct figures *figures)
{
    struct builder *builder = context;
    struct traffic *traffic = traffic_for(builder, sample);

    return traffic && traffic_add_sample(traffic, sample, figures);
}

static bool visit_site(void *context, const struct sample_row *sample,
                       const struct site_record *site)
{
    struct builder *builder = context;
    struct traffic *traffic = traffic_for(builder, sample);

    return traffic && traffic_add_site(traffic, sample, site, &builder->summary->arena);
}

static void start_figures(struct figures *figures, const struct kernel_record *kernel,
                          const struct shape_row *shape, bool simulated)
{
    enum cause unread = kernel->figures.of[METRIC_REGISTERS].cause;

    *figures = kernel->figures;
    figures->of[METRIC_OCCUPANCY] = shape->occupancy;
    figures_miss_compiled(figures, unread ? unread : CAUSE_NO_COMPILED_FIGURES);
    figures->of[METRIC_DURATION_NS] =
        figure_missing(simulated ? CAUSE_SIMULATED_DEVICE : CAUSE_RECORDS_UNTIMED);
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct rank_times *)a)->rank, ((const struct rank_times *)b)->rank);
}

static void add_to_totals(struct summary *summary, const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    summary->launches += launches->count;
    summary->total_ns += variant_total_ns(variant);
    for (size_t i = 0; i < launches->rank_count && summary->ranks.items; i++) {
        struct rank_times *rank = bsearch(&launches->ranks[i], summary->ranks.items,
                                          summary->ranks.count, sizeof *rank, compare_ranks);

        rank->launches += launches->ranks[i].launches;
        rank->total_ns += launches->ranks[i].total_ns;
    }
}

static bool keep_if_selected(struct summary *summary, uint32_t kernel, struct variant variant)
{
    if (summary->kernel_selected[kernel])
        return array_push(&summary->variants, variant);
    summary->unselected_variants++;
    return true;
}

static bool add_variant(struct builder *builder, struct series *series, size_t count)
{
    struct arena *arena = &builder->summary->arena;
    const struct profile *profile = builder->profile;
    const struct shape_row *shape = &profile->shapes.items[series->group];
    const struct kernel_record *kernel = &profile->kernels.items[shape->kernel];
    struct launches *launches = arena_new(arena, struct launches, 1);
    struct figures *figures = arena_new(arena, struct figures, 1);

    if (!launches || !figures)
        return false;
    memcpy(launches->grid, shape->grid, sizeof shape->grid);
    memcpy(launches->block, shape->block, sizeof shape->block);
    launches->dynamic_shared_bytes = shape->dynamic_shared_bytes;
    launches->device = &profile->devices.items[shape->device].record;
    launches->simulated_device = series->process->record.simulated;
    launches->range = series->range == NO_ROW ? NULL : profile->ranges.items[series->range];

    start_figures(figures, kernel, shape, launches->simulated_device);
    if (!series_combine(series, count, arena, launches, &figures->of[METRIC_DURATION_NS]) ||
        !traffic_apply(builder->traffic[series->group], arena, launches, figures))
        return false;

    struct variant variant = {kernel, kernel->arch ? kernel->arch : launches->device->arch, figures,
                              shape->occupancy_limiter, launches};
    add_to_totals(builder->summary, &variant);
    return keep_if_selected(builder->summary, shape->kernel, variant);
}

static int compare_series(const void *a, const void *b)
{
    const struct series *left = a, *right = b;

    return left->group != right->group ? COMPARE(left->group, right->group)
                                       : COMPARE(left->range, right->range);
}

/* A shape can have samples and no launch, if its process died before CUPTI delivered them. */
static bool is_worth_a_variant(const struct builder *builder, const struct series *series)
{
    bool splits = builder->options.range || builder->options.by_range;

    return series->count > 0 || (!splits && builder->traffic[series->group]);
}

static bool add_launched_kernels(struct builder *builder, bool *has_variant)
{
    size_t kept = 0;

    array_each (series, &builder->series)
        if (is_worth_a_variant(builder, series))
            builder->series.items[kept++] = *series;
    builder->series.count = kept;
    array_sort(&builder->series, compare_series);

    for (size_t start = 0, end = 0; start < kept; start = end) {
        struct series *first = &builder->series.items[start];

        while (end < kept && compare_series(first, &builder->series.items[end]) == 0)
            end++;
        has_variant[builder->profile->shapes.items[first->shape].kernel] = true;
        if (!add_variant(builder, first, end - start))
            return false;
    }
    return true;
}

static bool add_variants(struct builder *builder)
{
    struct summary *summary = builder->summary;
    const struct profile *profile = builder->profile;
    bool *has_variant = arena_new(&summary->arena, bool, profile->kernels.count + 1);

    if (!has_variant || !add_launched_kernels(builder, has_variant))
        return false;
    for (uint32_t i = 0; i < profile->kernels.count && !builder->options.range; i++)
        if (!has_variant[i] &&
            !keep_if_selected(summary, i, variant_of_kernel(&profile->kernels.items[i], NULL)))
            return false;
    array_each (variant, &summary->variants)
        if (variant->launches && summary->total_ns > 0)
            variant->launches->time_share = variant_total_ns(variant) / summary->total_ns;
    summary_sort(summary, ORDER_TIME);
    return true;
}

static bool total_processes(struct summary *summary)
{
    size_t distinct = 0;

    array_each (process, &summary->profile.processes) {
        const struct process_record *record = &process->record;

        summary->incomplete_processes += !record->complete;
        summary->dropped_records += record->dropped_records;
        summary->untimed_records += record->untimed_records;
        if (record->rank < 0)
            continue;
        summary->world_size = MAX(summary->world_size, record->world_size);
        if (!array_push(&summary->ranks, (struct rank_times){record->rank, record->host}))
            return false;
    }
    array_sort(&summary->ranks, compare_ranks);
    array_each (rank, &summary->ranks)
        if (distinct == 0 || rank->rank != summary->ranks.items[distinct - 1].rank)
            summary->ranks.items[distinct++] = *rank;
    summary->ranks.count = distinct;
    return true;
}

static int compare_ranges(const void *a, const void *b)
{
    const struct range_times *left = a, *right = b;

    if (left->total_ns != right->total_ns)
        return COMPARE(right->total_ns, left->total_ns);
    return left->launches != right->launches ? COMPARE(right->launches, left->launches)
                                             : strcmp(left->path, right->path);
}

static bool add_ranges(struct builder *builder)
{
    for (size_t i = 0; i < builder->profile->ranges.count; i++) {
        builder->ranges[i].path = builder->profile->ranges.items[i];
        if (builder->ranges[i].launches > 0 &&
            !array_push(&builder->summary->ranges, builder->ranges[i]))
            return false;
    }
    array_sort(&builder->summary->ranges, compare_ranges);
    return true;
}

static bool build(struct builder *builder, struct error *err)
{
    const struct profile_visitor visitor = {
        builder, visit_launch, visit_copy, visit_activity, visit_sample, visit_site,
    };

    if (!builder->traffic || !builder->group_launches || !builder->ranges ||
        !apply_filters(builder) || !group_shapes(builder) || !total_processes(builder->summary))
        return error_no_memory(err);
    if (!profile_visit(builder->profile, &visitor, err))
        return false;
    return (add_variants(builder) && add_ranges(builder) && summary_explain(builder->summary)) ||
           error_no_memory(err);
}

bool summary_load(struct summary *summary, const char *const *paths, size_t count,
                  const struct summary_options *options, struct error *err)
{
    struct builder builder = {summary, &summary->profile};

    *summary = (struct summary){0};
    if (!profile_open(&summary->profile, paths, count, err))
        return false;
    if (options)
        builder.options = *options;
    builder.traffic = calloc(summary->profile.shapes.count + 1, sizeof *builder.traffic);
    builder.group_launches = calloc(summary->profile.shapes.count + 1, sizeof(uint64_t));
    builder.ranges = calloc(summary->profile.ranges.count + 1, sizeof *builder.ranges);

    bool ok = build(&builder, err);
    array_each (series, &builder.series)
        series_free(series);
    for (size_t i = 0; builder.traffic && i < summary->profile.shapes.count; i++)
        traffic_free(builder.traffic[i]);
    array_free(&builder.series);
    map_free(&builder.ranged_series);
    free(builder.traffic);
    free(builder.group_launches);
    free(builder.ranges);
    return ok;
}
