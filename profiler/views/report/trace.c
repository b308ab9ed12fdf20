/*
 * The report as a Chrome trace, for Perfetto. Each process of the profile is a process there, and
 * each stream of each device a thread. Events are streamed, so its size costs no memory.
 */
#include "profiler/views/report/view.h"

#include <stdio.h>

#include "analysis/binary/names.h"
#include "profiler/formats/json.h"
#include "profiler/formats/units.h"

/* No GPU runs more kernels at once. */
#define MOST_LANES 128

struct thread {
    int64_t id, free_from_ns;
};

struct trace {
    struct json json;
    const struct summary *summary;
    const struct profile *profile;
    int64_t origin_ns;  /* the first process's start */
    const char **names; /* by kernel, without signatures */
    struct map threads; /* from device, stream and lane */
    int64_t last_thread;
    struct arena arena;
};

static void start_event(struct trace *trace, const char *phase, const char *name, uint32_t process)
{
    json_line_object(&trace->json, NULL);
    json_string(&trace->json, "ph", phase);
    json_string(&trace->json, "name", name);
    json_integer(&trace->json, "pid", process + 1);
}

static void end_with_name(struct trace *trace, const char *name)
{
    json_object(&trace->json, "args");
    json_string(&trace->json, "name", name);
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void name_processes(struct trace *trace)
{
    struct text name = {0};

    for (uint32_t i = 0; i < trace->profile->processes.count; i++) {
        const struct process_record *process = &trace->profile->processes.items[i].record;

        text_clear(&name);
        if (process->rank >= 0)
            text_printf(&name, "rank %d, ", process->rank);
        text_printf(&name, "%s pid %d%s", process->host ? process->host : "", process->pid,
                    process->simulated ? " (simulated device: no GPU times)" : "");
        start_event(trace, "M", "process_name", i);
        end_with_name(trace, text_string(&name));
    }
    text_free(&name);
}

struct work {
    const char *name, *category;
    uint32_t device, stream;
    bool is_copy;
    int64_t start_ns, duration_ns; /* work without a duration is an instant */
};

static void name_thread(struct trace *trace, const struct work *work, uint32_t lane)
{
    const struct device_row *device = &trace->profile->devices.items[work->device];
    struct text name = {0};

    text_printf(&name, "GPU %d stream %u%s", device->record.ordinal, work->stream,
                work->is_copy ? " copies" : "");
    if (lane > 0)
        text_printf(&name, " (%u)", lane + 1);
    start_event(trace, "M", "thread_name", device->process);
    json_integer(&trace->json, "tid", trace->last_thread);
    end_with_name(trace, text_string(&name));
    text_free(&name);
}

/*
 * Viewers drop a slice that overlaps another on its thread, and kernels of one stream do overlap in
 * graphs and under dependent launch. So each takes the stream's first lane that is free by then.
 * 0 when memory runs out.
 */
static int64_t thread_of(struct trace *trace, const struct work *work)
{
    for (uint32_t lane = 0;; lane++) {
        const uint32_t key[] = {work->device, work->stream, work->is_copy, lane};
        struct map_entry *known = map_insert(&trace->threads, key, sizeof key);

        if (known && !known->pointer)
            known->pointer = arena_new(&trace->arena, struct thread, 1);
        if (!known || !known->pointer)
            return 0;

        struct thread *thread = known->pointer;
        if (thread->id == 0) {
            thread->id = ++trace->last_thread;
            name_thread(trace, work, lane);
        } else if (thread->free_from_ns > work->start_ns && lane + 1 < MOST_LANES) {
            continue;
        }
        thread->free_from_ns = work->start_ns + MAX(work->duration_ns, 0);
        return thread->id;
    }
}

static void write_timestamp(struct trace *trace, uint32_t process, int64_t time_ns)
{
    int64_t offset_ns =
        trace->profile->processes.items[process].record.started_ns - trace->origin_ns;

    json_thousandths(&trace->json, "ts", MAX(offset_ns + time_ns, 0));
}

/* Leaves the event's arguments open. */
static bool start_work(struct trace *trace, struct work work)
{
    uint32_t process = trace->profile->devices.items[work.device].process;
    int64_t thread = thread_of(trace, &work);

    start_event(trace, work.duration_ns < 0 ? "i" : "X", work.name, process);
    json_integer(&trace->json, "tid", thread);
    json_string(&trace->json, "cat", work.category);
    write_timestamp(trace, process, work.start_ns);
    if (work.duration_ns >= 0)
        json_thousandths(&trace->json, "dur", work.duration_ns);
    json_object(&trace->json, "args");
    return thread != 0;
}

static void end_work(struct trace *trace)
{
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static bool write_launch(void *context, const struct launch_row *launch)
{
    static const char *const categories[] = {
        [TIMING_TRACED] = "kernel",
        [TIMING_UNDER_COUNTERS] = "kernel under counters",
        [TIMING_NONE] = "kernel without a time",
    };
    struct trace *trace = context;
    const struct shape_row *shape = &trace->profile->shapes.items[launch->shape];

    if (!summary_selects(trace->summary, launch))
        return true;

    bool ok = start_work(trace, (struct work){
                                    trace->names[shape->kernel],
                                    categories[launch->timing],
                                    shape->device,
                                    launch->stream,
                                    false,
                                    launch->start_ns,
                                    launch->timing == TIMING_NONE ? -1 : launch->duration_ns,
                                });
    json_string(&trace->json, "grid", units_shape(shape->grid).text);
    json_string(&trace->json, "block", units_shape(shape->block).text);
    if (launch->range != NO_ROW)
        json_string(&trace->json, "range", trace->profile->ranges.items[launch->range]);
    if (launch->in_graph)
        json_bool(&trace->json, "in_graph", true);
    end_work(trace);
    return ok;
}

static bool write_copy(void *context, const struct copy_row *copy)
{
    struct trace *trace = context;
    bool ok =
        start_work(trace, (struct work){copy_kind_names[copy->kind], "copy", copy->device,
                                        copy->stream, true, copy->start_ns, copy->duration_ns});

    json_number(&trace->json, "bytes", (double)copy->bytes);
    end_work(trace);
    return ok;
}

static bool write_reading(void *context, const struct activity_row *reading)
{
    struct trace *trace = context;
    const struct device_row *device = &trace->profile->devices.items[reading->device];
    char name[32];

    snprintf(name, sizeof name, "whole GPU %d", device->record.ordinal);
    start_event(trace, "C", name, device->process);
    write_timestamp(trace, device->process, reading->time_ns);
    json_object(&trace->json, "args");
    json_number(&trace->json, activity_keys[reading->kind], reading->percent);
    end_work(trace);
    return true;
}

static bool write_events(struct trace *trace, struct error *err)
{
    const struct profile *profile = trace->profile;
    const struct profile_visitor visitor = {trace,
                                            write_launch,
                                            write_copy,
                                            write_reading,
                                            .stop = &trace->json.out->failure,
                                            .in_time_order = true};

    trace->names = arena_new(&trace->arena, const char *, profile->kernels.count + 1);
    for (size_t i = 0; trace->names && i < profile->kernels.count; i++)
        trace->names[i] = name_without_signature(&trace->arena, profile->kernels.items[i].name);
    if (trace->arena.failed)
        return error_no_memory(err);
    array_each (process, &profile->processes)
        trace->origin_ns = MIN(trace->origin_ns, process->record.started_ns);
    /* Threads are numbered past every process, since one with its process's id is the main one. */
    trace->last_thread = (int64_t)profile->processes.count;
    name_processes(trace);
    return profile_visit(profile, &visitor, err);
}

bool view_write_trace(struct output *out, const struct view *view, struct error *err)
{
    struct trace trace = {{out}, view->summary, &view->summary->profile, INT64_MAX};

    json_object(&trace.json, NULL);
    json_string(&trace.json, "displayTimeUnit", "ns");
    json_array(&trace.json, "traceEvents");

    bool ok = write_events(&trace, err);
    json_end_array(&trace.json);
    json_end_object(&trace.json);
    map_free(&trace.threads);
    arena_free(&trace.arena);
    return ok;
}
