/* What is worth changing in a kernel. The thresholds and their reasons are in docs/report.md. */
#pragma once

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
    FINDING_LOW_OCCUPANCY,
    FINDING_SHORT_LAUNCHES,
    FINDING_KIND_COUNT
};

extern const char *const finding_kind_names[FINDING_KIND_COUNT];
/* The access that a finding of conflicts or coalescing is about. */
extern const enum site_kind finding_accesses[FINDING_KIND_COUNT];

struct finding {
    enum finding_kind kind;
    enum source source;             /* of the evidence */
    const struct site_record *site; /* the costliest place; NULL where none is known */
};

struct findings {
    struct finding items[FINDING_KIND_COUNT];
    size_t count;
};

/* At most one of each kind. A clean kernel has none. */
struct findings findings_of(const struct variant *variant);

/* The same, less those that another shape of its kernel has put into `told` already. */
struct findings findings_not_yet_told(const struct variant *variant, struct map *told);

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
