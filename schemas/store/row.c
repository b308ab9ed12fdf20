#include "schemas/store/row.h"

#include <math.h>

#include "base/text.h"

uint32_t row_index_of(const id_list *ids, int64_t id)
{
    size_t low = 0, high = ids->count;

    if (id > 0 && (uint64_t)id <= high && ids->items[id - 1] == id)
        return (uint32_t)(id - 1);
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (ids->items[middle] == id)
            return (uint32_t)middle;
        if (ids->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_ROW;
}

int64_t row_integer(struct row *row, int64_t if_null)
{
    return sql_integer_or(row->statement, row->column++, if_null);
}

double row_real(struct row *row)
{
    int column = row->column++, type = sqlite3_column_type(row->statement, column);

    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return NAN;
    return sqlite3_column_double(row->statement, column);
}

const char *row_word(struct row *row)
{
    return sql_text(row->statement, row->column++);
}

const char *row_text(struct row *row)
{
    return row->arena ? arena_strdup(row->arena, row_word(row)) : row_word(row);
}

const char *row_required_text(struct row *row)
{
    const char *text = row_text(row);

    return text ? text : "";
}

uint32_t row_reference(struct row *row, const id_list *ids)
{
    uint32_t index = row_index_of(ids, row_integer(row, 0));

    row->dangling |= index == NO_ROW;
    return index;
}

uint32_t row_optional_reference(struct row *row, const id_list *ids)
{
    return row_index_of(ids, row_integer(row, 0));
}

enum cause row_cause(struct row *row)
{
    const char *id = row_word(row);
    enum cause cause = cause_from_id(id);

    return id && !cause ? CAUSE_UNKNOWN_TO_READER : cause;
}

struct figure row_figure(struct row *row)
{
    struct figure figure = {.value = row_real(row)};

    figure.source = source_from_name(row_word(row));
    figure.bound = bound_from_name(row_word(row));
    figure.cause = row_cause(row);
    return figure_known(figure) && isfinite(figure.value) ? figure : figure_missing(figure.cause);
}

void row_metric(struct row *row, struct figures *figures)
{
    enum metric metric = metric_from_key(row_word(row));
    struct figure figure = row_figure(row);
    double low = row_real(row);
    double high = row_real(row);

    if (figure_known(figure) && isfinite(low) && isfinite(high) && low <= high) {
        figure.low = low;
        figure.high = high;
    }
    if (metric < METRIC_COUNT)
        figures->of[metric] = figure;
}

bool row_site(struct row *row, struct site_record *site)
{
    int kind = string_index(site_kind_names, SITE_KIND_COUNT, row_word(row));

    site->kind = MAX(kind, 0);
    site->file = row_text(row);
    site->line = row_integer(row, 0);
    site->inlined_at = row_text(row);
    site->bytes = row_integer(row, 0);
    site->in_loop = row_integer(row, 0);
    site->instruction = row_text(row);
    site->ptx_line = row_integer(row, 0);
    site->width_bytes = row_integer(row, 0);
    site->requests = row_integer(row, 0);
    site->wavefronts = row_integer(row, 0);
    site->conflicts = row_integer(row, 0);
    site->sectors = row_integer(row, 0);
    site->ideal_sectors = row_integer(row, 0);
    site->stride_bytes = row_integer(row, INT64_MIN);
    site->has_stride = site->stride_bytes != INT64_MIN;
    site->stride_bytes *= site->has_stride;
    site->lane_addresses = row_text(row);
    site->fixes = row_text(row);
    site->reread_bytes = row_integer(row, 0);
    site->in_host_memory = row_integer(row, 0);
    site->is_unpredictable = row_integer(row, 0);
    return kind >= 0;
}

bool row_refuse_dangling(const char *table, struct error *err)
{
    return error_set(err, "the profile is damaged: a row of '%s' refers to nothing", table);
}

bool row_query(const struct profile *profile, const struct query *query, void *context,
               struct arena *arena, struct error *err)
{
    sqlite3 *db = store_database(profile->store);
    struct row row = {sql_prepare(db, query->sql, err), .ids = profile->ids, .arena = arena};
    bool ok = row.statement != NULL;
    int result = SQLITE_DONE;

    while (ok && !row.dangling && (result = sqlite3_step(row.statement)) == SQLITE_ROW) {
        row.column = 0;
        ok = (query->take(context, &row) && !(arena && arena->failed)) || error_no_memory(err);
    }
    if (row.dangling)
        ok = row_refuse_dangling(query->table, err);
    else if (!row.statement || (ok && result != SQLITE_DONE && !sql_failed(db, err)))
        ok = error_wrap(err, "cannot read the profile");
    sqlite3_finalize(row.statement);
    return ok;
}
