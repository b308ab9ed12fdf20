/* Which launches are sampled. Counts decide; the time budget is only a backstop. */
#pragma once

#include "injection/collector/sampling/targets.h"
#include "schemas/session/environment.h"
#include "schemas/session/job.h"

/* Call before the rest. Borrows the settings for good. */
void policy_init(const struct settings *settings, struct job job);

/* Why nothing at all is sampled in this process, or CAUSE_NONE. */
enum cause policy_refusal(void);
/* Why no launch of it is held back, or CAUSE_NONE. */
enum cause policy_why_never_hold(void);
/* Why no kernel of this name is sampled, or CAUSE_NONE. */
enum cause policy_exclusion(const char *mangled_name);

/* Ranks mostly run the same kernels, so they divide them up. Whether it falls to this rank. */
bool policy_is_own(const struct target *target);

struct choice {
    struct launch_class *class; /* NULL for a node that is not to be sampled */
    bool needs_simulation;      /* its class has none yet */
    bool has_other_classes;
    enum cause why_not_hold;
};

/* Call these three with the gate's lock held. */

/*
 * Counts a launch whose arguments have this key. Returns its class if it is to be sampled, and then
 * policy_take_turn must follow. If not, `cause` may say why its shape has no sample.
 */
struct launch_class *policy_count(struct target *target, uint64_t key, enum cause *cause);
struct choice policy_take_turn(struct target *target, struct launch_class *class);
struct choice policy_choose_node(struct target *target, uint64_t key);

/* Time that sampling added to the program. */
void policy_charge(int64_t duration_ns);
/* False where the user has lifted the budgets. */
bool policy_has_budget(void);
int64_t policy_budget_ns(void);
