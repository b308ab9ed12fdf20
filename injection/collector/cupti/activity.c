#include "injection/collector/cupti/activity.h"

#include <stdatomic.h>

#include "base/clock.h"

#define POLL_NS (100 * MICROSECOND_NS)

static atomic_flag reserved = ATOMIC_FLAG_INIT;

bool activity_enable(struct attempt *attempt)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET,
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!ATTEMPT(attempt, cupti, cuptiActivityEnable, kinds[i]))
            return false;
    return true;
}

bool activity_may_flush_early(void)
{
    return cupti.version != CUPTI_VERSION_13_0;
}

bool activity_reserve(int64_t deadline_ns)
{
    while (atomic_flag_test_and_set(&reserved)) {
        if (clock_monotonic_ns() >= deadline_ns)
            return false;
        clock_sleep_ns(POLL_NS);
    }
    return true;
}

void activity_release(void)
{
    atomic_flag_clear(&reserved);
}
