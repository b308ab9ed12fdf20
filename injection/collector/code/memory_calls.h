/* Watches the program allocate and free, so that a launch's pointers can be placed. Thread-safe. */
#pragma once

#include "injection/collector/cupti/api.h"

bool memory_calls_wants(CUpti_CallbackId id);

/* For any driver call but a launch, at both entry and exit. */
void memory_calls_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data);
