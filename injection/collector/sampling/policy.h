/* Which launches are sampled. Counts decide; the time budget is only a backstop. */
#pragma once

#include "injection/collector/sampling/targets.h"
#include "schemas/session/environment.h"

/* Call before the rest. Borrows the settings for good. */
void policy_init(const struct settings *settings, int world_size);

/* Why nothing at all is sampled in this process, or CAUSE_NONE. */
enum cause policy_refusal(void);
/* Why no launch of it is held back, or CAUSE_NONE. */
enum cause policy_why_never_hold(void);
/* Why no kernel of this name is sampled, or CAUSE_NONE. */
enum cause policy_exclusion(const char *mangled_name);

struct choice {
    struct launch_class *class; /* NULL for a launch that is not to be sampled */
    bool needs_simulation;      /* its class has none yet */
    bool has_other_classes;
    enum cause why_not_hold;
};

/*
 * Counts a launch whose arguments have this key, and says whether to sample it. If not, `cause` may
 * say why its shape has no sample. Call these two with the gate's lock held.
 */
struct choice policy_choose(struct target *target, uint64_t key, enum cause *cause);
struct choice policy_choose_node(struct target *target, uint64_t key);

/* Time that sampling added to the program. */
void policy_charge(int64_t duration_ns);
/* False where the user has lifted the budgets. */
bool policy_has_budget(void);
int64_t policy_budget_ns(void);
