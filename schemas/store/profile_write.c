#include "schemas/store/profile_write.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "schemas/store/database.h"
#include "schemas/store/secrets.h"

/* Launches go in this many at a time, which halves SQLite's work for each. */
#define LAUNCHES_PER_INSERT 64

#define THE_PROCESS "(SELECT max(id) FROM process)"

enum statement {
    PUT_RUN,
    PUT_PROCESS,
    PUT_DEVICE,
    PUT_KERNEL,
    PUT_KERNEL_FIGURE,
    PUT_SHAPE,
    PUT_RANGE,
    PUT_SAMPLE,
    PUT_SAMPLE_FIGURE,
    ADD_SAMPLE_WEIGHT,
    WEIGH_SAMPLE,
    PUT_SITE,
    PUT_LAUNCH,
    PUT_LAUNCHES,
    PUT_COPY,
    PUT_ACTIVITY,
    PUT_NOTE,
    PUT_FACT,
    STATEMENT_COUNT
};

static const struct {
    const char *head, *row;
    int rows;
} statements[STATEMENT_COUNT] = {
    [PUT_RUN] = {"REPLACE INTO run VALUES", "(1, ?,?,?,?,?,?,?,?,?,?,?)"},
    [PUT_PROCESS] = {"REPLACE INTO process VALUES", "(1, ?, 1, ?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"},
    [PUT_DEVICE] = {"INSERT INTO device VALUES", "(?, 1, ?,?,?,?,?,?,?,?)"},
    [PUT_KERNEL] = {"INSERT INTO kernel VALUES", "(?,?,?,?,?,?,?)"},
    [PUT_KERNEL_FIGURE] = {"INSERT INTO kernel_figure VALUES", "(?,?,?,?,?,?,?,?)"},
    [PUT_SHAPE] = {"INSERT INTO shape VALUES", "(?,?,?,?,?,?,?,?,?,?,?,?,?,?)"},
    [PUT_RANGE] = {"INSERT INTO nvtx_range VALUES", "(?,?)"},
    [PUT_SAMPLE] = {"INSERT INTO sample VALUES", "(?,?,?,?,?,?,?, NULL)"},
    [PUT_SAMPLE_FIGURE] = {"INSERT INTO sample_figure VALUES", "(?,?,?,?,?,?,?,?)"},
    [ADD_SAMPLE_WEIGHT] = {"UPDATE sample", "SET weight = weight + ? WHERE id = ?"},
    [WEIGH_SAMPLE] = {"UPDATE sample", "SET weight = ?, represents = ? WHERE id = ?"},
    [PUT_SITE] = {"INSERT INTO site VALUES", "(NULL, ?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"},
    [PUT_LAUNCH] = {"INSERT INTO launch VALUES", "(NULL, ?,?,?,?,?,?,?)"},
    /* OR FAIL spares SQLite a journal for undoing the one statement. */
    [PUT_LAUNCHES] = {"INSERT OR FAIL INTO launch VALUES", "(NULL, ?,?,?,?,?,?,?)",
                      LAUNCHES_PER_INSERT},
    [PUT_COPY] = {"INSERT INTO copy VALUES", "(NULL, ?,?,?,?,?,?)"},
    [PUT_ACTIVITY] = {"INSERT INTO device_activity VALUES", "(NULL, ?,?,?,?)"},
    [PUT_NOTE] = {"INSERT INTO note VALUES", "(NULL, 1, " THE_PROCESS ", ?,?,?,?,?)"},
    [PUT_FACT] = {"INSERT INTO fact VALUES", "(NULL, 1, " THE_PROCESS ", ?,?)"},
};

struct profile_writer {
    sqlite3 *db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    int64_t origin_ns;
    struct arena masked_commands;
    bool failed;
    struct error failure;
};

/* A statement that is being filled from left to right. After a failure it has no statement. */
struct row {
    struct profile_writer *writer;
    sqlite3_stmt *statement;
    int filled;
};

static sqlite3_stmt *prepare(struct profile_writer *writer, enum statement which)
{
    struct text sql = {0};

    text_printf(&sql, "%s %s", statements[which].head, statements[which].row);
    for (int i = 1; i < statements[which].rows; i++)
        text_printf(&sql, ",%s", statements[which].row);
    sqlite3_stmt *statement =
        sql.failed ? NULL : sql_prepare(writer->db, sql.data, &writer->failure);

    if (sql.failed)
        error_no_memory(&writer->failure);
    text_free(&sql);
    writer->failed = !statement;
    return statement;
}

static struct row row_begin(struct profile_writer *writer, enum statement which)
{
    if (!writer->failed && !writer->prepared[which])
        writer->prepared[which] = prepare(writer, which);
    return (struct row){writer, writer->failed ? NULL : writer->prepared[which]};
}

static void row_end(struct row *row)
{
    if (row->statement && sqlite3_step(row->statement) != SQLITE_DONE) {
        sql_failed(row->writer->db, &row->writer->failure);
        row->writer->failed = true;
    }
    sqlite3_reset(row->statement);
}

static void put_integer_if(struct row *row, bool known, int64_t value)
{
    if (!row->statement)
        return;
    if (known)
        sqlite3_bind_int64(row->statement, ++row->filled, value);
    else
        sqlite3_bind_null(row->statement, ++row->filled);
}

static void put_integer(struct row *row, int64_t value)
{
    put_integer_if(row, true, value);
}

static void put_unless_negative(struct row *row, int64_t value)
{
    put_integer_if(row, value >= 0, value);
}

static void put_positive(struct row *row, int64_t value)
{
    put_integer_if(row, value > 0, value);
}

static void put_real_if(struct row *row, bool known, double value)
{
    /* SQLite stores a NaN as NULL. */
    if (row->statement)
        sqlite3_bind_double(row->statement, ++row->filled, known ? value : NAN);
}

static void put_text(struct row *row, const char *text)
{
    if (row->statement)
        sqlite3_bind_text(row->statement, ++row->filled, text, -1, SQLITE_STATIC);
}

static struct profile_writer *begin(const char *path, bool create, const char *sql,
                                    struct error *err)
{
    struct profile_writer *writer = calloc(1, sizeof *writer);

    if (!writer) {
        error_no_memory(err);
        return NULL;
    }
    writer->db = database_open(path, create, &writer->failure);
    writer->failed = !writer->db || !sql_execute(writer->db, sql, &writer->failure) ||
                     (create && !database_create_schema(writer->db, &writer->failure));
    if (!writer->failed)
        return writer;
    profile_commit(writer, err);
    return NULL;
}

struct profile_writer *profile_begin(const char *path, bool create, int64_t origin_ns,
                                     struct error *err)
{
    /* The journal undoes a commit that SIGKILL cuts short; that needs no fsync. */
    struct profile_writer *writer = begin(path, create, "PRAGMA synchronous = OFF; BEGIN", err);

    if (writer)
        writer->origin_ns = origin_ns;
    return writer;
}

bool profile_commit(struct profile_writer *writer, struct error *err)
{
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(writer->prepared[i]);
    bool ok = !writer->failed && sql_execute(writer->db, "COMMIT", &writer->failure);

    if (!ok)
        error_format(err, "%s", writer->failure.message);
    sqlite3_close(writer->db);
    arena_free(&writer->masked_commands);
    free(writer);
    return ok;
}

bool profile_put_last_note(const char *path, const struct note_record *note)
{
    struct profile_writer *writer =
        begin(path, false, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN", NULL);

    if (!writer)
        return false;
    profile_put_note(writer, note);
    return profile_commit(writer, NULL);
}

void profile_put_run(struct profile_writer *writer, const struct run_record *run)
{
    struct row row = row_begin(writer, PUT_RUN);

    put_text(&row, run->key);
    put_text(&row, secrets_mask(&writer->masked_commands, run->command));
    put_text(&row, run->directory);
    put_text(&row, run->label);
    put_text(&row, run->revision);
    put_unless_negative(&row, run->dirty);
    put_unless_negative(&row, run->repetition);
    put_positive(&row, run->started_ns);
    put_unless_negative(&row, run->exit_code);
    put_positive(&row, run->signal);
    put_text(&row, WARPSTAT_VERSION);
    row_end(&row);
}

void profile_put_process(struct profile_writer *writer, const struct process_record *process)
{
    struct row row = row_begin(writer, PUT_PROCESS);

    put_text(&row, process->key);
    put_text(&row, process->host);
    put_positive(&row, process->pid);
    put_text(&row, secrets_mask(&writer->masked_commands, process->command));
    put_text(&row, process->job);
    put_unless_negative(&row, process->rank);
    put_unless_negative(&row, process->local_rank);
    put_positive(&row, process->world_size);
    put_integer(&row, process->started_ns);
    put_positive(&row, process->ended_ns);
    put_integer(&row, process->complete);
    put_integer(&row, process->simulated);
    put_positive(&row, process->driver_version);
    put_positive(&row, process->cupti_version);
    put_text(&row, process->cupti_path);
    put_integer(&row, process->dropped_records);
    put_integer(&row, process->untimed_records);
    row_end(&row);
}

void profile_put_device(struct profile_writer *writer, uint32_t id,
                        const struct device_record *device)
{
    struct row row = row_begin(writer, PUT_DEVICE);

    put_integer(&row, id);
    put_unless_negative(&row, device->ordinal);
    put_text(&row, device->name);
    put_text(&row, device->uuid);
    put_text(&row, device->arch);
    put_positive(&row, device->sm_count);
    put_positive(&row, device->l2_bytes);
    put_positive(&row, device->peak_bytes_per_second);
    put_positive(&row, device->clock_hz);
    row_end(&row);
}

static void put_figures(struct profile_writer *writer, enum statement which, uint32_t owner_id,
                        const struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure figure = figures->of[metric];

        if (!figure_known(figure) && !figure.cause)
            continue;
        struct row row = row_begin(writer, which);

        put_integer(&row, owner_id);
        put_text(&row, metric_table[metric].key);
        put_real_if(&row, figure_known(figure), figure.value);
        put_text(&row, source_name(figure.source));
        put_text(&row, bound_name(figure.bound));
        put_text(&row, cause_table[figure.cause].id);
        put_real_if(&row, figure_has_range(figure), figure.low);
        put_real_if(&row, figure_has_range(figure), figure.high);
        row_end(&row);
    }
}

static void put_site(struct profile_writer *writer, uint32_t kernel_id, uint32_t sample_id,
                     const struct site_record *site)
{
    struct row row = row_begin(writer, PUT_SITE);
    bool simulated = sample_id;

    put_positive(&row, kernel_id);
    put_positive(&row, sample_id);
    put_text(&row, site_kind_names[site->kind]);
    put_text(&row, site->file);
    put_positive(&row, site->line);
    put_text(&row, site->inlined_at);
    put_integer_if(&row, !simulated, site->bytes);
    put_integer_if(&row, !simulated, site->in_loop);
    put_text(&row, site->instruction);
    put_positive(&row, site->ptx_line);
    put_positive(&row, site->width_bytes);
    put_integer_if(&row, simulated, site->requests);
    put_integer_if(&row, simulated, site->wavefronts);
    put_integer_if(&row, simulated, site->conflicts);
    put_integer_if(&row, simulated, site->sectors);
    put_integer_if(&row, simulated, site->ideal_sectors);
    put_integer_if(&row, site->has_stride, site->stride_bytes);
    put_text(&row, site->lane_addresses);
    put_text(&row, site->fixes);
    put_integer_if(&row, simulated, site->reread_bytes);
    put_integer_if(&row, simulated, site->in_host_memory);
    put_integer_if(&row, simulated, site->is_unpredictable);
    row_end(&row);
}

void profile_put_kernel(struct profile_writer *writer, uint32_t id,
                        const struct kernel_record *kernel)
{
    struct row row = row_begin(writer, PUT_KERNEL);

    put_integer(&row, id);
    put_text(&row, kernel->mangled_name);
    put_text(&row, kernel->name ? kernel->name : kernel->mangled_name);
    put_text(&row, kernel->arch);
    put_integer_if(&row, kernel->code_hash, (int64_t)kernel->code_hash);
    put_text(&row, kernel->module);
    put_integer(&row, kernel->ambiguous);
    row_end(&row);
    put_figures(writer, PUT_KERNEL_FIGURE, id, &kernel->figures);
    for (size_t i = 0; i < kernel->site_count; i++)
        put_site(writer, id, 0, &kernel->sites[i]);
}

void profile_put_shape(struct profile_writer *writer, uint32_t id, const struct shape_record *shape)
{
    struct row row = row_begin(writer, PUT_SHAPE);

    put_integer(&row, id);
    put_integer(&row, shape->kernel_id);
    put_integer(&row, shape->device_id);
    for (int axis = 0; axis < 3; axis++)
        put_integer(&row, shape->grid[axis]);
    for (int axis = 0; axis < 3; axis++)
        put_integer(&row, shape->block[axis]);
    put_integer(&row, shape->dynamic_shared_bytes);
    put_real_if(&row, figure_known(shape->occupancy), shape->occupancy.value);
    put_text(&row, bound_name(shape->occupancy.bound));
    put_text(&row, cause_table[shape->occupancy.cause].id);
    put_text(&row, shape->occupancy_limiter);
    row_end(&row);
}

void profile_put_range(struct profile_writer *writer, uint32_t id, const char *path)
{
    struct row row = row_begin(writer, PUT_RANGE);

    put_integer(&row, id);
    put_text(&row, path);
    row_end(&row);
}

void profile_put_sample(struct profile_writer *writer, uint32_t id,
                        const struct sample_record *sample)
{
    struct row row = row_begin(writer, PUT_SAMPLE);

    put_integer(&row, id);
    put_integer(&row, sample->shape_id);
    put_text(&row, source_name(sample->source));
    put_integer(&row, sample->ordinal);
    put_integer(&row, MAX(sample->weight, 1));
    put_text(&row, executed_names[sample->simulation.executed]);
    put_positive(&row, sample->simulation.blocks_sampled);
    row_end(&row);
    put_figures(writer, PUT_SAMPLE_FIGURE, id, &sample->figures);
    for (size_t i = 0; i < sample->site_count; i++)
        put_site(writer, 0, id, &sample->sites[i]);
}

void profile_add_sample_weight(struct profile_writer *writer, uint32_t id, uint64_t weight)
{
    struct row row = row_begin(writer, ADD_SAMPLE_WEIGHT);

    put_integer(&row, weight);
    put_integer(&row, id);
    row_end(&row);
}

void profile_weigh_sample(struct profile_writer *writer, uint32_t id, uint64_t weight,
                          uint64_t represents)
{
    struct row row = row_begin(writer, WEIGH_SAMPLE);

    put_integer(&row, weight);
    put_positive(&row, represents);
    put_integer(&row, id);
    row_end(&row);
}

static void put_time(struct row *row, int64_t time_ns)
{
    put_integer_if(row, time_ns > 0, time_ns - row->writer->origin_ns);
}

void profile_put_launches(struct profile_writer *writer, const struct launch_record *launches,
                          size_t count)
{
    while (count) {
        size_t rows = count < LAUNCHES_PER_INSERT ? 1 : LAUNCHES_PER_INSERT;
        struct row row = row_begin(writer, rows == 1 ? PUT_LAUNCH : PUT_LAUNCHES);

        for (count -= rows; rows; rows--, launches++) {
            put_integer(&row, launches->shape_id);
            put_time(&row, launches->start_ns);
            put_integer_if(&row, launches->timing != TIMING_NONE && launches->duration_ns >= 0,
                           launches->duration_ns);
            put_integer(&row, launches->timing);
            put_integer(&row, launches->stream);
            put_integer(&row, launches->in_graph);
            put_positive(&row, launches->range_id);
        }
        row_end(&row);
    }
}

void profile_put_copy(struct profile_writer *writer, const struct copy_record *copy)
{
    struct row row = row_begin(writer, PUT_COPY);

    put_integer(&row, copy->device_id);
    put_text(&row, copy_kind_names[copy->kind]);
    put_integer(&row, copy->bytes);
    put_time(&row, copy->start_ns);
    put_unless_negative(&row, copy->duration_ns);
    put_integer(&row, copy->stream);
    row_end(&row);
}

void profile_put_activity(struct profile_writer *writer, const struct activity_record *activity)
{
    struct row row = row_begin(writer, PUT_ACTIVITY);

    put_integer(&row, activity->device_id);
    put_integer(&row, activity->kind);
    put_time(&row, activity->time_ns);
    put_real_if(&row, true, activity->percent);
    row_end(&row);
}

void profile_put_note(struct profile_writer *writer, const struct note_record *note)
{
    if (note->cause == CAUSE_NONE)
        return;
    struct row row = row_begin(writer, PUT_NOTE);

    put_positive(&row, note->kernel_id);
    put_text(&row, cause_table[note->cause].id);
    put_text(&row, note->detail);
    put_text(&row, note->call);
    put_integer_if(&row, note->call, note->code);
    row_end(&row);
}

void profile_put_fact(struct profile_writer *writer, const char *key, const char *value)
{
    struct row row = row_begin(writer, PUT_FACT);

    put_text(&row, key);
    put_text(&row, value);
    row_end(&row);
}
