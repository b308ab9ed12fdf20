/* A site's `fixes` and `lane_addresses`, to and from the text that a profile holds. */
#pragma once

#include "base/text.h"
#include "base/tile.h"

/* FIX_NONE says that layouts were tested, and that none helps. */
enum fix_kind { FIX_NONE, FIX_PAD, FIX_SWIZZLE, FIX_KIND_COUNT };

extern const char *const fix_kind_names[FIX_KIND_COUNT];

struct fix {
    enum fix_kind kind;
    struct tile tile;
    struct tile_layout layout;
    uint64_t wavefronts_before, wavefronts_after; /* of all the launch's shared accesses */
};

void fix_write(struct text *lines, const struct fix *fix);
/*
 * Takes the next line that makes sense, and moves `*lines` past it. False at the end or for NULL.
 */
bool fix_read(const char **lines, struct fix *fix);

#define REQUEST_LANES 32

struct lane_addresses {
    uint32_t of[REQUEST_LANES];
    uint32_t active; /* a bit for each lane */
};

void lane_addresses_write(struct text *words, const struct lane_addresses *addresses);
/* No lane is active where the text is NULL or damaged. */
struct lane_addresses lane_addresses_read(const char *words);
