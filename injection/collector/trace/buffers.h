/* Lends CUPTI the buffers that it writes activity records to, and reads each when it comes back. */
#pragma once

#include "injection/collector/cupti/attempt.h"

/* Turns tracing on. */
bool buffers_start(struct attempt *attempt);

/* Takes what CUPTI has completed; when `ending`, also what it has not. Never call it in a callback.
 */
void buffers_drain(bool ending);
