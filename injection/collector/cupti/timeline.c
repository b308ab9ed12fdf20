#include "injection/collector/cupti/timeline.h"

#include "base/clock.h"
#include "injection/collector/cupti/api.h"

/* Fixed, so that launches keep their order when the two clocks drift. */
static int64_t offset_ns;

static int64_t cupti_now_ns(void)
{
    uint64_t now_ns;

    return cupti.cuptiGetTimestamp(&now_ns) == CUPTI_SUCCESS ? (int64_t)now_ns
                                                             : clock_wall_ns() - offset_ns;
}

void timeline_init(void)
{
    int64_t before_ns = clock_wall_ns();
    int64_t theirs_ns = cupti_now_ns();
    int64_t after_ns = clock_wall_ns();

    if (theirs_ns < before_ns || theirs_ns > after_ns)
        offset_ns = after_ns - theirs_ns;
}

int64_t timeline_from_record(uint64_t start_ns)
{
    return start_ns ? (int64_t)start_ns + offset_ns : timeline_now_ns();
}

int64_t timeline_now_ns(void)
{
    return cupti_now_ns() + offset_ns;
}
