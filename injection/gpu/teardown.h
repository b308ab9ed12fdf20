/*
 * Keeps our use of NVIDIA's libraries apart from their exit handlers. The program may launch from
 * handlers of its own, or from a thread that outlives main. Thread-safe.
 */
#pragma once

#include <stdbool.h>

/* Teardown is to begin before every exit handler so far. Call it when a library has added some. */
void teardown_watch(void);

/* False once teardown has begun. Otherwise it waits, up to the deadline, for teardown_allow. */
bool teardown_postpone(void);
void teardown_allow(void);
