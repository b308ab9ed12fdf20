/* What the kernel shows of this process's threads. */
#pragma once

#include <stdbool.h>

/*
 * True once the program's last thread has ended, which without our threads would have ended the
 * process. Opens no file while the main thread lives.
 */
bool threads_only_ours_remain(void);

/* One thread's state, for others to read. */
struct thread_state {
    char path[48];
};

struct thread_state threads_own_state(void);

/* The rest are safe in a signal handler. */

/* Whether the thread waits for an event, and not for a core or a disk. False if that is unknown. */
bool threads_is_asleep(const struct thread_state *state);

/* Whether the calling thread shows the signs of being inside a signal handler. */
bool threads_may_be_in_handler(void);
