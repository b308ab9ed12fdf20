/* What the user asked to be recorded. These are on the launch path, so they take no lock. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "injection/recorder/recorder.h"

static struct settings settings;
static int64_t opens_ns = INT64_MIN, closes_ns = INT64_MAX;
static atomic_bool switched_on, loaded;

static const char *kept(const char *string)
{
    /* A program that sets its title overwrites its environment. */
    return string ? strdup(string) : NULL;
}

static void load(void)
{
    uint64_t started_ns;

    settings = settings_from_environment();
    settings.cupti = kept(settings.cupti);
    settings.kernel = kept(settings.kernel);
    settings.gpu = kept(settings.gpu);
    settings.arch = kept(settings.arch);
    if (!string_to_count(environment_value(ENV_STARTED_NS), &started_ns))
        started_ns = clock_wall_ns();
    uint64_t delay_end_ns = started_ns + settings.delay_ms * MILLISECOND_NS;

    if (settings.delay_ms)
        opens_ns = (int64_t)delay_end_ns;
    if (settings.duration_ms)
        closes_ns = (int64_t)(delay_end_ns + settings.duration_ms * MILLISECOND_NS);
    switched_on = !settings.wait_for_start;
    loaded = true;
}

const struct settings *recorder_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!loaded)
        pthread_once(&once, load);
    return &settings;
}

bool recorder_within_window(int64_t time_ns)
{
    recorder_settings();
    return time_ns >= opens_ns && time_ns < closes_ns;
}

void recorder_switch(bool on)
{
    recorder_settings();
    switched_on = on;
    if (!on)
        recorder_add_note(&(struct note_record){CAUSE_OUTSIDE_WINDOW,
                                                .detail = "The program called cudaProfilerStop."});
}

bool recorder_switched_on(void)
{
    recorder_settings();
    return switched_on;
}
