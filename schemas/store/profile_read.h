/*
 * Reads a profile: its small tables into memory, and its long ones as streams. Rows refer to each
 * other by their index in these arrays, never by the stored id. A row that refers to nothing makes
 * the read fail, so an index is always valid.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "schemas/store/store.h"
#include "schemas/tables/record.h"

#define NO_ROW UINT32_MAX

struct process_row {
    struct process_record record;
    uint32_t run;
};

struct device_row {
    struct device_record record; /* 0 where a number is unknown */
    uint32_t process;
};

struct shape_row {
    uint32_t kernel, device;
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    struct figure occupancy;
    const char *occupancy_limiter;
};

struct note_row {
    enum cause cause;
    uint32_t run, process, kernel; /* the last two may be NO_ROW */
    const char *detail, *call;
    int code;
};

struct fact_row {
    uint32_t run, process; /* NO_ROW for the launcher's */
    const char *key, *value;
};

struct profile {
    struct store *store;
    ARRAY(struct run_record) runs;
    ARRAY(struct process_row) processes;
    ARRAY(struct device_row) devices;
    ARRAY(struct kernel_record) kernels;
    ARRAY(struct shape_row) shapes;
    ARRAY(const char *) ranges;
    ARRAY(struct note_row) notes;
    ARRAY(struct fact_row) facts;
    struct arena arena;
    struct row_ids *ids;
};

/* Takes its arguments as store_open does. Call profile_close even after a failure. */
bool profile_open(struct profile *profile, const char *const *paths, size_t count,
                  struct error *err);
/* Accepts a zeroed profile. */
void profile_close(struct profile *profile);

struct launch_row {
    uint32_t shape, range; /* the range may be NO_ROW */
    uint32_t stream;
    enum timing timing;
    bool in_graph;
    int64_t start_ns; /* since its process started */
    int64_t duration_ns;
};

struct copy_row {
    uint32_t device, stream;
    enum copy_kind kind;
    uint64_t bytes;
    int64_t start_ns, duration_ns; /* the duration is -1 where there is none */
};

struct activity_row {
    uint32_t device;
    enum activity_kind kind;
    int64_t time_ns;
    double percent;
};

struct sample_row {
    uint32_t shape;
    enum source source;
    bool cold; /* the shape's first launch */
    uint64_t weight;
    uint64_t represents;                 /* 0 where the profile does not say */
    struct simulation_record simulation; /* its string lasts for the call alone */
};

/* Each may be NULL, and its table is then not read. Returning false means out of memory. */
struct profile_visitor {
    void *context;
    bool (*launch)(void *context, const struct launch_row *launch);
    bool (*copy)(void *context, const struct copy_row *copy);
    bool (*activity)(void *context, const struct activity_row *activity);
    bool (*sample)(void *context, const struct sample_row *sample, const struct figures *figures);
    /* After every sample. The site's strings last for the call alone. */
    bool (*site)(void *context, const struct sample_row *sample, const struct site_record *site);
    /* Optional. The visit ends early, and succeeds, once this is not 0. */
    const int *stop;
    /* Each process's launches, and its copies, come in order of start. That takes a sort. */
    bool in_time_order;
};

bool profile_visit(const struct profile *profile, const struct profile_visitor *visitor,
                   struct error *err);
