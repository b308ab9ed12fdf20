#include "injection/collector/launch/window.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/macros.h"
#include "injection/recorder/recorder.h"

#define REMEMBERED_FLIPS 4096

static struct {
    pthread_mutex_t lock;
    bool has_times;
    atomic_bool is_simply_open; /* switched on, and without times */
    uint64_t flips;
    int64_t flip_times_ns[REMEMBERED_FLIPS];
} window = {.lock = PTHREAD_MUTEX_INITIALIZER};

void window_init(void)
{
    window.has_times = recorder_settings()->delay_ms || recorder_settings()->duration_ms;
    window.is_simply_open = recorder_switched_on() && !window.has_times;
}

void window_switch(bool on)
{
    pthread_mutex_lock(&window.lock);
    if (on != recorder_switched_on()) {
        window.flip_times_ns[window.flips++ % REMEMBERED_FLIPS] = clock_wall_ns();
        recorder_switch(on);
        window.is_simply_open = on && !window.has_times;
    }
    pthread_mutex_unlock(&window.lock);
}

static COLD bool is_open_now(void)
{
    return recorder_switched_on() && recorder_within_window(clock_wall_ns());
}

bool window_is_open(void)
{
    return window.is_simply_open || is_open_now();
}

bool window_was_open(int64_t time_ns)
{
    pthread_mutex_lock(&window.lock);
    bool on = recorder_switched_on();

    for (uint64_t i = window.flips; i > 0 && window.flips - i < REMEMBERED_FLIPS &&
                                    window.flip_times_ns[(i - 1) % REMEMBERED_FLIPS] > time_ns;
         i--)
        on = !on;
    pthread_mutex_unlock(&window.lock);
    return on && recorder_within_window(time_ns);
}
