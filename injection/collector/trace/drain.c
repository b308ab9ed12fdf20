#include "injection/collector/trace/drain.h"

#include "injection/collector/cupti/activity.h"
#include "injection/collector/trace/buffers.h"
#include "injection/gpu/deadline.h"
#include "injection/recorder/call_mark.h"

#define BRIEF_WAIT_NS (100 * MILLISECOND_NS)

static void flush(uint32_t flags)
{
    call_mark_set("cuptiActivityFlushAll");
    cupti.cuptiActivityFlushAll(flags);
    call_mark_clear();
}

static void drain_complete_records(int64_t deadline_ns)
{
    if (!activity_may_flush_early() || !buffers_are_lent() || !activity_reserve(deadline_ns))
        return;
    flush(0);
    activity_release();
}

void drain_early(void)
{
    drain_complete_records(clock_monotonic_ns() + BRIEF_WAIT_NS);
}

void drain_before_teardown(void)
{
    drain_complete_records(deadline_for_wait());
}

/* A session that outlasts the deadline is stuck, and the records are lost unless we try. */
void drain_finally(void)
{
    bool reserved = activity_reserve(deadline_for_wait());

    flush(0);
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (reserved)
        activity_release();
    buffers_wait_for_readers();
}
