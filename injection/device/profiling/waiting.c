#include "injection/device/profiling/waiting.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "injection/device/profiling/progress.h"
#include "injection/recorder/recorder.h"

#define LONG_WAIT_NS (5 * SECOND_NS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct error latest; /* empty once a kernel has ended, until another pauses */

void waiting_paused(bool advanced, const char *where)
{
    static int64_t advanced_ns;
    static bool has_told;

    pthread_mutex_lock(&lock);
    if (advanced || !*latest.message)
        advanced_ns = clock_monotonic_ns();
    error_format(&latest, "%s", where);
    pthread_mutex_unlock(&lock);
    if (has_told || recorder_settings()->quiet || clock_monotonic_ns() - advanced_ns < LONG_WAIT_NS)
        return;

    struct error line = latest;
    progress_make_printable(line.message);
    dprintf(STDERR_FILENO, "warpstat: %s\n", line.message);
    has_told = true;
}

void waiting_kernel_ended(void)
{
    pthread_mutex_lock(&lock);
    *latest.message = '\0';
    pthread_mutex_unlock(&lock);
}

void waiting_note(void)
{
    pthread_mutex_lock(&lock);
    struct error where = latest;
    pthread_mutex_unlock(&lock);

    if (*where.message)
        recorder_add_note(&(struct note_record){CAUSE_KERNEL_WAITS, .detail = where.message});
}
