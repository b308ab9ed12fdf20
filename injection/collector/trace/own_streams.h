/* The worker's private streams, whose copies stay out of the profile. Thread-safe. */
#pragma once

#include "injection/collector/cupti/api.h"

/* False if CUPTI gives the stream no id, or memory runs out. */
bool own_streams_add(CUcontext context, CUstream stream);

/* Takes an activity record's ids. They are kept for good, as records outlive their context. */
bool own_streams_contain(uint32_t context_id, uint32_t stream_id);
