/* What the files of the double's libcuda share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/text.h"
#include "tests/double/common/journal.h"
#include "tests/double/driver/link.h"

/* owner.c */

extern const struct driver_listener *_Atomic listener; /* NULL until libcupti is loaded */
bool process_is_usable(void);

/* injection.c */

void injection_run(void);

/* calls.c */

CUresult call_begins(const struct driver_call *call);
void call_ends(const struct driver_call *call, CUresult result);

/* audit.c */

/* Tells the listener, and aborts if device memory is not the same afterwards. */
void audit_call_begins(const struct api_call *call);

/* work.c */

bool work_kernel_begins(const struct driver_launch *launch);
void work_kernel_ended(const struct driver_launch *launch, const struct sim_result *result,
                       enum cause failure);
void work_transferred(const struct driver_transfer *transfer);
CUpti_ModuleResourceData work_module(unsigned id, const struct simulated_module *module);
