#include "injection/collector/cupti/timeline.h"

#include <stdlib.h>

#include "base/clock.h"
#include "injection/collector/cupti/api.h"

#define LARGEST_DRIFT_NS (600 * SECOND_NS)

static struct {
    int64_t began_ns;
    int64_t offset_ns; /* fixed, so that launches keep their order when the two clocks drift */
} timeline;

static int64_t cupti_now_ns(void)
{
    uint64_t now_ns;

    return cupti.cuptiGetTimestamp(&now_ns) == CUPTI_SUCCESS ? (int64_t)now_ns
                                                             : clock_wall_ns() - timeline.offset_ns;
}

void timeline_init(void)
{
    int64_t before_ns = clock_wall_ns();
    int64_t theirs_ns = cupti_now_ns();
    int64_t after_ns = clock_wall_ns();

    timeline.began_ns = before_ns;
    if (theirs_ns < before_ns || theirs_ns > after_ns)
        timeline.offset_ns = after_ns - theirs_ns;
}

int64_t timeline_from_record(uint64_t start_ns)
{
    return start_ns ? (int64_t)start_ns + timeline.offset_ns : timeline_now_ns();
}

int64_t timeline_now_ns(void)
{
    int64_t theirs_ns = cupti_now_ns() + timeline.offset_ns, wall_ns = clock_wall_ns();

    /* Another client may give CUPTI a clock of its own, as torch.profiler does. */
    return llabs(theirs_ns - wall_ns) < LARGEST_DRIFT_NS ? theirs_ns : wall_ns;
}

double timeline_elapsed_seconds(int64_t time_ns)
{
    return (double)MAX(time_ns - timeline.began_ns, 0) / SECOND_NS;
}
