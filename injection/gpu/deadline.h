/* How long the program may be kept waiting. The deadlines are on clock_monotonic_ns. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"
#include "injection/recorder/recorder.h"

#define DEFAULT_DEADLINE_MS 2000
#define SETUP_LIMIT_NS (30 * SECOND_NS)
/* A year: longer settings are cut to it, so that no sum overflows. */
#define LONGEST_SETTING_MS (365ULL * 24 * 3600 * 1000)

static inline int64_t setting_to_ns(uint64_t setting_ms, uint64_t default_ms)
{
    return (int64_t)MIN(setting_ms ? setting_ms : default_ms, LONGEST_SETTING_MS) * MILLISECOND_NS;
}

static inline int64_t limit_for_wait_ns(void)
{
    return setting_to_ns(recorder_settings()->deadline_ms, DEFAULT_DEADLINE_MS);
}

static inline int64_t limit_for_setup_ns(void)
{
    return MAX(limit_for_wait_ns(), SETUP_LIMIT_NS);
}

/* For one of the waits before a sampled launch. */
static inline int64_t deadline_for_wait(void)
{
    return clock_monotonic_ns() + limit_for_wait_ns();
}

/* For work that is done once, such as the probe. */
static inline int64_t deadline_for_setup(void)
{
    return clock_monotonic_ns() + limit_for_setup_ns();
}
