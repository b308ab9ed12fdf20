/* Which line answers for a site, of the chain of inlined calls that leads to it. */
#pragma once

#include "base/arena.h"
#include "schemas/tables/record.h"

struct place {
    const char *file; /* NULL without -lineinfo */
    uint32_t line;
    const char *callers; /* the rest of the site's `inlined_at`; NULL where there are no more */
};

/* The innermost. It borrows the site's strings. */
struct place place_of_instruction(const struct site_record *site);
/* Zeroed past the outermost. */
struct place place_of_caller(struct place place, struct arena *arena);

/* Where the user wrote it: a site inside a library's header is put down to its caller. */
struct place place_of(const struct site_record *site, struct arena *arena);

/*
 * The same, but further out if the code is `innocent` elsewhere: where one call of a function is at
 * fault and another is not, the fault is in the call.
 */
struct place place_at_fault(const struct site_record *site, const struct site_record *all,
                            size_t count, bool (*innocent)(const struct site_record *),
                            struct arena *arena);
