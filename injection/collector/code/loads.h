/* Watches the program load and unload its code. Makes no driver call. Thread-safe. */
#pragma once

#include "injection/collector/cupti/api.h"

/* Whether loads_on_call has a use for this driver call. */
bool loads_wants(CUpti_CallbackId id);

/* For a call's entry and its exit. Images are kept only for the simulator, so may be left out. */
void loads_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data, bool keep_images);

/* For MODULE_LOADED, which brings the cubin that the device runs. */
void loads_on_cubin(const CUpti_ResourceData *data);
