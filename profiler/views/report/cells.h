/* The words for a kernel's figures, which the terminal and the HTML page share. */
#pragma once

#include "analysis/profile/findings.h"
#include "profiler/formats/output.h"
#include "profiler/formats/units.h"

#define MARK_SIMULATED "~"
#define MARK_UNDER_COUNTERS "*"
#define MARK_MISSING "-"

struct cell {
    char text[96];
    enum style style;
    bool missing;
    double key; /* to sort by */
};

/* A value in its metric's unit, without marks. */
struct units metric_text(enum metric metric, double value);
/* The same with its marks, as in "~256 MiB" or "<=360 B". */
struct cell cell_figure(enum metric metric, struct figure figure);
struct cell cell_metric(const struct variant *variant, enum metric metric);
struct cell cell_count(double count);
/* "measured", "simulated estimate" or "missing: no-sample". */
struct cell cell_provenance(const struct variant *variant, enum metric metric);

struct cell cell_shape(const struct variant *variant);
struct cell cell_launches(const struct variant *variant);
struct cell cell_median(const struct variant *variant);
struct cell cell_time_share(const struct variant *variant);
struct cell cell_registers(const struct variant *variant);
struct cell cell_occupancy(const struct variant *variant);
struct cell cell_spills(const struct variant *variant);
struct cell cell_conflicts(const struct variant *variant);
/* The rate; without a time, the bytes of a launch. */
struct cell cell_dram(const struct variant *variant);
struct cell cell_peak(const struct variant *variant);
/* The resource, and how much of the time it explains; without a time, the floor. */
struct cell cell_busiest(const struct variant *variant);
struct cell cell_slowest_rank(const struct variant *variant);

/* What the sites of one line cost: "~1,048,576 wavefronts, 32x ideal". */
struct cell cell_site_cost(const struct site_record *site);
/* "shared load". */
const char *site_kind_text(enum site_kind kind);
/* Sixteen hexadecimal digits; empty for 0. */
struct units code_hash_text(uint64_t hash);
/* "2" or "1.6": a ratio to one decimal. */
struct units ways_text(double ways);
