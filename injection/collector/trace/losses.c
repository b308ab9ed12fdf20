#include "injection/collector/trace/losses.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "injection/collector/cupti/rivals.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/launch/launches.h"
#include "injection/collector/trace/records.h"
#include "injection/recorder/recorder.h"

/* A single graph launch without records may have failed, or have been of an empty graph. */
#define SUSPICIOUS_GRAPH_LAUNCHES 2

static uint64_t dropped_records;

void losses_count_drops(void)
{
    size_t dropped = 0;

    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped) {
        dropped_records += dropped;
        recorder_count_losses(dropped, 0);
    }
}

/* Frees the detail. */
static void note(enum cause cause, struct text *detail)
{
    text_printf(detail, " The other tool is %s.", rivals_suspect());
    recorder_add_note(&(struct note_record){.cause = cause, .detail = text_string(detail)});
    text_free(detail);
}

static bool note_missing_records(uint64_t expected)
{
    struct records_seen seen = records_seen();
    uint64_t accounted = seen.kernels + dropped_records;
    uint64_t graphs = dropped_records ? 0 : launches_unanswered_graphs();
    struct text detail = {0};

    if (accounted < expected)
        text_printf(&detail, "%" PRIu64 " of %" PRIu64 " traced launches have no record.",
                    expected - accounted, expected);
    else if (graphs >= SUSPICIOUS_GRAPH_LAUNCHES)
        text_printf(&detail, "The last %" PRIu64 " graph launches have no record.", graphs);
    else
        return false;
    if (seen.newest_ns)
        text_printf(&detail, " The last that warpstat got is from %.1f s after CUDA started.",
                    timeline_elapsed_seconds(seen.newest_ns));
    note(CAUSE_RECORDS_TAKEN, &detail);
    return true;
}

/* A tool that was refused its callbacks may take the buffers all the same, and then we lost. */
void losses_note_rivalry(uint64_t expected_records)
{
    struct text detail = {0};

    if (note_missing_records(expected_records) || !rivals_refused_ns())
        return;
    text_printf(&detail, "That happened within %.1f s of CUDA's start.",
                timeline_elapsed_seconds(rivals_refused_ns()));
    note(CAUSE_PROFILER_DISPLACED, &detail);
}

void losses_note_finalized(void)
{
    struct text detail = {0};

    text_printf(&detail, "That happened within %.1f s of CUDA's start.",
                timeline_elapsed_seconds(clock_wall_ns()));
    note(CAUSE_TRACING_ENDED, &detail);
}
