/* What is worth changing in a kernel. The thresholds and their reasons are in docs/report.md. */
#pragma once

#include "analysis/profile/calls.h"
#include "analysis/profile/variant.h"
#include "base/map.h"

enum finding_kind {
    FINDING_SPILLS,
    FINDING_LOCAL_ARRAY,
    FINDING_LOAD_CONFLICTS,
    FINDING_STORE_CONFLICTS,
    FINDING_ATOMIC_CONFLICTS,
    FINDING_COPY_CONFLICTS,
    FINDING_UNCOALESCED_LOADS,
    FINDING_UNCOALESCED_STORES,
    FINDING_NEAR_DRAM_PEAK,
    FINDING_REREADS,
    FINDING_HOST_MEMORY,
    FINDING_LITTLE_REUSE,
    FINDING_SMALL_GRID,
    FINDING_LOW_OCCUPANCY,
    FINDING_SHORT_LAUNCHES,
    FINDING_KIND_COUNT
};

extern const char *const finding_kind_names[FINDING_KIND_COUNT];
/* The access that a finding of conflicts or coalescing is about. */
extern const enum site_kind finding_accesses[FINDING_KIND_COUNT];

static inline bool finding_is_of_conflicts(enum finding_kind kind)
{
    return kind >= FINDING_LOAD_CONFLICTS && kind <= FINDING_COPY_CONFLICTS;
}

struct finding_cost {
    double ns;            /* of a launch's floor, or of a lesser resource's least time */
    bool lengthens_floor; /* it is the former */
    enum resource resource;
    double share; /* of that resource's work; 0 where the cost is not work */
};

struct finding {
    enum finding_kind kind;
    enum source source;             /* of the evidence */
    const struct site_record *site; /* the costliest place; NULL where none is known */
    struct finding_cost cost;
};

struct findings {
    struct finding items[FINDING_KIND_COUNT];
    size_t count;
};

/*
 * At most one of each kind, those that cost the busiest resource most first. A clean kernel has
 * none.
 */
struct findings findings_of(const struct variant *variant);

/* The same, less those that another shape of its kernel has put into `told`, or a fix covers. */
struct findings findings_not_yet_told(const struct variant *variant, struct map *told);

/* The user's line that is at fault; zeroed where none is known. */
struct place finding_place(const struct variant *variant, const struct finding *finding,
                           struct arena *arena);

/* Of the multiprocessors, while the launch runs, if its blocks take equally long. */
double launches_idle_share(const struct launches *launches);

/* Of the kind of load, global or shared, that a launch makes most of. */
struct reuse {
    enum site_kind access;
    double times_loaded;    /* each distinct value, by all threads together */
    double flops_per_value; /* of the four-byte values that threads load */
};

struct reuse reuse_of(const struct variant *variant);

/* What a launch's spills move to and from local memory, where its machine code was simulated. */
double spill_traffic_bytes(const struct variant *variant);

/* How many times over a launch reads its global data from DRAM; 0 where that is unknown. */
double times_read(const struct variant *variant);

/* Of one kind of access to shared memory: loads, stores, atomics or asynchronous copies. */
struct conflicts {
    enum site_kind access;
    struct figure count;
    double ways; /* wavefronts for each that conflict-free access needs: 1 is ideal */
    bool significant;
};

struct conflicts conflicts_of(const struct variant *variant, enum site_kind kind);
/* The most numerous of those that are significant, or failing that of all. */
struct conflicts conflicts_worst(const struct variant *variant);
