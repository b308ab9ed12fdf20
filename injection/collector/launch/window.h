/*
 * What the user asked to be recorded: --delay, --duration, cuProfilerStart and Stop. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once, before the rest. */
void window_init(void);

void window_switch(bool on);

/* For a launch, on its thread. It reads the clock only under a delay or a duration. */
bool window_is_open(void);

/* For work known only by its record. The time is since 1970. */
bool window_was_open(int64_t time_ns);
