/* Why a figure, or a part of a profile, is missing: one row of schemas/tables/causes/ each. */
#pragma once

#include <stdbool.h>

enum who { WHO_USER, WHO_CONTAINER_OWNER, WHO_ADMINISTRATOR, WHO_NOBODY };

/* Profiles store the id, so the numbers may change between releases. */
enum cause {
    CAUSE_NONE,
#define CAUSE(name, ...) CAUSE_##name,
#include "schemas/tables/causes/all.def"
#undef CAUSE
    CAUSE_COUNT
};

struct cause_row {
    const char *id; /* NULL for CAUSE_NONE */
    enum who who;
    const char *explanation, *fix;
};

extern const struct cause_row cause_table[CAUSE_COUNT];

/* Whether a figure with this cause is no better than its range: its value is a guess. */
static inline bool cause_leaves_only_range(enum cause cause)
{
    return cause == CAUSE_UNPREDICTABLE_ADDRESSES || cause == CAUSE_UNEVEN_WORK ||
           cause == CAUSE_TOO_FEW_BLOCKS;
}

/* Whether what was not sampled may lie anywhere above the figure's range, which is only likely. */
static inline bool cause_may_hide_work(enum cause cause)
{
    return cause == CAUSE_UNSEEN_BLOCKS || cause == CAUSE_UNSEEN_LAUNCHES ||
           cause == CAUSE_UNEVEN_WORK || cause == CAUSE_TOO_FEW_BLOCKS ||
           cause == CAUSE_SHADOW_OVERLAP;
}

/* CAUSE_NONE for NULL or an unknown id. */
enum cause cause_from_id(const char *id);
const char *who_name(enum who who);
