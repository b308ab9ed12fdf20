/* A process's place in a parallel job, as its launcher wrote it into the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job {
    int rank, local_rank, world_size; /* -1 where unknown */
    const char *id;                   /* the scheduler's job id, or NULL; points into environ */
    bool attempts_look_alike;         /* no variable tells this start from the one before */
};

struct job job_from_environment(void);

/* The same in every rank of one start of a job, and different for the next where that shows. */
uint64_t job_fingerprint(void);
