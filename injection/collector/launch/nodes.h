/* The calls that build, change and instantiate graphs, where no capture shows their kernels. */
#pragma once

#include "injection/collector/cupti/api.h"

bool nodes_wants(CUpti_CallbackId id);
/* For any call, at both entry and exit. */
void nodes_on_call(CUpti_CallbackId id, const CUpti_CallbackData *data);
