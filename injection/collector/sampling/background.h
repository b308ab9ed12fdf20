/*
 * Simulates launches after they have gone, on a thread of low priority. That thread may be starved,
 * so launches never wait for it, and it leaves the recording to the recorder's drain.
 */
#pragma once

#include "injection/collector/sampling/targets.h"
#include "injection/shadow/snapshot.h"

struct background_job {
    struct target *target;
    struct launch_class *class;
    uint64_t ordinal;
    struct snapshot *snapshot;
    bool is_node; /* of a graph, which may never be launched */
    enum cause
        cause_without_data; /* what to record if it needs device memory; CAUSE_NONE for nothing */
};

/* Takes the snapshot over. False if too much is waiting already. Thread-safe. */
bool background_add(struct background_job job);

/* The rest is for the recorder's drain, after the records. */

/* Records what has been simulated. */
void background_collect(void);
/* Simulates what is left on the calling thread, within the budget, and records it. */
void background_finish(void);
