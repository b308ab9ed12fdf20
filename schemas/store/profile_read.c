/* Loads a profile's small tables. Commands are masked here too, for profiles of older releases. */
#include "schemas/store/profile_read.h"

#include "base/text.h"
#include "schemas/store/row.h"
#include "schemas/store/secrets.h"

struct loader {
    struct profile *profile;
    struct site_record *next_site; /* the kernels' sites lie in one array, in order of kernel */
    int64_t free_sites;
};

static bool take_run(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    struct run_record run;
    int64_t id = row_integer(row, 0);

    run.key = row_required_text(row);
    run.command = secrets_mask(&profile->arena, row_text(row));
    run.directory = row_text(row);
    run.label = row_text(row);
    run.revision = row_text(row);
    run.dirty = row_integer(row, -1);
    run.repetition = row_integer(row, -1);
    run.started_ns = row_integer(row, -1);
    run.exit_code = row_integer(row, -1);
    run.signal = row_integer(row, -1);
    return array_push(&profile->ids->runs, id) && array_push(&profile->runs, run);
}

static bool take_process(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    int64_t id = row_integer(row, 0);
    struct process_row process = {.run = row_reference(row, &row->ids->runs)};
    struct process_record *record = &process.record;

    record->key = row_required_text(row);
    record->host = row_text(row);
    record->pid = row_integer(row, -1);
    record->command = secrets_mask(&profile->arena, row_text(row));
    record->job = row_text(row);
    record->rank = row_integer(row, -1);
    record->local_rank = row_integer(row, -1);
    record->world_size = row_integer(row, -1);
    record->started_ns = row_bounded_time(row_integer(row, 0));
    record->ended_ns = row_bounded_time(row_integer(row, -1));
    record->complete = row_integer(row, 0);
    record->simulated = row_integer(row, 0);
    record->driver_version = row_integer(row, 0);
    record->cupti_version = row_integer(row, 0);
    record->cupti_path = row_text(row);
    record->dropped_records = row_integer(row, 0);
    record->untimed_records = row_integer(row, 0);
    return array_push(&profile->ids->processes, id) && array_push(&profile->processes, process);
}

static bool take_device(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    int64_t id = row_integer(row, 0);
    struct device_row device = {.process = row_reference(row, &row->ids->processes)};

    device.record.ordinal = row_integer(row, 0);
    device.record.name = row_text(row);
    device.record.uuid = row_text(row);
    device.record.arch = row_text(row);
    device.record.sm_count = row_integer(row, 0);
    device.record.l2_bytes = row_integer(row, 0);
    device.record.peak_bytes_per_second = row_integer(row, 0);
    device.record.clock_hz = row_integer(row, 0);
    return array_push(&profile->ids->devices, id) && array_push(&profile->devices, device);
}

static bool take_kernel(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    struct kernel_record kernel = {0};
    int64_t id = row_integer(row, 0);

    kernel.mangled_name = row_required_text(row);
    kernel.name = row_required_text(row);
    kernel.arch = row_text(row);
    kernel.code_hash = row_integer(row, 0);
    kernel.module = row_text(row);
    kernel.ambiguous = row_integer(row, 0);
    return array_push(&profile->ids->kernels, id) && array_push(&profile->kernels, kernel);
}

static bool take_kernel_figure(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    uint32_t kernel = row_reference(row, &row->ids->kernels);

    if (kernel != NO_ROW)
        row_metric(row, &profile->kernels.items[kernel].figures);
    return true;
}

static bool take_kernel_site(void *context, struct row *row)
{
    struct loader *loader = context;
    uint32_t index = row_reference(row, &row->ids->kernels);

    if (index == NO_ROW || loader->free_sites == 0 || !row_site(row, loader->next_site))
        return true;

    struct kernel_record *kernel = &loader->profile->kernels.items[index];
    if (kernel->site_count++ == 0)
        kernel->sites = loader->next_site;
    loader->next_site++;
    loader->free_sites--;
    return true;
}

static bool take_shape(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    struct shape_row shape;
    int64_t id = row_integer(row, 0);

    shape.kernel = row_reference(row, &row->ids->kernels);
    shape.device = row_reference(row, &row->ids->devices);
    for (int axis = 0; axis < 3; axis++)
        shape.grid[axis] = row_integer(row, 0);
    for (int axis = 0; axis < 3; axis++)
        shape.block[axis] = row_integer(row, 0);
    shape.dynamic_shared_bytes = row_integer(row, 0);
    shape.occupancy = row_figure(row);
    shape.occupancy_limiter = row_text(row);
    return array_push(&profile->ids->shapes, id) && array_push(&profile->shapes, shape);
}

static bool take_range(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;

    return array_push(&profile->ids->ranges, row_integer(row, 0)) &&
           array_push(&profile->ranges, row_required_text(row));
}

static bool take_note(void *context, struct row *row)
{
    struct note_row note;

    note.run = row_reference(row, &row->ids->runs);
    note.process = row_optional_reference(row, &row->ids->processes);
    note.kernel = row_optional_reference(row, &row->ids->kernels);
    note.cause = row_cause(row);
    note.detail = row_text(row);
    note.call = row_text(row);
    note.code = row_integer(row, 0);
    return !note.cause || array_push(&((struct loader *)context)->profile->notes, note);
}

static bool take_fact(void *context, struct row *row)
{
    struct profile *profile = ((struct loader *)context)->profile;
    struct fact_row fact;

    fact.run = row_reference(row, &row->ids->runs);
    fact.process = row_optional_reference(row, &row->ids->processes);
    fact.key = row_required_text(row);
    fact.value = row_text(row);
    if (string_equal(fact.key, "command.elsewhere"))
        fact.value = secrets_mask(&profile->arena, fact.value);
    return array_push(&profile->facts, fact);
}

/* Each table comes after those that it refers to. */
static const struct query small_tables[] = {
    {"run",
     "SELECT id, key, command, directory, label, revision, dirty, repetition, started_ns, "
     "exit_code, signal FROM run ORDER BY id",
     take_run},
    {"process",
     "SELECT id, run_id, key, host, pid, command, job, rank, local_rank, world_size, started_ns, "
     "ended_ns, complete, simulated, driver_version, cupti_version, cupti_path, dropped_records, "
     "untimed_records FROM process ORDER BY id",
     take_process},
    {"device",
     "SELECT id, process_id, ordinal, name, uuid, arch, sm_count, l2_bytes, peak_bytes_per_second, "
     "clock_hz "
     "FROM device ORDER BY id",
     take_device},
    {"kernel",
     "SELECT id, mangled_name, name, arch, code_hash, module, ambiguous FROM kernel ORDER BY id",
     take_kernel},
    {"kernel_figure", "SELECT kernel_id, " METRIC_COLUMNS " FROM kernel_figure AS figure",
     take_kernel_figure},
    {"site",
     "SELECT kernel_id, " SITE_COLUMNS " FROM site WHERE kernel_id NOTNULL ORDER BY kernel_id, id",
     take_kernel_site},
    {"shape",
     "SELECT id, kernel_id, device_id, grid_x, grid_y, grid_z, block_x, block_y, block_z, "
     "dynamic_shared_bytes, occupancy, 'compiled', occupancy_bound, occupancy_cause, "
     "occupancy_limiter FROM shape ORDER BY id",
     take_shape},
    {"nvtx_range", "SELECT id, path FROM nvtx_range ORDER BY id", take_range},
    {"note",
     "SELECT run_id, process_id, kernel_id, cause, detail, call, code FROM note ORDER BY id",
     take_note},
    {"fact", "SELECT run_id, process_id, key, value FROM fact ORDER BY id", take_fact},
};

bool profile_open(struct profile *profile, const char *const *paths, size_t count,
                  struct error *err)
{
    struct loader loader = {profile};

    *profile = (struct profile){.store = store_open(paths, count, err)};
    if (!profile->store)
        return false;
    if (!sql_integer(store_database(profile->store), "SELECT count(kernel_id) FROM site",
                     &loader.free_sites, err))
        return error_wrap(err, "cannot read the profile");
    profile->ids = arena_new(&profile->arena, struct row_ids, 1);
    loader.next_site = arena_new(&profile->arena, struct site_record, loader.free_sites + 1);
    if (profile->arena.failed)
        return error_no_memory(err);
    for (size_t i = 0; i < COUNT_OF(small_tables); i++)
        if (!row_query(profile, &small_tables[i], &loader, &profile->arena, err))
            return false;
    return true;
}

void profile_close(struct profile *profile)
{
    if (profile->ids) {
        array_free(&profile->ids->runs);
        array_free(&profile->ids->processes);
        array_free(&profile->ids->devices);
        array_free(&profile->ids->kernels);
        array_free(&profile->ids->shapes);
        array_free(&profile->ids->ranges);
    }
    array_free(&profile->runs);
    array_free(&profile->processes);
    array_free(&profile->devices);
    array_free(&profile->kernels);
    array_free(&profile->shapes);
    array_free(&profile->ranges);
    array_free(&profile->notes);
    array_free(&profile->facts);
    arena_free(&profile->arena);
    store_close(profile->store);
    *profile = (struct profile){0};
}
