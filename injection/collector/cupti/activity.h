/* Switches activity records on, and flushes them where that is safe. Thread-safe. */
#pragma once

#include "injection/collector/cupti/attempt.h"

/* Enables the kinds of record that warpstat reads. It may be called again. */
bool activity_enable(struct attempt *attempt);

/* False for the release whose flush can crash, which is flushed only as the process ends. */
bool activity_may_flush_early(void);

/*
 * A flush beside a counter session can deadlock, so each reserves CUPTI first. False if the other
 * still had it at the deadline; otherwise activity_release must follow.
 */
bool activity_reserve(int64_t deadline_ns);
void activity_release(void);
