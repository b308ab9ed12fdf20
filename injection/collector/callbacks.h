/* Subscribes to CUPTI, and routes each callback to the part that wants it. */
#pragma once

#include "injection/collector/cupti/attempt.h"

bool callbacks_subscribe(struct attempt *attempt);

/* Callbacks are ignored unless this is on. Unsubscribing can crash CUPTI, so we never do. */
void callbacks_listen(bool on);

/* False once another client has called cuptiFinalize, of which CUPTI gives no notice. */
bool callbacks_still_subscribed(void);
