/*
 * Names a sampled launch or a CUPTI call that does not return, from the marks that processes leave.
 */
#pragma once

#include "base/map.h"
#include "schemas/store/profile_write.h"

struct stuck_watch {
    const char *session;
    struct map seconds_seen; /* by a mark's path and time */
};

/* Call once a second. Says so, once, when a mark has stood for long. */
void stuck_check(void *watch);

/* Turns the marks of this host's dead processes into notes. */
void stuck_record(const char *session, struct profile_writer *writer);
