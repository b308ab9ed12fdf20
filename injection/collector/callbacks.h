/* Subscribes to CUPTI, and routes each callback to the part that wants it. */
#pragma once

#include "injection/collector/cupti/attempt.h"

bool callbacks_subscribe(struct attempt *attempt);

/* Callbacks are ignored unless this is on. Unsubscribing can crash CUPTI, so we never do. */
void callbacks_listen(bool on);
