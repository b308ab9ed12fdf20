/* The ways in which an administrator can open the hardware counters on a host. */
#pragma once

#include "analysis/system/facts.h"
#include "base/text.h"
#include "schemas/tables/cause.h"

struct grant {
    const char *title;
    const char *trade_off;
    bool (*applies)(const struct facts *facts);
    /* Appends shell lines. */
    void (*add_commands)(const struct facts *facts, struct text *commands);
};

enum {
    GRANT_CAPABILITY_NODE,
    GRANT_CONTAINER,
    GRANT_ONE_COMMAND,
    GRANT_AS_ROOT,
    GRANT_EVERYONE,
    GRANT_COUNT
};

/* From the narrowest to the widest. */
extern const struct grant grants[GRANT_COUNT];

/* Appends the lines that make a changed module option take effect. */
void grants_add_reload(const struct facts *facts, struct text *commands);

/* Whether the cause is the driver's restriction itself, which any of the grants would lift. */
bool grants_lift(const struct facts *facts, enum cause cause);
/* Whether the cause's own fix comes to GRANT_EVERYONE, and so has its trade-off. */
bool grants_opened_to_all(enum cause cause);
