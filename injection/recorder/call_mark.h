/*
 * Names the call into NVIDIA's libraries that we are making, in a file, so that the launcher can
 * say so if the process dies there. Needs no recording and no descriptor, and keeps errno.
 */
#pragma once

/* Replaces this thread's mark. */
void call_mark_set(const char *call);
void call_mark_clear(void);
