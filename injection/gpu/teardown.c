#include "injection/gpu/teardown.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "injection/gpu/deadline.h"

#define POLL_NS (200 * MICROSECOND_NS)

static struct {
    atomic_bool begun;
    atomic_uint postponements;
} teardown;

/* It takes no lock, since exit may have been called from a signal handler. */
static void begin(void)
{
    int saved_errno = errno;

    /* A forked child records nothing, and has none of the threads that it would wait for. */
    if (atomic_exchange(&teardown.begun, true) || !recorder_running())
        return;
    for (int64_t deadline_ns = deadline_for_wait();
         teardown.postponements > 0 && clock_monotonic_ns() < deadline_ns;)
        clock_sleep_ns(POLL_NS);
    errno = saved_errno;
}

void teardown_watch(void)
{
    atexit(begin);
}

bool teardown_postpone(void)
{
    teardown.postponements++;
    if (!teardown.begun)
        return true;
    teardown.postponements--;
    return false;
}

void teardown_allow(void)
{
    teardown.postponements--;
}
