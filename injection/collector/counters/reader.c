#include "injection/collector/counters/reader.h"

#include <pthread.h>
#include <stdatomic.h>

#include "analysis/system/probe.h"
#include "base/text.h"
#include "injection/collector/counters/session.h"
#include "injection/collector/counters/turn.h"
#include "injection/collector/cupti/activity.h"
#include "injection/collector/cupti/host.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/teardown.h"
#include "injection/recorder/call_mark.h"

struct reader {
    atomic_bool probed;
    _Atomic enum cause refusal;
    struct counter_config config;
    enum nesting nesting;
    bool nesting_proven, had_session;
    struct turn probe_turn;
};

static struct {
    pthread_mutex_t probe_lock;
    struct reader readers[DEVICE_LIMIT];
    /* The gate lets one launch be sampled at a time. */
    struct counter_session session;
    struct turn turn;
} counting = {.probe_lock = PTHREAD_MUTEX_INITIALIZER};

/*
 * A probe that could not even get a context proves nothing: the device may be in exclusive mode, or
 * full. Nor does one that could not start.
 */
static bool is_conclusive(const struct attempt *failure)
{
    return failure->call && (failure->code < 0 || string_starts(failure->call, "cupti"));
}

static enum cause probe(struct reader *reader, const struct device *device)
{
    struct facts findings = {0};
    enum cause cause = CAUSE_NONE;

    if (!cupti.has_counters)
        return host_explain(&(struct attempt){"cupti-range-profiler", CUPTI_ERROR_NOT_SUPPORTED,
                                              "this CUPTI has no range profiler"},
                            NULL);
    if (cupti_would_meet_sanitizer()) {
        recorder_add_note(&(struct note_record){.cause = CAUSE_SANITIZED_PROGRAM});
        return CAUSE_SANITIZED_PROGRAM;
    }
    if (!turn_take(&reader->probe_turn, device->uuid, deadline_for_setup()))
        return CAUSE_NO_TURN;
    reader->nesting_proven =
        probe_run(&findings, cupti.path, device->ordinal, limit_for_setup_ns());
    turn_give_back(&reader->probe_turn);

    struct attempt failure = host_probe_failure(&findings);

    if (facts_equal(&findings, "probe.nesting", "pushed"))
        reader->nesting = NESTING_PUSHED;
    if (!reader->nesting_proven && is_conclusive(&failure))
        cause = host_explain(&failure, &findings);
    facts_free(&findings);
    return cause;
}

enum cause reader_check(const struct device *device)
{
    struct reader *reader = &counting.readers[device->ordinal];

    if (!reader->probed) {
        pthread_mutex_lock(&counting.probe_lock);
        if (!reader->probed)
            reader->refusal = probe(reader, device);
        reader->probed = true;
        pthread_mutex_unlock(&counting.probe_lock);
    }
    return reader->refusal;
}

/* A mark costs two calls to the file system, so only a device's first session gets them. */
static struct attempt begin_attempt(const struct reader *reader)
{
    return (struct attempt){.announce = reader->had_session ? NULL : call_mark_set};
}

/* Ends the session. Any failure in it is final for the device. */
static enum cause finish(struct reader *reader, struct attempt *attempt)
{
    counter_session_close(&counting.session, attempt);
    call_mark_clear();
    activity_release();
    turn_give_back(&counting.turn);
    /* NVIDIA's counter libraries add exit handlers as they load, and as they are first used. */
    if (!reader->had_session)
        teardown_watch();
    reader->had_session = true;
    if (attempt->call)
        reader->refusal = host_explain(attempt, NULL);
    return reader->refusal;
}

enum cause reader_begin(const struct device *device, CUcontext context)
{
    struct reader *reader = &counting.readers[device->ordinal];
    struct attempt attempt = begin_attempt(reader);

    if (reader->refusal)
        return reader->refusal;
    if (!turn_take(&counting.turn, device->uuid, deadline_for_wait()))
        return CAUSE_NO_TURN;
    if (!activity_reserve(deadline_for_wait())) {
        turn_give_back(&counting.turn);
        return CAUSE_NO_SAMPLE;
    }
    if ((reader->config.host ||
         counter_config_for_device(&reader->config, context, device->ordinal, &attempt)) &&
        counter_session_open(&counting.session, &reader->config, context, reader->nesting,
                             &attempt) &&
        counter_session_start(&counting.session, &attempt)) {
        call_mark_clear();
        return CAUSE_NONE;
    }
    return finish(reader, &attempt);
}

static void learn_nesting(struct reader *reader)
{
    if (counting.session.ranges > 0)
        reader->nesting_proven = true;
    else if (!reader->nesting_proven)
        reader->nesting = reader->nesting == NESTING_BARE ? NESTING_PUSHED : NESTING_BARE;
}

enum cause reader_end(const struct device *device, struct figures *figures)
{
    struct reader *reader = &counting.readers[device->ordinal];
    struct attempt attempt = begin_attempt(reader);
    bool was_read = counter_session_stop(&counting.session, &attempt) && figures &&
                    counter_session_read(&counting.session, figures, &attempt);
    enum cause refusal = finish(reader, &attempt);

    if (!was_read)
        return refusal;
    learn_nesting(reader);
    return counting.session.ranges == 1 ? CAUSE_NONE : CAUSE_RANGES_UNMATCHED;
}

void reader_disown(void)
{
    turn_give_back(&counting.turn);
    for (size_t i = 0; i < COUNT_OF(counting.readers); i++)
        turn_give_back(&counting.readers[i].probe_turn);
}
