#include "analysis/system/probe.h"

#include <stdio.h>

#include "base/child.h"
#include "base/installation.h"
#include "schemas/session/environment.h"

/* CUPTI and the driver may print too, so a line counts only if it starts with a plain key. */
static void add_lines(struct facts *facts, char *lines, struct arena *arena)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        int length = (int)strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789._");
        const char *key = arena_printf(arena, "probe.%.*s", length, line);

        if (key && length && line[length] == '=')
            facts_set(facts, key, line + length + 1);
    }
}

static void add_abrupt_end(struct facts *facts, const struct child_result *result)
{
    const char *step = facts_get(facts, "probe.step");

    facts_set(facts, "probe.failed.call", step ? step : "the probe");
    facts_printf(facts, "probe.failed.code", "%d",
                 result->timed_out ? CALL_TIMED_OUT : CALL_CRASHED);
    if (result->signal && !result->timed_out)
        facts_printf(facts, "probe.failed.detail", "signal %d", result->signal);
}

/* `last_fact` is the one that the probe prints once it has done all that the arguments ask. */
static void run(struct facts *facts, const char *const arguments[4], const char *last_fact,
                int64_t limit_ns)
{
    static const char *const changes[] = {"LD_PRELOAD", ENV_CUDA_INJECTION, ENV_NVTX_INJECTION,
                                          NULL};
    struct arena arena = {0};
    struct child_result result;
    struct error err = {"its location is unknown"};
    const char *argv[] = {installation_path(&arena, INSTALLED_PROBE),
                          arguments[0],
                          arguments[1],
                          arguments[2],
                          arguments[3],
                          NULL};

    if (argv[0] && child_run(argv, changes, limit_ns, &result, &err)) {
        add_lines(facts, result.output.data, &arena);
        if (!facts_get(facts, last_fact) && !facts_get(facts, "probe.failed.call"))
            add_abrupt_end(facts, &result);
        text_free(&result.output);
    } else {
        facts_set(facts, "probe.not_run", err.message);
    }
    arena_free(&arena);
}

bool probe_run(struct facts *facts, const char *cupti, int device, int64_t limit_ns)
{
    char ordinal[16];

    snprintf(ordinal, sizeof ordinal, "%d", device);
    run(facts, (const char *[4]){"--device", ordinal, cupti ? "--cupti" : NULL, cupti},
        cupti ? "probe.counters" : "probe.devices", limit_ns);
    return facts_equal(facts, "probe.counters", "ok");
}

void probe_subscribe(struct facts *facts, const char *cupti, int64_t limit_ns)
{
    run(facts, (const char *[4]){"--subscribe-only", "--cupti", cupti}, "probe.subscribed",
        limit_ns);
}
