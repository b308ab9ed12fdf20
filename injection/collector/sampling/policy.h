/* Which launches are sampled. Counts decide; the time budget is only a backstop. */
#pragma once

#include "injection/collector/sampling/targets.h"
#include "schemas/session/environment.h"

/* Call before the rest. Borrows the settings for good. */
void policy_init(const struct settings *settings, int world_size);

/* Why nothing at all is sampled in this process, or CAUSE_NONE. */
enum cause policy_refusal(void);
/* Why no kernel of this name is, or CAUSE_NONE. */
enum cause policy_exclusion(const char *mangled_name);

/*
 * Counts a launch, and says whether to sample it. If not, `cause` may say why its shape has no
 * sample. Call it with the gate's lock held.
 */
bool policy_choose(struct target *target, enum cause *cause);

/* Time that sampling added to the program. */
void policy_charge(int64_t duration_ns);
