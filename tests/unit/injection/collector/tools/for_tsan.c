/* Lets the collector read counters under ThreadSanitizer, where it otherwise would not. */
#include "analysis/system/probe.h"

bool __wrap_cupti_would_meet_sanitizer(void)
{
    return false;
}

/*
 * The probe is started by a process that shares our memory, and so the sanitizer's locks, without
 * its knowledge. This one is a probe that proved nothing, as on a GPU in exclusive mode.
 */
bool __wrap_probe_run(struct facts *facts, const char *cupti, int device, int64_t limit_ns)
{
    (void)facts, (void)cupti, (void)device, (void)limit_ns;
    return false;
}

void __wrap_probe_subscribe(struct facts *facts, const char *cupti, int64_t limit_ns)
{
    (void)facts, (void)cupti, (void)limit_ns;
}
