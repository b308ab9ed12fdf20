/* Lends CUPTI the buffers that it writes activity records to, and reads each when it comes back. */
#pragma once

#include "injection/collector/cupti/attempt.h"

bool buffers_start(struct attempt *attempt);

/* Whether CUPTI holds any buffer of ours, and so anything for us to flush. */
bool buffers_are_lent(void);

/* A flush does not promise that a buffer which CUPTI's own thread is delivering has been read. */
void buffers_wait_for_readers(void);
