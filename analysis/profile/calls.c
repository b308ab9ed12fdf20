#include "analysis/profile/calls.h"

#include <stdlib.h>
#include <string.h>

#include "base/library_path.h"
#include "base/text.h"

struct place place_of_instruction(const struct site_record *site)
{
    const char *callers = site->inlined_at;

    return (struct place){site->file, site->line, callers && *callers ? callers : NULL};
}

struct place place_of_caller(struct place place, struct arena *arena)
{
    const char *callers = place.callers;
    size_t length = callers ? strcspn(callers, "\n") : 0;
    const char *colon = callers ? memrchr(callers, ':', length) : NULL;

    if (!colon)
        return (struct place){0};
    return (struct place){arena_strndup(arena, callers, colon - callers),
                          strtoul(colon + 1, NULL, 10),
                          callers[length] && callers[length + 1] ? callers + length + 1 : NULL};
}

/* Goes out by at least `calls`, and then past any library's lines. */
static struct place own_place(const struct site_record *site, size_t calls, struct arena *arena)
{
    struct place place = place_of_instruction(site);

    for (size_t depth = 0; place.callers && (depth < calls || path_is_of_library(place.file));
         depth++)
        place = place_of_caller(place, arena);
    return place.file && place.line ? place : (struct place){0};
}

struct place place_of(const struct site_record *site, struct arena *arena)
{
    return own_place(site, 0, arena);
}

/* How many calls out the chains of two sites on one line part; 0 if they never do. */
static size_t calls_until_parting(const char *callers, const char *others)
{
    size_t calls = 1;

    if (!callers || !others)
        return 0;
    for (; *callers == *others; callers++, others++) {
        if (!*callers)
            return 0;
        if (*callers == '\n')
            calls++;
    }
    return calls;
}

struct place place_at_fault(const struct site_record *site, const struct site_record *all,
                            size_t count, bool (*innocent)(const struct site_record *),
                            struct arena *arena)
{
    size_t calls = 0;

    for (const struct site_record *other = all; other < all + count; other++)
        if (other->kind == site->kind && other->line == site->line &&
            string_equal(other->file, site->file) && innocent(other))
            calls = MAX(calls, calls_until_parting(site->inlined_at, other->inlined_at));
    return own_place(site, calls, arena);
}
