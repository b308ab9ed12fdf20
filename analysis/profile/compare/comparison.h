/* Revisions side by side. The first is the baseline, and each later one is compared with it. */
#pragma once

#include "analysis/profile/compare/shift.h"
#include "analysis/profile/compiled.h"

/* A profile, or the kernels of a binary. */
struct revision {
    const char *path;
    const char *name; /* its label, else its git revision, else its file; no two are equal */
    bool is_binary;
    struct summary summary;
    struct inventory inventory; /* of a binary */
};

/* How a kernel was recognized in a later revision. The order is from the surest down. */
enum pairing {
    PAIRED_EXACTLY,
    PAIRED_ACROSS_SHAPE,
    PAIRED_ACROSS_SIGNATURE,
    PAIRED_ACROSS_TEMPLATE,
    PAIRED_BY_USER,
};

/* Which launches a time is taken from. Times of different kinds are never compared. */
enum time_kind { TIME_WARM, TIME_FIRST_LAUNCH, TIME_UNDER_COUNTERS, TIME_NONE };

/* One kernel in one revision. */
struct version {
    const struct variant *variant; /* NULL where the revision lacks the kernel */
    enum pairing pairing;
    enum time_kind time_kind;
    size_t timed_runs;
    double time_ns;     /* the median of the runs' medians */
    struct shift shift; /* of the time, from the baseline's */
};

/* One kernel through the revisions. */
struct lineage {
    const struct variant *latest; /* from the last revision that has it */
    struct version *versions;     /* one for each revision */
    bool changed;                 /* in some figure, or by coming or going */
};

struct comparison {
    struct revision *revisions;
    size_t revision_count;
    ARRAY(struct lineage) lineages; /* those that changed first, each part in the reports' order */
    double least_effect;
    struct arena arena;
};

struct comparison_options {
    const regex_t *kernel;      /* may be NULL */
    struct arch arch;           /* selects within binaries; zeroed for all */
    const char *const *renames; /* "OLD=NEW" */
    size_t rename_count;
    double least_effect; /* a measured change below this fraction is no clear change */
    unsigned threads;
};

/* Each path is a profile or a binary. Call comparison_free even after a failure. */
bool comparison_load(struct comparison *comparison, const char *const *paths, size_t count,
                     const struct comparison_options *options, struct error *err);
void comparison_free(struct comparison *comparison);

enum verdict {
    VERDICT_NONE, /* the baseline itself, or a side has no figure */
    VERDICT_SAME,
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_DIFFERENT, /* where neither direction is worse, or a side is only a bound */
    VERDICT_UNCLEAR,   /* within the noise, or below the least effect */
    VERDICT_TOO_FEW_RUNS,
    VERDICT_INCOMPARABLE,
};

struct change {
    struct figure figure; /* in this revision; it says nothing where the kernel is absent */
    enum verdict verdict;
    const char *obstacle; /* with VERDICT_INCOMPARABLE: "different GPUs" and the like */
    double fraction;      /* 0.1 is 10% more; infinite from 0; NaN where nothing was compared */
    double low, high;     /* its 95% interval, for a time with enough runs; else NaN */
};

struct change comparison_change(const struct comparison *comparison, const struct lineage *lineage,
                                size_t revision, enum metric metric);

/*
 * Whether the true value may be lower, or higher, than the figure. A hardware counter is taken as
 * read: where it includes more than it names, it does so alike in every revision.
 */
static inline bool figure_may_be_lower(struct figure figure)
{
    return figure.bound == BOUND_AT_MOST && figure.source != SOURCE_MEASURED;
}

static inline bool figure_may_be_higher(struct figure figure)
{
    return figure.bound == BOUND_AT_LEAST;
}

/* "faster", "worse", "no clear change" and so on; NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict, enum metric metric);
/* "exact", "shape", "signature", "template" or "user". */
const char *pairing_name(enum pairing pairing);
/* "warm launches" and so on; NULL for TIME_NONE. */
const char *time_kind_name(enum time_kind kind);

/* Against the baseline: "added", "vanished", "absent" or "paired". The baseline has "present". */
const char *lineage_status(const struct lineage *lineage, size_t revision);
