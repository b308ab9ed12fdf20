/*
 * How the launchers of one job find and count each other. They cannot talk, so each leaves a mark
 * in the session folder when it starts and another when it ends.
 */
#pragma once

#include <stdbool.h>

#include "schemas/session/job.h"

/* False, with errno at EEXIST, if the session belongs to an earlier attempt of the job. */
bool ranks_join(const char *session, const struct job *job);

/* Shows other hosts that this launcher still runs. Call it every few seconds. */
void ranks_keep_alive(const char *session, const struct job *job);
void ranks_leave(const char *session, const struct job *job);

struct rank_count {
    int started, ended;
};

struct rank_count ranks_count(const char *session);
