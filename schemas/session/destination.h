/* Chooses where a profile goes, and claims a session folder for its parts. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schemas/session/job.h"

struct destination {
    const char *name;    /* as the user would type it */
    const char *file;    /* absolute */
    const char *session; /* FILE.d/KEY, which exists */
    const char *key;     /* the same for all ranks of a job */
    struct job job;
    bool per_rank; /* the pattern gives each launcher a name of its own */
    bool shared;   /* other ranks may be writing to this session too */
};

/*
 * Starts a destination. `pattern` may hold %r (rank), %h (host), %p (PID), %j (job id) and %%.
 * With NULL, the claim picks a name that overwrites nothing.
 */
bool destination_name(const char *pattern, struct arena *arena, struct destination *destination,
                      struct error *err);

/* Makes the session folder. Ranks that arrive at one file get one session. */
bool destination_claim(struct destination *destination, struct arena *arena, struct error *err);

/* For a process with no launcher to merge for it: never shares, and never overwrites. */
bool destination_claim_alone(struct destination *destination, struct arena *arena,
                             struct error *err);
