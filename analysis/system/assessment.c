#include "analysis/system/assessment.h"

#include "analysis/system/probe.h"
#include "analysis/system/rules/rules.h"

/* The first cause that takes away at least each loss. */
struct losses {
    enum cause causes[LOSS_TRACING + 1];
};

static void add_loss(struct losses *losses, enum loss loss, enum cause cause)
{
    for (enum loss level = LOSS_DRAM; level <= loss; level++)
        if (!losses->causes[level])
            losses->causes[level] = cause;
}

static bool has_cause(const struct diagnoses *list, enum cause cause)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].cause == cause)
            return true;
    return false;
}

static bool is_absent_gpu(enum cause cause)
{
    return cause == CAUSE_NO_GPU || cause == CAUSE_LOGIN_NODE;
}

/* Whether a layer's rules have been overtaken by the probe, or have no GPU to speak of. */
static bool is_moot(const struct facts *facts, enum layer layer)
{
    bool reached = facts_count(facts, "probe.devices") > 0;

    if (layer == LAYER_LIBRARY || layer == LAYER_DEVICE)
        return reached;
    if (layer == LAYER_NOTICE)
        return false;
    return layer == LAYER_WRAPPER || layer == LAYER_PROGRAM ||
           !(gpu_is_present(facts) || facts_equal(facts, "driver.loaded", "yes"));
}

static void apply_rules(const struct facts *facts, struct arena *arena,
                        struct assessment *assessment, struct losses *sure, struct losses *feared)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        struct match match = rules_match(facts, is_moot(facts, layer) ? 0 : LAYER_BIT(layer));

        if (!match.rule || has_cause(&assessment->problems, match.rule->cause))
            continue;
        enum loss loss = rules_loss(facts, match.rule);
        bool certain = match.answer == ANSWER_YES;
        struct diagnoses *list = certain ? &assessment->problems : &assessment->notices;

        if (loss == LOSS_NOTHING && layer != LAYER_NOTICE)
            continue;
        list->items[list->count++] = diagnose_cause(facts, match.rule->cause, arena);
        add_loss(certain ? sure : feared, loss, match.rule->cause);
    }
}

static struct host_judgement judge(const struct facts *facts, const struct assessment *assessment,
                                   const struct losses *sure, const struct losses *feared,
                                   enum loss needed)
{
    for (size_t i = 0; i < assessment->problems.count; i++)
        if (is_absent_gpu(assessment->problems.items[i].cause))
            return (struct host_judgement){HOST_SIMULATED, assessment->problems.items[i].cause};
    if (sure->causes[LOSS_TRACING])
        return (struct host_judgement){HOST_BLOCKED, sure->causes[LOSS_TRACING]};
    if (feared->causes[LOSS_TRACING] && !facts_get(facts, "probe.tracing"))
        return (struct host_judgement){HOST_UNKNOWN, feared->causes[LOSS_TRACING]};
    if (!gpu_is_present(facts))
        return (struct host_judgement){HOST_UNKNOWN};
    if (needed <= LOSS_COUNTERS && sure->causes[LOSS_COUNTERS])
        return (struct host_judgement){HOST_SIMULATED, sure->causes[LOSS_COUNTERS]};
    if (sure->causes[needed])
        return (struct host_judgement){HOST_BLOCKED, sure->causes[needed]};
    if (feared->causes[needed])
        return (struct host_judgement){HOST_UNKNOWN, feared->causes[needed]};
    return (struct host_judgement){HOST_WORKS};
}

void assess_host(const struct facts *facts, struct arena *arena, struct assessment *assessment)
{
    _Static_assert((int)LAYER_COUNT < (int)MOST_DIAGNOSES, "one for each layer, and the probe's");
    struct losses sure = {0}, feared = {0};

    *assessment = (struct assessment){.probed = facts_get(facts, "probe.step")};
    if (facts_get(facts, "probe.failed.call")) {
        struct diagnosis found = diagnose_probe(facts, arena);

        assessment->problems.items[assessment->problems.count++] = found;
        add_loss(&sure, facts_get(facts, "probe.tracing") ? LOSS_COUNTERS : LOSS_TRACING,
                 found.cause);
    }
    apply_rules(facts, arena, assessment, &sure, &feared);
    assessment->capabilities[CAPABILITY_LAUNCHES] =
        judge(facts, assessment, &sure, &feared, LOSS_TRACING);
    assessment->capabilities[CAPABILITY_SPILLS] = (struct host_judgement){HOST_WORKS};
    assessment->capabilities[CAPABILITY_CONFLICTS] =
        judge(facts, assessment, &sure, &feared, LOSS_COUNTERS);
    assessment->capabilities[CAPABILITY_DRAM] = judge(facts, assessment, &sure, &feared, LOSS_DRAM);
}

bool assess_worth_probing(const struct facts *facts)
{
    /* Without its module, NVIDIA's libcuda would try to load it and to make device nodes. */
    if (facts_equal(facts, "driver.loaded", "no") && facts_get(facts, "libcuda.version") &&
        !facts_get(facts, "host.platform"))
        return false;
    return gpu_is_present(facts) || facts_equal(facts, "libcuda.found", "yes");
}
