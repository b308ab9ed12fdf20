/* The launcher's own rows go into parts like any process's, a new one each time. */
#pragma once

#include "base/arena.h"
#include "schemas/store/profile_write.h"

struct own_part {
    struct profile_writer *writer;
    const char *draft, *path;
};

/* Starts a part that holds the run's row. After a success, own_part_finish must follow. */
bool own_part_begin(struct own_part *part, const char *session, const struct run_record *run,
                    struct arena *arena, struct error *err);

/* Commits the part and only then gives it its name, so that no reader sees half of one. */
bool own_part_finish(struct own_part *part, struct error *err);
