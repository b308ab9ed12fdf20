/* Commands and programs that leave a profile empty on a healthy host. */
#include "analysis/system/releases.h"
#include "analysis/system/rules/rules.h"

static const char *program(const struct facts *facts)
{
    return fact_or(facts, "command.program", "The program");
}

static enum answer sudo(const struct facts *facts, struct host_finding *finding)
{
    const char *name = facts_get(facts, "command.sudo");

    return name ? finding_add(finding, ANSWER_YES, "The command goes through %s.", name)
                : ANSWER_NO;
}

static enum answer runs_elsewhere(const struct facts *facts, struct host_finding *finding)
{
    const char *name = facts_get(facts, "command.elsewhere");

    return name ? finding_add(finding, ANSWER_YES, "The command goes through %s.", name)
                : ANSWER_NO;
}

static enum answer privileged(const struct facts *facts, struct host_finding *finding)
{
    const char *privilege = facts_get(facts, "command.privilege");

    return privilege ? finding_add(finding, ANSWER_YES, "%s %s.", program(facts), privilege)
                     : ANSWER_NO;
}

static void advise_copy(const struct facts *facts, struct host_finding *finding)
{
    text_add(&finding->commands, "install -m 755 ");
    text_add_shell_word(&finding->commands, fact_or(facts, "command.program", "PROGRAM"));
    text_add(&finding->commands, " ./plain-copy\n");
}

static enum answer statically_linked(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_get(facts, "command.static"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "%s names no dynamic loader.", program(facts));
}

static enum answer runtime_too_new(const struct facts *facts, struct host_finding *finding)
{
    int64_t runtime = facts_count(facts, "command.runtime");
    int driver = release_of_driver_cuda(facts);

    if (!driver || runtime <= CUDA_MAJOR(driver))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "%s uses CUDA %lld, and the driver supports %d.%d.",
                       program(facts), (long long)runtime, CUDA_MAJOR(driver), CUDA_MINOR(driver));
}

/* A script may have looked for a GPU and gone without. */
static enum answer cuda_not_used(const struct facts *facts, struct host_finding *finding)
{
    struct match block = rules_match(facts, LAYER_BIT(LAYER_LIBRARY) | LAYER_BIT(LAYER_DEVICE));

    if (block.answer == ANSWER_YES && !facts_get(facts, "run.simulated"))
        finding_add(finding, ANSWER_NO, "Had it tried, it would have failed (%s).",
                    cause_table[block.rule->cause].id);
    return ANSWER_NO;
}

const struct host_rule command_rules[] = {
    {CAUSE_SUDO, LAYER_WRAPPER, LOSS_TRACING, sudo, .commands = SUDO_COMMAND},
    {CAUSE_RUNS_ELSEWHERE, LAYER_WRAPPER, LOSS_TRACING, runs_elsewhere},
    {CAUSE_PRIVILEGED_PROGRAM, LAYER_WRAPPER, LOSS_TRACING, privileged, advise_copy},
    {CAUSE_STATIC_PROGRAM, LAYER_WRAPPER, LOSS_TRACING, statically_linked},
    {CAUSE_RUNTIME_TOO_NEW, LAYER_PROGRAM, LOSS_TRACING, runtime_too_new},
    {CAUSE_CUDA_NOT_USED, LAYER_PROGRAM, LOSS_TRACING, cuda_not_used},
    {CAUSE_NO_LAUNCHES, LAYER_PROGRAM, LOSS_NOTHING},
    {CAUSE_NONE},
};
