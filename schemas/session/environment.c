#include "schemas/session/environment.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

const char *const counters_mode_names[] = {
    [COUNTERS_AUTO] = "auto",
    [COUNTERS_ON] = "on",
    [COUNTERS_OFF] = "off",
    [COUNTERS_BOTH] = "both",
    NULL,
};

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    char twin[64];

    snprintf(twin, sizeof twin, ENV_FORWARDED_PREFIX "%s", name);
    if (!value)
        value = getenv(twin);
    return value && *value ? value : NULL;
}

static uint64_t count_of(const char *name)
{
    uint64_t count;

    return string_to_count(environment_value(name), &count) ? count : 0;
}

struct settings settings_from_environment(void)
{
    int mode =
        string_index(counters_mode_names, COUNTERS_BOTH + 1, environment_value(ENV_COUNTERS));

    return (struct settings){
        .cupti = environment_value(ENV_CUPTI),
        .counters = MAX(mode, COUNTERS_AUTO),
        .kernel = environment_value(ENV_KERNEL),
        .launch_skip = count_of(ENV_LAUNCH_SKIP),
        .launch_count = count_of(ENV_LAUNCH_COUNT),
        .budget_ms = count_of(ENV_BUDGET_MS),
        .deadline_ms = count_of(ENV_DEADLINE_MS),
        .gpu = environment_value(ENV_GPU),
        .arch = environment_value(ENV_ARCH),
        .sample_blocks = count_of(ENV_SAMPLE_BLOCKS),
        .sample_launches = count_of(ENV_SAMPLE_LAUNCHES),
        .threads = count_of(ENV_THREADS),
        .delay_ms = count_of(ENV_DELAY_MS),
        .duration_ms = count_of(ENV_DURATION_MS),
        .wait_for_start = count_of(ENV_WAIT_FOR_START),
        .quiet = count_of(ENV_QUIET),
    };
}
