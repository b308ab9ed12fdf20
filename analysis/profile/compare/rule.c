/* rule = key ( ">" | ">=" | "<" | "<=" ) [ "+" | "-" ] number [ unit ] */
#include "analysis/profile/compare/gate.h"

#include <ctype.h>

#include "analysis/profile/quantity.h"

static const struct {
    const char *text;
    bool above, or_equal;
} relations[] = {
    {">=", true, true},  {"\u2265", true, true},  {">", true, false},
    {"<=", false, true}, {"\u2264", false, true}, {"<", false, false},
};

static bool take(const char **cursor, const char *expected)
{
    if (!string_starts(*cursor, expected))
        return false;
    *cursor = quantity_skip_blanks(*cursor + strlen(expected));
    return true;
}

static void take_key(const char **cursor, char key[RULE_KEY_BYTES])
{
    size_t length = 0;

    for (; isalnum((unsigned char)**cursor) || **cursor == '_' || **cursor == '-'; ++*cursor)
        if (length < RULE_KEY_BYTES - 1)
            key[length++] = (char)(**cursor == '-' ? '_' : tolower((unsigned char)**cursor));
    key[length] = '\0';
    *cursor = quantity_skip_blanks(*cursor);
}

static bool take_relation(const char **cursor, struct rule *rule)
{
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        if (take(cursor, relations[i].text)) {
            rule->above = relations[i].above;
            rule->or_equal = relations[i].or_equal;
            return true;
        }
    }
    return false;
}

static bool reject_limit(const char *text, const struct rule *rule, struct error *err)
{
    const struct metric_row *metric = &metric_table[rule->metric];
    struct text units = {0};
    double number;

    if (!quantity_take_number(&text, &number))
        return error_set(err, "expected a number after %c", rule->above ? '>' : '<');
    text = quantity_skip_blanks(text);
    if (*text == '%' && rule->basis == RULE_VALUE && !*quantity_skip_blanks(text + 1))
        return error_set(err, "a change needs a sign, as in +5%%");
    if (strpbrk(text, "<>"))
        return error_set(err, "give each rule its own --fail-on");
    if (*text == ',' || isdigit((unsigned char)*text))
        return error_set(err, "write the number plainly, as in 1024 or 2.5");
    quantity_list_suffixes(&units, metric->unit);
    error_format(err, "'%s' is not a unit of %s, which takes %s", text, metric->key,
                 text_string(&units));
    text_free(&units);
    return false;
}

static bool parse_limit(const char *text, struct rule *rule, struct error *err)
{
    const struct metric_row *metric = &metric_table[rule->metric];
    bool has_percent = strchr(text, '%') != NULL;

    if (has_percent && rule->basis == RULE_CHANGE)
        rule->basis = RULE_RELATIVE_CHANGE;
    if (!quantity_parse(text, rule->basis == RULE_RELATIVE_CHANGE ? UNIT_FRACTION : metric->unit, 1,
                        &rule->limit))
        return reject_limit(text, rule, err);
    /* Reports show a fraction as a percentage, and such a rule would always pass or always fail. */
    if (!has_percent && metric->unit == UNIT_FRACTION && rule->limit > 1)
        return error_set(err, "%s is a fraction: write 50%% or 0.5", metric->key);
    return true;
}

static bool parse(const char *text, struct rule *rule, struct error *err)
{
    const char *at = quantity_skip_blanks(text);

    take_key(&at, rule->key);
    rule->metric = metric_from_key(rule->key);
    if (rule->metric == METRIC_COUNT)
        return error_set(err, "there is no metric called '%s'", rule->key);
    if (!take_relation(&at, rule))
        return error_set(err, "expected > or < after the metric; quote the rule for the shell");

    bool negative = take(&at, "-") || take(&at, "\u2212");

    rule->basis = negative || take(&at, "+") ? RULE_CHANGE : RULE_VALUE;
    if (!parse_limit(at, rule, err))
        return false;
    if (negative)
        rule->limit = -rule->limit;
    return true;
}

bool rule_parse(const char *text, struct rule *rule, struct error *err)
{
    *rule = (struct rule){.text = text};
    return parse(text, rule, err) || error_wrap(err, "bad rule '%s'", text);
}
