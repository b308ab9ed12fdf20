/*
 * Ctrl-C kills most programs outright. One that only sets a flag, as Python does, would stay inside
 * a launch or a wait, so those watch for the signal.
 */
#pragma once

#include <stdbool.h>

void interrupts_watch(void);
void interrupts_unwatch(void);

/* False once an interrupt came during the watch, and a grace has passed. */
bool interrupts_allow_more(void);
