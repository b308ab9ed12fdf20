/* What works on a host and what does not, as a pure function of its facts. */
#pragma once

#include "analysis/system/diagnosis.h"

enum capability {
    CAPABILITY_LAUNCHES,
    CAPABILITY_SPILLS,
    CAPABILITY_CONFLICTS,
    CAPABILITY_DRAM,
    CAPABILITY_COUNT
};

enum host_verdict { HOST_WORKS, HOST_SIMULATED, HOST_BLOCKED, HOST_UNKNOWN };

struct host_judgement {
    enum host_verdict verdict;
    enum cause cause; /* CAUSE_NONE where it works, or where too little is known to suspect any */
};

enum { MOST_DIAGNOSES = 12 };

struct diagnoses {
    struct diagnosis items[MOST_DIAGNOSES];
    size_t count;
};

struct assessment {
    struct host_judgement capabilities[CAPABILITY_COUNT];
    struct diagnoses problems; /* root causes; each would remain if the others were fixed */
    struct diagnoses notices;  /* what may get in the way, though nothing shows that it does */
    bool probed;               /* the verdicts rest on a real attempt, and not on files alone */
};

void assess_host(const struct facts *facts, struct arena *arena, struct assessment *assessment);

/* Whether the probe has anything to try. */
bool assess_worth_probing(const struct facts *facts);

enum presence { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_PRESENT };

/* Prerequisites only: nothing but a transfer proves that GPUDirect RDMA works. */
struct rdma_assessment {
    enum presence overall;
    struct rdma_part {
        enum presence presence;
        const char *evidence; /* static, or in the arena */
    } adapter, peer_memory, dma_buf;
};

struct rdma_assessment assess_rdma(const struct facts *facts, struct arena *arena);
