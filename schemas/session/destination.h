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
    bool shared; /* other ranks may be writing to this session too */
};

/*
 * `pattern` may hold %r (rank), %h (host), %p (PID), %j (job id) and %%. With NULL, it picks a
 * name that overwrites nothing. Ranks that arrive at one file get one session.
 */
bool destination_claim(const char *pattern, struct arena *arena, struct destination *destination,
                       struct error *err);

/* For a process with no launcher to merge for it: never shares, and never overwrites. */
bool destination_claim_alone(const char *pattern, struct arena *arena,
                             struct destination *destination, struct error *err);

/* True unless something that is not a profile stands at the path. */
bool destination_may_replace(const char *path, struct error *err);

/* The files by which the launchers of a shared session count each other. */
#define RANK_STARTED ".started"
#define RANK_ENDED ".ended"
bool destination_mark(const struct destination *destination, const char *suffix);
