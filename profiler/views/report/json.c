/* The report for programs. schemas/tables/report.schema.json describes every field. */
#include "profiler/views/report/json.h"

#include "analysis/profile/remedies.h"
#include "profiler/views/report/cells.h"
#include "profiler/views/report/prose.h"
#include "profiler/views/report/view.h"

#define JSON_FORMAT_VERSION 1

const char *const activity_keys[ACTIVITY_DRAM_BUSY_TIME + 1] = {
    [ACTIVITY_DRAM_BANDWIDTH] = "dram_percent_of_peak",
    [ACTIVITY_DRAM_BUSY_TIME] = "dram_percent_of_time_busy",
};

/* Optional fields are left out where they are unknown. */
static void optional_string(struct json *json, const char *key, const char *string)
{
    if (string && *string)
        json_string(json, key, string);
}

static void optional_integer(struct json *json, const char *key, int64_t number, int64_t least)
{
    if (number >= least)
        json_integer(json, key, number);
}

static void write_size(struct json *json, const char *key, const uint32_t *size)
{
    if (!size) {
        json_null(json, key);
        return;
    }
    json_line_array(json, key);
    for (int axis = 0; axis < 3; axis++)
        json_integer(json, NULL, size[axis]);
    json_end_array(json);
}

void report_write_figure(struct json *json, struct figure figure)
{
    if (!figure_known(figure)) {
        json_null(json, "value");
        json_string(json, "missing", cause_table[figure.cause].id);
        return;
    }
    json_number(json, "value", figure.value);
    json_string(json, "source", source_name(figure.source));
    optional_string(json, "bound", bound_name(figure.bound));
    optional_string(json, "cause", cause_table[figure.cause].id);
    if (figure_has_range(figure)) {
        json_number(json, "low", figure.low);
        json_number(json, "high", figure.high);
    }
}

static void write_metrics(struct json *json, const struct variant *variant)
{
    const struct figures *simulated = variant->launches ? variant->launches->simulated : NULL;

    json_object(json, "metrics");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure figure = variant_figure(variant, metric);

        if (!figure_known(figure) && !figure.cause)
            continue;
        json_line_object(json, metric_table[metric].key);
        report_write_figure(json, figure);
        if (metric == METRIC_DURATION_NS && variant_timed_under_counters(variant))
            json_bool(json, "under_counters", true);
        if (simulated && figure_known(simulated->of[metric])) {
            json_object(json, "simulated");
            report_write_figure(json, simulated->of[metric]);
            json_end_object(json);
        }
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_spread(struct json *json, const char *key, const struct spread *spread)
{
    if (spread->launches == 0)
        return;
    json_line_object(json, key);
    json_number(json, "launches", (double)spread->launches);
    json_number(json, "total_ns", spread->total_ns);
    json_number(json, "least_ns", spread->least_ns);
    json_number(json, "median_ns", spread->median_ns);
    json_number(json, "most_ns", spread->most_ns);
    json_end_object(json);
}

static void write_totals(struct json *json, uint64_t launches, double total_ns)
{
    json_number(json, "launches", (double)launches);
    if (total_ns > 0)
        json_number(json, "total_ns", total_ns);
}

static void write_ranks(struct json *json, const struct rank_times *ranks, size_t count)
{
    const struct rank_times *slowest = ranks_slowest(ranks, count);

    if (count == 0)
        return;
    if (slowest)
        json_integer(json, "slowest_rank", slowest->rank);
    json_array(json, "ranks");
    for (size_t i = 0; i < count; i++) {
        json_line_object(json, NULL);
        json_integer(json, "rank", ranks[i].rank);
        optional_string(json, "host", ranks[i].host);
        write_totals(json, ranks[i].launches, ranks[i].total_ns);
        if (ranks[i].traced.launches > 0)
            json_number(json, "median_ns", ranks[i].traced.median_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_floor(struct json *json, const struct floor *floor)
{
    enum resource ranked[RESOURCE_COUNT];
    size_t count = floor_rank(floor, ranked);

    if (count == 0)
        return;
    json_string(json, "limiter", floor_resource_name(floor, floor->busiest));
    json_array(json, "resources");
    for (size_t i = 0; i < count; i++) {
        json_line_object(json, NULL);
        json_string(json, "name", floor_resource_name(floor, ranked[i]));
        json_number(json, "floor_ns", floor->ns[ranked[i]]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_launches(struct json *json, const struct launches *launches)
{
    json_integer(json, "dynamic_shared_bytes", launches->dynamic_shared_bytes);
    optional_string(json, "device", launches->device->name);
    optional_string(json, "range", launches->range);
    json_number(json, "launches_in_graphs", (double)launches->in_graphs);
    json_number(json, "launches_sampled", (double)launches->sampled);
    optional_string(json, "executed", executed_names[launches->simulation.executed]);
    optional_integer(json, "blocks_sampled", (int64_t)launches->simulation.blocks_sampled, 1);
    write_floor(json, &launches->floor);
    if (launches->time_share > 0)
        json_number(json, "time_share", launches->time_share);
    write_spread(json, "traced", &launches->traced);
    write_spread(json, "under_counters", &launches->under_counters);
    write_ranks(json, launches->ranks, launches->rank_count);
}

static void write_site(struct json *json, const struct site_record *site, enum source source)
{
    json_line_object(json, NULL);
    json_string(json, "kind", site_kind_names[site->kind]);
    json_string(json, "source", source_name(source));
    optional_string(json, "file", site->file);
    optional_integer(json, "line", site->line, 1);
    optional_string(json, "inlined_at", site->inlined_at);
    if (source == SOURCE_COMPILED) {
        json_integer(json, "bytes", site->bytes);
        json_bool(json, "in_loop", site->in_loop);
    } else {
        optional_string(json, "instruction", site->instruction);
        optional_integer(json, "ptx_line", site->ptx_line, 1);
        json_integer(json, "width_bytes", site->width_bytes);
        json_number(json, "requests", (double)site->requests);
        json_number(json, "wavefronts", (double)site->wavefronts);
        json_number(json, "conflicts", (double)site->conflicts);
        json_number(json, "sectors", (double)site->sectors);
        json_number(json, "ideal_sectors", (double)site->ideal_sectors);
        if (site->reread_bytes)
            json_number(json, "reread_bytes", (double)site->reread_bytes);
        if (site->in_host_memory)
            json_bool(json, "in_host_memory", true);
        if (site->is_unpredictable)
            json_bool(json, "unpredictable", true);
        if (site->has_stride)
            json_integer(json, "stride_bytes", site->stride_bytes);
    }
    json_end_object(json);
}

static void write_sites(struct json *json, const struct variant *variant)
{
    json_array(json, "sites");
    for (size_t i = 0; i < variant->kernel->site_count; i++)
        write_site(json, &variant->kernel->sites[i], SOURCE_COMPILED);
    for (size_t i = 0; variant->launches && i < variant->launches->site_count; i++)
        write_site(json, &variant->launches->sites[i], SOURCE_SIMULATED);
    json_end_array(json);
}

static void write_fixes(struct json *json, const struct remedies *remedies)
{
    json_array(json, "fixes");
    array_each (remedy, remedies) {
        const struct tile_layout *layout = &remedy->fix.layout;

        json_object(json, NULL);
        json_string(json, "kind", fix_kind_names[remedy->fix.kind]);
        json_integer(json, "row_bytes", layout->row_bytes);
        json_integer(json, "pad_bytes", layout->pad_bytes);
        optional_integer(json, "chunk_bytes", layout->chunk_bytes, 1);
        optional_integer(json, "rows_per_phase", layout->rows_per_phase, 1);
        optional_integer(json, "phases", layout->phases, 1);
        json_number(json, "wavefronts_after", (double)remedy->fix.wavefronts_after);
        if (remedy_costs_occupancy(remedy))
            json_integer(json, "blocks_lost", remedy->blocks_before - remedy->blocks_after);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_findings(struct json *json, const struct variant *variant)
{
    struct findings findings = findings_of(variant);

    json_array(json, "findings");
    array_each (finding, &findings) {
        struct arena arena = {0};
        struct finding_words words = prose_finding(variant, finding, &arena);
        struct remedies remedies = remedies_of(variant, finding);

        json_line_object(json, NULL);
        json_string(json, "kind", finding_kind_names[finding->kind]);
        json_string(json, "source", source_name(finding->source));
        optional_string(json, "file", words.place.file);
        optional_integer(json, "line", words.place.line, 1);
        optional_string(json, "inlined_at", words.place.callers);
        json_string(json, "evidence", words.evidence);
        json_string(json, "advice", words.advice);
        if (finding->cost.ns > 0)
            json_number(json, "cost_ns", finding->cost.ns);
        if (remedies.tested)
            write_fixes(json, &remedies);
        json_end_object(json);
        json->out->pending.failed |= arena.failed;
        arena_free(&arena);
    }
    json_end_array(json);
}

static void write_kernel(struct json *json, const struct variant *variant)
{
    const struct kernel_record *kernel = variant->kernel;
    const struct launches *launches = variant->launches;

    json_string(json, "name", kernel->name);
    json_string(json, "mangled_name", kernel->mangled_name);
    json_string(json, "arch", variant->arch);
    optional_string(json, "code_hash", code_hash_text(kernel->code_hash).text);
    optional_string(json, "module", kernel->module);
    if (kernel->ambiguous)
        json_bool(json, "ambiguous", true);
    write_size(json, "grid", launches ? launches->grid : NULL);
    write_size(json, "block", launches ? launches->block : NULL);
    json_number(json, "launches", launches ? (double)launches->count : 0);
    if (launches)
        write_launches(json, launches);
    optional_string(json, "occupancy_limiter", variant->occupancy_limiter);
    write_metrics(json, variant);
    write_findings(json, variant);
    write_sites(json, variant);
}

void report_write_missing(struct json *json, const struct summary *summary)
{
    json_array(json, "missing");
    array_each (note, &summary->notes) {
        json_object(json, NULL);
        json_string(json, "cause", cause_table[note->cause].id);
        json_string(json, "explanation", note->diagnosis.explanation);
        json_string(json, "fix", note->diagnosis.fix);
        json_string(json, "who", who_name(note->diagnosis.who));
        optional_string(json, "evidence", note->diagnosis.evidence);
        optional_string(json, "commands", note->diagnosis.commands);
        optional_string(json, "detail", note->detail);
        optional_string(json, "call", note->call);
        if (note->call)
            json_integer(json, "code", note->code);
        optional_integer(json, "kernels", (int64_t)note->kernel_count, 1);
        optional_integer(json, "processes", (int64_t)note->process_count, 1);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_runs(struct json *json, const struct profile *profile)
{
    json_array(json, "runs");
    array_each (run, &profile->runs) {
        json_object(json, NULL);
        optional_string(json, "command", run->command);
        optional_string(json, "directory", run->directory);
        optional_string(json, "label", run->label);
        optional_string(json, "revision", run->revision);
        if (run->dirty >= 0)
            json_bool(json, "dirty", run->dirty);
        optional_integer(json, "repetition", run->repetition, 0);
        optional_integer(json, "started_ns", run->started_ns, 0);
        optional_integer(json, "exit_code", run->exit_code, 0);
        optional_integer(json, "signal", run->signal, 1);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_processes(struct json *json, const struct profile *profile)
{
    json_array(json, "processes");
    array_each (process, &profile->processes) {
        const struct process_record *record = &process->record;

        json_line_object(json, NULL);
        json_integer(json, "run", process->run);
        optional_string(json, "host", record->host);
        optional_integer(json, "pid", record->pid, 0);
        optional_integer(json, "rank", record->rank, 0);
        json_bool(json, "complete", record->complete);
        json_bool(json, "simulated", record->simulated);
        optional_integer(json, "driver_version", record->driver_version, 1);
        optional_integer(json, "cupti_version", record->cupti_version, 1);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_devices(struct json *json, const struct profile *profile)
{
    json_array(json, "devices");
    array_each (device, &profile->devices) {
        const struct device_record *record = &device->record;

        json_line_object(json, NULL);
        json_integer(json, "process", device->process);
        json_integer(json, "ordinal", record->ordinal);
        optional_string(json, "name", record->name);
        optional_string(json, "uuid", record->uuid);
        optional_string(json, "arch", record->arch);
        optional_integer(json, "sm_count", record->sm_count, 1);
        optional_integer(json, "l2_bytes", record->l2_bytes, 1);
        optional_integer(json, "peak_bytes_per_second", record->peak_bytes_per_second, 1);
        optional_integer(json, "clock_hz", record->clock_hz, 1);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_ranges(struct json *json, const struct summary *summary)
{
    json_array(json, "ranges");
    array_each (range, &summary->ranges) {
        json_line_object(json, NULL);
        json_string(json, "path", range->path);
        write_totals(json, range->launches, range->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_copies(struct json *json, const struct summary *summary)
{
    json_array(json, "copies");
    for (enum copy_kind kind = 0; kind < COPY_KIND_COUNT; kind++) {
        const struct copy_totals *copies = &summary->copies[kind];

        if (copies->count == 0)
            continue;
        json_line_object(json, NULL);
        json_string(json, "kind", copy_kind_names[kind]);
        json_number(json, "count", (double)copies->count);
        json_number(json, "bytes", (double)copies->bytes);
        if (copies->total_ns > 0)
            json_number(json, "total_ns", copies->total_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_activity(struct json *json, const struct summary *summary)
{
    json_object(json, "device_activity");
    for (size_t kind = 0; kind < COUNT_OF(summary->activity); kind++) {
        const struct activity_totals *totals = &summary->activity[kind];

        if (totals->readings == 0)
            continue;
        json_line_object(json, activity_keys[kind]);
        json_number(json, "readings", (double)totals->readings);
        json_number(json, "mean", totals->mean_percent);
        json_number(json, "most", totals->most_percent);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_recording(struct json *json, const struct summary *summary)
{
    write_totals(json, summary->launches, summary->total_ns);
    json_number(json, "incomplete_processes", (double)summary->incomplete_processes);
    json_number(json, "dropped_records", (double)summary->dropped_records);
    json_number(json, "untimed_records", (double)summary->untimed_records);
    optional_integer(json, "world_size", summary->world_size, 1);
    write_ranks(json, summary->ranks.items, summary->ranks.count);
    write_ranges(json, summary);
    write_copies(json, summary);
    write_activity(json, summary);
    write_runs(json, &summary->profile);
    write_processes(json, &summary->profile);
    write_devices(json, &summary->profile);
}

void report_write_json(struct output *out, const struct summary *summary)
{
    report_write_json_with(out, summary, NULL);
}

void report_write_json_with(struct output *out, const struct summary *summary,
                            void (*more)(struct json *json, const struct variant *variant))
{
    struct json json = {out};

    json_object(&json, NULL);
    json_integer(&json, "format_version", JSON_FORMAT_VERSION);
    json_array(&json, "kernels");
    for (size_t i = 0; i < summary->variants.count && !out->failure; i++) {
        json_object(&json, NULL);
        write_kernel(&json, &summary->variants.items[i]);
        if (more)
            more(&json, &summary->variants.items[i]);
        json_end_object(&json);
    }
    json_end_array(&json);
    report_write_missing(&json, summary);
    if (summary->profile.store)
        write_recording(&json, summary);
    json_end_object(&json);
}
