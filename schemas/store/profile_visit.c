/* Streams a profile's long tables. */
#include "schemas/store/profile_read.h"

#include <math.h>

#include "base/text.h"
#include "schemas/store/row.h"

struct visit {
    const struct profile_visitor *visitor;
    const struct row_ids *ids;
    bool dangling, out_of_memory, stopped;

    /* The sample whose figures are being gathered, from a row each. */
    bool gathering;
    int64_t sample_id;
    struct sample_row sample;
    struct figures figures;
};

static void step_launch(sqlite3_context *call, int count, sqlite3_value **columns)
{
    struct visit *visit = sqlite3_user_data(call);
    const struct profile_visitor *visitor = visit->visitor;
    struct launch_row launch = {
        .shape = row_index_of(&visit->ids->shapes, sqlite3_value_int64(columns[0])),
        .start_ns = row_bounded_time(sqlite3_value_int64(columns[1])),
        .duration_ns = row_bounded_time(sqlite3_value_int64(columns[2])),
        .timing = MIN((uint64_t)sqlite3_value_int64(columns[3]), TIMING_NONE),
        .stream = sqlite3_value_int(columns[4]),
        .in_graph = sqlite3_value_int(columns[5]),
        .range = row_index_of(&visit->ids->ranges, sqlite3_value_int64(columns[6])),
    };

    (void)count;
    if (launch.duration_ns < 0 || sqlite3_value_type(columns[2]) == SQLITE_NULL)
        launch.timing = TIMING_NONE;
    if (launch.timing == TIMING_NONE)
        launch.duration_ns = 0;
    visit->dangling = launch.shape == NO_ROW;
    visit->out_of_memory = !visit->dangling && !visitor->launch(visitor->context, &launch);
    visit->stopped = visitor->stop && *visitor->stop;
    if (visit->dangling || visit->out_of_memory || visit->stopped)
        sqlite3_result_error(call, "stopped", -1);
}

static void finish_launches(sqlite3_context *call)
{
    sqlite3_result_null(call);
}

#define VISIT_LAUNCHES \
    "SELECT visit(shape_id, start_ns, duration_ns, timing, stream, in_graph, range_id) FROM "

/*
 * An aggregate sees each row from inside SQLite's own loop, which costs half of what stepping out
 * for every row and column does.
 */
static bool visit_launches(sqlite3 *db, struct visit *visit, struct error *err)
{
    sqlite3_create_function(db, "visit", 7, SQLITE_UTF8, visit, NULL, step_launch, finish_launches);
    bool ok = sql_execute(db,
                          visit->visitor->in_time_order ? VISIT_LAUNCHES
                              "(SELECT * FROM launch ORDER BY start_ns, id LIMIT -1)"
                                                        : VISIT_LAUNCHES "launch",
                          err);

    sqlite3_create_function(db, "visit", 7, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    if (visit->dangling)
        return row_refuse_dangling("launch", err);
    if (visit->out_of_memory)
        return error_no_memory(err);
    return ok || visit->stopped || error_wrap(err, "cannot read the profile");
}

#define SELECT_COPIES "SELECT device_id, kind, bytes, start_ns, duration_ns, stream FROM copy"

static bool take_copy(void *context, struct row *row)
{
    const struct profile_visitor *visitor = ((struct visit *)context)->visitor;
    struct copy_row copy = {.device = row_reference(row, &row->ids->devices)};
    int kind = string_index(copy_kind_names, COPY_KIND_COUNT, row_word(row));

    copy.kind = MAX(kind, 0);
    copy.bytes = row_integer(row, 0);
    copy.start_ns = row_bounded_time(row_integer(row, 0));
    copy.duration_ns = row_bounded_time(row_integer(row, -1));
    copy.stream = row_integer(row, 0);
    return row->dangling || kind < 0 || visitor->copy(visitor->context, &copy);
}

static bool take_activity(void *context, struct row *row)
{
    const struct profile_visitor *visitor = ((struct visit *)context)->visitor;
    struct activity_row activity = {.device = row_reference(row, &row->ids->devices)};
    uint64_t kind = row_integer(row, -1);

    activity.kind = kind;
    activity.time_ns = row_bounded_time(row_integer(row, 0));
    activity.percent = row_real(row);
    return row->dangling || kind > ACTIVITY_DRAM_BUSY_TIME || !isfinite(activity.percent) ||
           visitor->activity(visitor->context, &activity);
}

#define SAMPLE_COLUMNS                                                                     \
    "shape_id, sample.source, ordinal = 0, max(weight, 1), max(represents, 0), executed, " \
    "blocks_sampled"

static struct sample_row take_sample(struct row *row)
{
    struct sample_row sample = {.shape = row_reference(row, &row->ids->shapes)};

    sample.source = source_from_name(row_word(row));
    sample.cold = row_integer(row, 0);
    sample.weight = row_integer(row, 1);
    sample.represents = row_integer(row, 0);

    int executed = string_index(executed_names, EXECUTED_COUNT, row_word(row));
    int64_t blocks_sampled = row_integer(row, 0);

    sample.simulation = (struct simulation_record){MAX(executed, 0), MAX(blocks_sampled, 0)};
    return sample;
}

static bool hand_over_sample(struct visit *visit)
{
    const struct profile_visitor *visitor = visit->visitor;

    return !visit->gathering || visitor->sample(visitor->context, &visit->sample, &visit->figures);
}

static bool take_sample_figure(void *context, struct row *row)
{
    struct visit *visit = context;
    int64_t id = row_integer(row, 0);

    if (!visit->gathering || id != visit->sample_id) {
        if (!hand_over_sample(visit))
            return false;
        visit->gathering = true;
        visit->sample_id = id;
        visit->figures = (struct figures){0};
    }
    visit->sample = take_sample(row);
    row_metric(row, &visit->figures);
    return true;
}

static bool take_sample_site(void *context, struct row *row)
{
    const struct profile_visitor *visitor = ((struct visit *)context)->visitor;
    struct sample_row sample = take_sample(row);
    struct site_record site;

    return row->dangling || !row_site(row, &site) ||
           visitor->site(visitor->context, &sample, &site);
}

bool profile_visit(const struct profile *profile, const struct profile_visitor *visitor,
                   struct error *err)
{
    const struct query copies = {
        "copy", visitor->in_time_order ? SELECT_COPIES " ORDER BY start_ns, id" : SELECT_COPIES,
        take_copy};
    static const struct query activity = {
        "device_activity", "SELECT device_id, kind, time_ns, percent FROM device_activity",
        take_activity};
    static const struct query samples = {
        "sample",
        "SELECT sample_id, " SAMPLE_COLUMNS ", " METRIC_COLUMNS " FROM sample_figure AS "
        "figure CROSS JOIN sample ON sample.id = sample_id ORDER BY sample_id",
        take_sample_figure};
    static const struct query sites = {"sample",
                                       "SELECT " SAMPLE_COLUMNS ", " SITE_COLUMNS
                                       " FROM site CROSS JOIN sample ON sample.id = sample_id",
                                       take_sample_site};
    struct visit visit = {visitor, profile->ids};

    if (visitor->launch && !visit_launches(store_database(profile->store), &visit, err))
        return false;

    bool ok = visit.stopped ||
              ((!visitor->copy || row_query(profile, &copies, &visit, NULL, err)) &&
               (!visitor->activity || row_query(profile, &activity, &visit, NULL, err)) &&
               (!visitor->sample || row_query(profile, &samples, &visit, NULL, err)) &&
               (hand_over_sample(&visit) || error_no_memory(err)) &&
               (!visitor->site || row_query(profile, &sites, &visit, NULL, err)));

    return ok;
}
