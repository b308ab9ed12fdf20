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

    /* Why it may lack kernels or launches that its program has, as a sentence; or NULL. */
    const char *broken;
    /* How its runs went otherwise than the baseline's, as a sentence; or NULL. */
    const char *unlike_baseline;
};

/* Why no rule can pass on this revision, or NULL. */
static inline const char *revision_trouble(const struct revision *revision)
{
    return revision->broken ? revision->broken : revision->unlike_baseline;
}

/* How a kernel was recognized in a later revision. The order is from the surest down. */
enum pairing {
    PAIRED_EXACTLY,
    PAIRED_ACROSS_SHAPE,
    PAIRED_ACROSS_NUMBER, /* of a lambda */
    PAIRED_ACROSS_SIGNATURE,
    PAIRED_ACROSS_TEMPLATE,
    PAIRED_ALONE, /* each profile launched no other kernel */
    PAIRED_BY_USER,
};

/* Which launches a time is taken from. Times of different kinds are never compared. */
enum time_kind { TIME_WARM, TIME_FIRST_LAUNCH, TIME_UNDER_COUNTERS, TIME_NONE };

/* A time that each run gives once. */
struct run_time {
    size_t runs;
    double median_ns;
    struct shift shift; /* from the baseline's */
};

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

/* Floors, and the times of too few runs, cannot rank revisions that are closer than this. */
#define OVERALL_MARGIN 0.2

enum basis { BASIS_NONE, BASIS_FLOOR, BASIS_FEW_RUNS, BASIS_TIME };

/* Whether a launch has become better or worse, or is unclear. Zeroed, a side lacks the kernel. */
struct overall {
    enum verdict verdict;
    enum basis basis;
    const char *obstacle; /* why it is unclear, where that is not for being close */
};

/* One kernel in one revision. */
struct version {
    const struct variant *variant;  /* NULL where the revision lacks the kernel at this shape */
    const struct variant *namesake; /* there, the same kernel at another shape, or NULL */
    enum pairing pairing;
    enum time_kind time_kind;
    struct run_time launch_time, total_time; /* of the median launch, and of all launches */
    bool cut_short;                          /* its revision is broken, and may lack launches */
    bool went_astray;       /* its run went otherwise than the baseline's, so no gain counts */
    struct overall overall; /* against the baseline */

    /* From the third revision on: against the one before. */
    struct shift step_shift;
    struct overall step;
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
    const struct pattern *kernel; /* may be NULL */
    struct arch arch;             /* selects within binaries; zeroed for all */
    const char *const *renames;   /* "OLD=NEW" */
    size_t rename_count;
    double least_effect; /* a measured change below this fraction is no clear change */
    unsigned threads;
};

/* Each path is a profile or a binary. Call comparison_free even after a failure. */
bool comparison_load(struct comparison *comparison, const char *const *paths, size_t count,
                     const struct comparison_options *options, struct error *err);
void comparison_free(struct comparison *comparison);

struct change {
    struct figure figure; /* in this revision; it says nothing where the kernel is absent */
    enum verdict verdict;
    const char *obstacle; /* with VERDICT_INCOMPARABLE: "different GPUs" and the like */
    double fraction;      /* 0.1 is 10% more; infinite from 0; NaN where nothing was compared */
    double low, high;     /* its 95% interval, for a time with enough runs; else NaN */
    bool is_direct;       /* two whole simulations by one model, whose errors are taken to cancel */
};

/* Whether its verdict comes from the spread between runs. */
static inline bool metric_is_timed(enum metric metric)
{
    return metric == METRIC_DURATION_NS || metric == METRIC_TOTAL_DURATION_NS;
}

bool change_is_noise(struct change change, double least_effect);

struct change comparison_change(const struct comparison *comparison, const struct lineage *lineage,
                                size_t revision, enum metric metric);

/*
 * Whether one of the baseline and this revision has a value other than zero, and the other a cause
 * for having none. A metric that an older release did not record is no change.
 */
bool lineage_lost_or_gained(const struct lineage *lineage, size_t revision, enum metric metric);

/* "faster", "worse", "no clear change" and so on; NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict, enum metric metric);
/* "exact", "shape", "number", "signature", "template", "alone" or "user". */
const char *pairing_name(enum pairing pairing);
/* "warm launches" and so on; NULL for TIME_NONE. */
const char *time_kind_name(enum time_kind kind);

/* Against the baseline: "added", "vanished", "absent" or "paired". The baseline has "present". */
const char *lineage_status(const struct lineage *lineage, size_t revision);
