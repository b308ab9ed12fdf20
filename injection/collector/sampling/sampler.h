/*
 * Samples one chosen launch: under counters if they can be had, and else by simulation. For that it
 * is held back only if its traffic depends on device memory.
 */
#pragma once

#include "injection/collector/sampling/graphs.h"
#include "injection/collector/sampling/policy.h"
#include "schemas/tables/record.h"

struct sampled_launch {
    struct target *target;
    uint64_t ordinal;
    uint32_t range_id;
    struct choice choice;

    /* Zeroed by the caller, and set by the sampler. */
    bool counted;
    int64_t start_ns, end_ns; /* since 1970: no other launch was made on the device in between */
    int64_t began_ns;
    uint32_t stream_id;
    struct shadow *shadow;         /* if it was simulated while held */
    struct snapshot *snapshot;     /* if it may be simulated later */
    enum cause cause_without_data; /* as in struct background_job */
};

/* Gives the target its outline. Hold no lock that a callback takes. */
void sampler_outline(struct target *target, const struct launch_call *call);

/*
 * Call before the launch, outside the gate. Returns why the launch is not under counters, and is
 * left to be traced. On CAUSE_NONE the gate stays closed until sampler_end.
 */
enum cause sampler_begin(struct sampled_launch *sample, const struct launch_call *call);

/* Call after the launch, always. A counted launch is recorded here: CUPTI may give it no record. */
void sampler_end(struct sampled_launch *sample, bool launched);

/*
 * For a launch that goes into a graph. The node lacks its handle, and has no class if its kernel is
 * never sampled. Hold no lock that a callback takes.
 */
struct graph_node sampler_note_node(struct target *launched, const struct launch_call *call);
