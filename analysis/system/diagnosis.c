#include "analysis/system/diagnosis.h"

#include <cuda.h>
#include <cupti_result.h>

#include "analysis/system/probe.h"
#include "analysis/system/rules/rules.h"

#define REACH (LAYER_BIT(LAYER_LIBRARY) | LAYER_BIT(LAYER_DEVICE))
#define CUPTI LAYER_BIT(LAYER_CUPTI)
#define HARDWARE LAYER_BIT(LAYER_HARDWARE)
#define PERMISSION LAYER_BIT(LAYER_PERMISSION)
#define RIVAL LAYER_BIT(LAYER_RIVAL)

enum { ANY_CODE = INT32_MIN, RUNTIME_INSUFFICIENT_DRIVER = 35 };
/* Named only in recent headers. */
enum { CUPTI_INVALID_CHIP_NAME = 46, CUPTI_HES_TRACE_NOT_SUPPORTED_ON_MPS = 47 };

/* Each stage can be reached only through those before it. */
enum stage {
    STAGE_LOAD_DRIVER = 1 << 0,
    STAGE_DRIVER = 1 << 1,
    STAGE_RUNTIME = 1 << 2,
    STAGE_LOAD_CUPTI = 1 << 3,
    STAGE_TRACING = 1 << 4,
    STAGE_LOAD_COUNTERS = 1 << 5,
    STAGE_COUNTERS = 1 << 6,
    STAGE_CUPTI = STAGE_TRACING | STAGE_COUNTERS,
};

static const struct {
    const char *prefix;
    enum stage stage;
} calls[] = {
    {"libcuda", STAGE_LOAD_DRIVER},
    {"libcupti", STAGE_LOAD_CUPTI},
    {"cupti-range", STAGE_LOAD_COUNTERS},
    {"cuptiProfiler", STAGE_COUNTERS},
    {"cuptiRange", STAGE_COUNTERS},
    {"cuptiDevice", STAGE_COUNTERS},
    {"cupti", STAGE_TRACING},
    {"cuda", STAGE_RUNTIME},
    {"cu", STAGE_DRIVER},
    {"", STAGE_TRACING},
};

/* A code that is an echo names the layers where its root may lie, and a cause if none shows it. */
static const struct symptom {
    unsigned stages;
    int code;
    unsigned layers;
    enum cause otherwise;
} symptoms[] = {
    {STAGE_LOAD_DRIVER, ANY_CODE, REACH, CAUSE_DRIVER_LIBRARY_MISSING},
    {STAGE_DRIVER | STAGE_RUNTIME, CUDA_ERROR_STUB_LIBRARY, 0, CAUSE_STUB_DRIVER},
    {STAGE_DRIVER | STAGE_RUNTIME, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 0, CAUSE_DRIVER_MISMATCH},
    {STAGE_DRIVER | STAGE_RUNTIME, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 0,
     CAUSE_DRIVER_MISMATCH},
    {STAGE_RUNTIME, RUNTIME_INSUFFICIENT_DRIVER, REACH, CAUSE_RUNTIME_TOO_NEW},
    {STAGE_DRIVER | STAGE_RUNTIME, ANY_CODE, REACH, CAUSE_DRIVER_FAILED},

    {STAGE_LOAD_CUPTI, ANY_CODE, CUPTI | HARDWARE, CAUSE_CUPTI_MISSING},
    {STAGE_LOAD_COUNTERS, ANY_CODE, 0, CAUSE_CUPTI_WITHOUT_COUNTERS},
    {STAGE_CUPTI, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, PERMISSION, CAUSE_COUNTERS_RESTRICTED},
    {STAGE_CUPTI, CUPTI_ERROR_HARDWARE_BUSY, 0, CAUSE_COUNTERS_BUSY},
    {STAGE_CUPTI, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, 0, CAUSE_OTHER_PROFILER},
    {STAGE_CUPTI, CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED, 0, CAUSE_VGPU},
    {STAGE_CUPTI, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, 0, CAUSE_VGPU},
    {STAGE_CUPTI, CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED, 0,
     CAUSE_CONFIDENTIAL_COMPUTING},
    {STAGE_CUPTI, CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED, 0, CAUSE_MINING_CARD},
    {STAGE_CUPTI, CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED, 0, CAUSE_MIG_SHARED},
    {STAGE_CUPTI, CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED, 0, CAUSE_SLI},
    {STAGE_CUPTI, CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED, 0, CAUSE_WSL},
    {STAGE_CUPTI, CUPTI_HES_TRACE_NOT_SUPPORTED_ON_MPS, 0, CAUSE_MPS},
    {STAGE_CUPTI, CUPTI_INVALID_CHIP_NAME, HARDWARE, CAUSE_CUPTI_TOO_OLD},
    {STAGE_CUPTI, CUPTI_ERROR_INVALID_DEVICE, HARDWARE, CAUSE_CUPTI_TOO_OLD},
    {STAGE_CUPTI, CALL_CRASHED, CUPTI, CAUSE_CUPTI_CRASHED},
    {STAGE_CUPTI, CALL_TIMED_OUT, 0, CAUSE_CUPTI_CRASHED},
    {STAGE_TRACING, ANY_CODE, REACH | CUPTI | HARDWARE | PERMISSION, CAUSE_CUPTI_FAILED},
    {STAGE_COUNTERS, ANY_CODE, HARDWARE | PERMISSION | RIVAL, CAUSE_CUPTI_FAILED},
};

static const char *const what_remains[] = {
    [LOSS_NOTHING] = "",
    [LOSS_DRAM] = "Launches, times, spills and bank conflicts.",
    [LOSS_COUNTERS] =
        "Launches, times and spills. Bank conflicts and DRAM bytes are simulated from "
        "the kernels' PTX.",
    [LOSS_TRACING] =
        "Spills and registers, with `warpstat inspect`; bank conflicts and DRAM bytes, "
        "with `warpstat run --simulate`.",
};

static const char *keep(struct arena *arena, const struct text *text, const char *otherwise)
{
    const char *copy = text->length ? arena_strdup(arena, text->data) : NULL;

    return copy ? copy : otherwise;
}

/* `finding` may already hold evidence, and is freed. */
static struct diagnosis conclude(const struct facts *facts, enum cause cause, enum loss most,
                                 struct host_finding *finding, struct arena *arena)
{
    const struct cause_row *row = &cause_table[cause];
    const struct host_rule *rule = rules_find(facts, cause);

    finding->who = row->who;
    if (rule && rule->test)
        rule->test(facts, finding);
    if (rule && rule->advise)
        rule->advise(facts, finding);
    struct diagnosis diagnosis = {
        .cause = cause,
        .who = finding->who,
        .explanation = row->explanation ? row->explanation : "",
        .evidence = keep(arena, &finding->evidence, ""),
        .fix = keep(arena, &finding->fix, row->fix ? row->fix : ""),
        .commands = keep(arena, &finding->commands, rule && rule->commands ? rule->commands : ""),
        .still_works = rule ? what_remains[MIN(most, rules_loss(facts, rule))] : "",
    };

    finding_free(finding);
    return diagnosis;
}

struct diagnosis diagnose_cause(const struct facts *facts, enum cause cause, struct arena *arena)
{
    return conclude(facts, cause, LOSS_TRACING, &(struct host_finding){0}, arena);
}

static enum stage stage_of(const char *call)
{
    size_t i = 0;

    while (!string_starts(call, calls[i].prefix))
        i++;
    return calls[i].stage;
}

/* A rule explains a failure only if it takes away what the call was for. */
static bool explains(struct match match, const char *call, enum stage stage, int code)
{
    if (!match.rule)
        return false;
    /* libnvperf is opened by the first calls, so a later one shows that it was found. */
    if (match.rule->cause == CAUSE_CUPTI_WITHOUT_COUNTERS && match.answer == ANSWER_MAYBE)
        return string_equal(call, "cuptiProfilerHostInitialize") ||
               string_equal(call, "cuptiProfilerInitialize");
    if (stage == STAGE_COUNTERS || code == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return match.rule->loss >= LOSS_COUNTERS;
    if (stage == STAGE_LOAD_CUPTI && match.answer != ANSWER_YES)
        return false;
    return match.rule->loss == LOSS_TRACING || match.rule->cause == CAUSE_WSL ||
           match.rule->cause == CAUSE_GPU_TOO_OLD;
}

static enum cause root_cause(const struct facts *facts, const char *call, enum stage stage,
                             int code)
{
    const struct symptom *symptom = symptoms;
    struct match best = {0};

    while (!(symptom->stages & stage) || (symptom->code != code && symptom->code != ANY_CODE))
        symptom++;
    unsigned layers = symptom->layers;

    if (facts_count(facts, "probe.devices") > 0)
        layers &= ~REACH;
    /* On Jetson a refusal can show as a crash. */
    if (code == CALL_CRASHED && facts_equal(facts, "host.platform", "jetson"))
        layers |= PERMISSION;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        struct match match = rules_match(facts, layers & LAYER_BIT(layer));

        if (match.answer > best.answer && explains(match, call, stage, code))
            best = match;
    }
    return best.rule ? best.rule->cause : symptom->otherwise;
}

static struct diagnosis diagnose_call(const struct facts *facts, const char *call, int code,
                                      const char *detail, struct arena *arena)
{
    enum stage stage = stage_of(call);
    bool abrupt = code == CALL_CRASHED || code == CALL_TIMED_OUT;
    struct host_finding finding = {0};

    /* Once CUPTI is attached, it runs inside the driver's calls. */
    if (abrupt && (facts_get(facts, "probe.cupti.version") || stage == STAGE_LOAD_CUPTI))
        stage = facts_get(facts, "probe.tracing") ? STAGE_COUNTERS : STAGE_TRACING;
    if (abrupt)
        text_printf(&finding.evidence, "%s %s", call, code == CALL_CRASHED ? "crashed" : "hung");
    else if (stage == STAGE_LOAD_DRIVER || stage == STAGE_LOAD_CUPTI)
        text_printf(&finding.evidence, "%s could not be loaded", call);
    else if (stage != STAGE_LOAD_COUNTERS)
        text_printf(&finding.evidence, "%s returned %d", call, code);
    if (finding.evidence.length && detail && *detail)
        text_printf(&finding.evidence, " (%s)", detail);
    if (finding.evidence.length)
        text_add(&finding.evidence, ".");
    return conclude(facts, root_cause(facts, call, stage, code),
                    stage >= STAGE_LOAD_COUNTERS ? LOSS_COUNTERS : LOSS_TRACING, &finding, arena);
}

struct diagnosis diagnose_failure(const struct facts *facts, const char *call, int code,
                                  struct arena *arena)
{
    return diagnose_call(facts, call, code, NULL, arena);
}

struct diagnosis diagnose_probe(const struct facts *facts, struct arena *arena)
{
    const char *call = facts_get(facts, "probe.failed.call");
    long code = strtol(fact_or(facts, "probe.failed.code", "0"), NULL, 10);
    struct host_finding finding = {0};

    if (call)
        return diagnose_call(facts, call, (int)code, facts_get(facts, "probe.failed.detail"),
                             arena);
    if (!facts_get(facts, "probe.not_run"))
        return diagnose_call(facts, "libcupti", 0, NULL, arena);
    finding_add(&finding, ANSWER_YES, "The probe did not start: %s.",
                facts_get(facts, "probe.not_run"));
    return conclude(facts, CAUSE_CUPTI_FAILED, LOSS_COUNTERS, &finding, arena);
}

struct diagnosis diagnose_empty_profile(const struct facts *facts, bool cuda_initialized,
                                        struct arena *arena)
{
    if (cuda_initialized)
        return diagnose_cause(facts, CAUSE_NO_LAUNCHES, arena);
    struct match match = rules_match(facts, LAYER_BIT(LAYER_WRAPPER));

    /* The host is to blame only if the program has CUDA in it and wanted the real GPU. */
    if (!match.rule && facts_get(facts, "command.cuda") && !facts_get(facts, "run.simulated"))
        match = rules_match(facts, REACH | LAYER_BIT(LAYER_PROGRAM));
    return diagnose_cause(facts, match.rule ? match.rule->cause : CAUSE_CUDA_NOT_USED, arena);
}
