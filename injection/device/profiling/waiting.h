/* Tells the user where a paused kernel waits: once it has waited long, and if the program ends. */
#pragma once

#include <stdbool.h>

/* Under the driver's lock. */
void waiting_paused(bool advanced, const char *where);
void waiting_kernel_ended(void);

/* From any thread, as the process ends. */
void waiting_note(void);
