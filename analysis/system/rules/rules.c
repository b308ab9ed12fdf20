#include "analysis/system/rules/rules.h"

static const struct host_rule *const tables[] = {device_rules, cupti_rules, permission_rules,
                                                 command_rules};

enum answer finding_add(struct host_finding *finding, enum answer answer, const char *format, ...)
{
    struct arena scratch = {0};
    va_list arguments;

    va_start(arguments, format);
    const char *sentence = arena_vprintf(&scratch, format, arguments);

    va_end(arguments);
    if (sentence)
        text_printf(&finding->evidence, "%s%s", finding->evidence.length ? " " : "", sentence);
    arena_free(&scratch);
    return answer;
}

void finding_free(struct host_finding *finding)
{
    text_free(&finding->evidence);
    text_free(&finding->fix);
    text_free(&finding->commands);
}

const char *fact_or(const struct facts *facts, const char *key, const char *otherwise)
{
    const char *value = facts_get(facts, key);

    return value ? value : otherwise;
}

static enum answer ask(const struct host_rule *rule, const struct facts *facts)
{
    struct host_finding finding = {0};
    enum answer answer = rule->test ? rule->test(facts, &finding) : ANSWER_NO;

    finding_free(&finding);
    return answer;
}

/* Replaces `best` with the first of the table's rules that is surer. */
static void improve(struct match *best, const struct host_rule *table, const struct facts *facts,
                    unsigned layers, enum cause cause)
{
    for (const struct host_rule *rule = table; rule->cause && best->answer != ANSWER_YES; rule++) {
        if (!(layers & LAYER_BIT(rule->layer)) && rule->cause != cause)
            continue;
        enum answer answer = ask(rule, facts);

        if (answer > best->answer || (cause && !best->rule))
            *best = (struct match){rule, answer};
    }
}

struct match rules_match(const struct facts *facts, unsigned layers)
{
    struct match best = {0};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        improve(&best, tables[i], facts, layers, CAUSE_NONE);
    return best;
}

const struct host_rule *rules_find(const struct facts *facts, enum cause cause)
{
    struct match best = {0};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        improve(&best, tables[i], facts, 0, cause);
    return best.rule;
}

enum loss rules_loss(const struct facts *facts, const struct host_rule *rule)
{
    if (facts_equal(facts, "probe.counters", "ok"))
        return facts_equal(facts, "probe.dram", "absent") && rule->loss == LOSS_DRAM ? LOSS_DRAM
                                                                                     : LOSS_NOTHING;
    return facts_equal(facts, "probe.tracing", "ok") ? MIN(rule->loss, LOSS_COUNTERS) : rule->loss;
}
