/* Turns the columns of a query into a profile's values. For the readers in schemas/ alone. */
#pragma once

#include "schemas/store/profile_read.h"
#include "schemas/store/sql.h"

/* A table's ids in rising order, so that a row's position here is its index. */
typedef ARRAY(int64_t) id_list;

struct row_ids {
    id_list runs, processes, devices, kernels, shapes, ranges;
};

/* NO_ROW where there is no such id. */
uint32_t row_index_of(const id_list *ids, int64_t id);

/*
 * A cursor over the columns of the current row. Take them in separate statements: C fixes no order
 * for the parts of an initializer.
 */
struct row {
    sqlite3_stmt *statement;
    int column;
    const struct row_ids *ids;
    struct arena *arena; /* NULL where strings need only last for the row */
    bool dangling;
};

int64_t row_integer(struct row *row, int64_t if_null);
/* NaN unless the column holds a number. */
double row_real(struct row *row);
/* A word lasts for the row; a text is copied into its arena, and a required one is never NULL. */
const char *row_word(struct row *row);
const char *row_text(struct row *row);
const char *row_required_text(struct row *row);
/* A required reference to nothing sets `dangling`, which ends the query. */
uint32_t row_reference(struct row *row, const id_list *ids);
uint32_t row_optional_reference(struct row *row, const id_list *ids);
enum cause row_cause(struct row *row);

/* Takes a value, its source, its bound and its cause. */
struct figure row_figure(struct row *row);

#define METRIC_COLUMNS "metric, value, figure.source, bound, cause, low, high"
/* A metric that a later release added is passed over. */
void row_metric(struct row *row, struct figures *figures);

#define SITE_COLUMNS                                                                     \
    "kind, file, line, inlined_at, bytes, in_loop, instruction, ptx_line, width_bytes, " \
    "requests, wavefronts, conflicts, sectors, ideal_sectors, stride_bytes, "            \
    "lane_addresses, fixes, reread_bytes, in_host_memory, unpredictable"
/* False for a kind of site that a later release added. */
bool row_site(struct row *row, struct site_record *site);

/* Times are kept small enough that the sum of any three fits; the limit is in the year 2067. */
static inline int64_t row_bounded_time(int64_t time_ns)
{
    return MAX(MIN(time_ns, INT64_MAX / 3), INT64_MIN / 3);
}

struct query {
    const char *table, *sql;
    bool (*take)(void *context, struct row *row); /* false when memory runs out */
};

/* Hands each row to `take`. `arena` may be NULL. */
bool row_query(const struct profile *profile, const struct query *query, void *context,
               struct arena *arena, struct error *err);
bool row_refuse_dangling(const char *table, struct error *err);
