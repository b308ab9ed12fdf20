#include "injection/collector/cupti/host.h"

#include <pthread.h>

#include "analysis/system/cupti_search.h"
#include "analysis/system/diagnosis.h"
#include "injection/collector/cupti/rivals.h"
#include "injection/recorder/recorder.h"

static struct {
    pthread_mutex_t lock;
    struct facts facts;
    bool collected;
    size_t facts_stored;
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void collect(void)
{
    if (!host.collected)
        facts_collect(&host.facts, NULL);
    host.collected = true;
}

const char *host_find_cupti(int driver_version)
{
    struct cupti_query query = {recorder_settings()->cupti, driver_version, true};

    pthread_mutex_lock(&host.lock);
    collect();
    host.facts_stored = 0; /* a forked child comes here again, with a profile of its own */
    const char *path = cupti_search(&host.facts, NULL, &query);
    pthread_mutex_unlock(&host.lock);
    return path;
}

enum cause host_explain(const struct attempt *failure, const struct facts *findings)
{
    const char *description = attempt_describe(failure);
    struct arena arena = {0};

    pthread_mutex_lock(&host.lock);
    collect();
    if (findings)
        array_each (fact, &findings->list)
            facts_set(&host.facts, fact->key, fact->value);
    enum cause cause = diagnose_failure(&host.facts, failure->call, failure->code, &arena).cause;

    for (; host.facts_stored < host.facts.list.count; host.facts_stored++)
        recorder_add_fact(host.facts.list.items[host.facts_stored].key,
                          host.facts.list.items[host.facts_stored].value);
    pthread_mutex_unlock(&host.lock);

    const char *detail =
        cause == CAUSE_OTHER_PROFILER
            ? arena_printf(&arena,
                           "It is %s, and came first: warpstat has nothing of this process.",
                           rivals_suspect())
            : arena_printf(&arena, "%s: %s.", failure->call, description);

    recorder_add_note(&(struct note_record){
        .cause = cause,
        .detail = detail,
        .call = failure->call,
        .code = failure->code,
    });
    arena_free(&arena);
    return cause;
}

struct attempt host_probe_failure(const struct facts *findings)
{
    const char *code = facts_get(findings, "probe.failed.code");
    const char *detail = facts_get(findings, "probe.failed.detail");

    return (struct attempt){
        .call = facts_get(findings, "probe.failed.call"),
        .code = code ? (int)strtol(code, NULL, 10) : 0,
        .detail = detail ? detail : "it failed in the probe",
    };
}
