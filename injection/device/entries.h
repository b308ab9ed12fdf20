/* Every entry point of each API, by symbol name. entries.cmake writes the tables. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct entry_point {
    const char *name;
    void (*address)(void);
    bool implemented; /* the others fail with CUDA's not-supported code */
};

struct entry_points {
    const struct entry_point *entries; /* in strcmp order */
    size_t count;
};

extern const struct entry_points driver_entries, runtime_entries;

/* What the entry points that are not implemented do. */
int driver_refuse(const char *name);
int runtime_refuse(const char *name);

static inline int entry_point_compare(const void *name, const void *entry)
{
    return strcmp(name, ((const struct entry_point *)entry)->name);
}

static inline const struct entry_point *entry_point_find(const struct entry_points *table,
                                                         const char *name)
{
    return bsearch(name, table->entries, table->count, sizeof(struct entry_point),
                   entry_point_compare);
}
