#include "profiler/cli/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/binary/arch.h"
#include "analysis/binary/names.h"
#include "profiler/cli/help.h"

#define DIGITS "0123456789"
#define REGEX_SPECIALS "\\.[()*+?{|^$"
#define LONGEST_PATTERN 1024
#define LONGEST_DURATION_MS (365 * 24 * 3600e3)

/* What follows a plain decimal number and its spaces; NULL if the value starts with none. */
static const char *after_number(const char *value, double *number)
{
    size_t length = strspn(value, DIGITS ".");
    char *end;

    *number = strtod(value, &end);
    return length && end == value + length ? end + strspn(end, " ") : NULL;
}

static bool parse_count(const struct cli_option *option, const char *value, uint64_t *count,
                        struct error *err)
{
    if (string_to_count(value, count) && *count >= option->least &&
        (!option->most || *count <= option->most))
        return true;
    if (option->most)
        return error_set(err, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, value,
                         option->least, option->most);
    return error_set(err, "'%s' is not a whole number of at least %" PRIu64, value, option->least);
}

static bool parse_duration(const struct cli_option *option, const char *value,
                           uint64_t *duration_ms, struct error *err)
{
    static const struct {
        const char *suffix;
        double milliseconds;
    } units[] = {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}};
    double number;
    const char *unit = after_number(value, &number);

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (string_equal(unit, units[i].suffix) &&
            number * units[i].milliseconds <= LONGEST_DURATION_MS) {
            *duration_ms = (uint64_t)ceil(number * units[i].milliseconds);
            return *duration_ms >= option->least || error_set(err, "it must be more than 0");
        }
    }
    return error_set(err, "'%s' is not a time such as 200ms, 1.5s or 5m, of at most a year", value);
}

static bool parse_choice(const struct cli_option *option, const char *value, int *index,
                         struct error *err)
{
    struct text choices = {0};

    for (*index = 0; option->choices[*index]; ++*index)
        if (string_equal(option->choices[*index], value))
            return true;
    help_add_choices(&choices, option, ", ");
    error_format(err, "'%s' is not one of %s", value, text_string(&choices));
    text_free(&choices);
    return false;
}

static bool parse_percent(const char *value, double *fraction, struct error *err)
{
    const char *unit = after_number(value, fraction);

    *fraction /= 100;
    if (unit && (!*unit || string_equal(unit, "%")) && *fraction <= 1)
        return true;
    return error_set(err, "'%s' is not a percentage from 0 to 100, such as 2.5", value);
}

static bool parse_block(const char *value, uint64_t *threads, struct error *err)
{
    double product = 1, side;
    const char *rest = after_number(value, &side);

    for (; rest && side == floor(side); rest = after_number(rest + 1, &side)) {
        product *= side;
        if (!*rest && product >= 1 && product <= ARCH_MAX_BLOCK_THREADS) {
            *threads = (uint64_t)product;
            return true;
        }
        if (*rest != 'x')
            break;
    }
    return error_set(err, "'%s' is not a block of 1 to %u threads, such as 256 or 32x8", value,
                     ARCH_MAX_BLOCK_THREADS);
}

static bool parse_arch(const char *value, const char **name, struct arena *arena, struct error *err)
{
    struct arch arch;

    if (!arch_parse(value, &arch))
        return error_set(err, "'%s' is not an architecture such as sm_86", value);
    *name = arena_strdup(arena, arch_name(arch).text);
    return *name || error_no_memory(err);
}

/* A name with a lambda or a function pointer in it is no regular expression. */
static bool resembles_name(const char *value)
{
    int depth = 0;

    for (const char *c = value; *c; c++)
        depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
    return depth == 0 && *value != '*' && (string_ends(value, ")") || string_ends(value, ">"));
}

/* People paste names from a report or from ptxas, so a pattern also matches the name that it is. */
static bool parse_pattern(const char *value, struct pattern *pattern, struct arena *arena,
                          struct error *err)
{
    struct pattern *made = arena_new(arena, struct pattern, 1);
    struct text expression = {0};
    char reason[128];

    if (strlen(value) > LONGEST_PATTERN)
        return error_set(err, "a pattern may be at most %d bytes long", LONGEST_PATTERN);

    const char *name = name_demangle(arena, value);

    if (!made || !name)
        return error_no_memory(err);
    int code = regcomp(&made->compiled, value, REG_EXTENDED | REG_NOSUB);

    if (code == 0) {
        regfree(&made->compiled);
        text_add(&expression, value);
    } else if (!resembles_name(value)) {
        regerror(code, &made->compiled, reason, sizeof reason);
        return error_set(err, "'%s' is not a regular expression: %s%s", value, reason,
                         *value == '*' ? "; it matches anywhere in a name, so leave out the *"
                                       : "");
    }
    if (strlen(name) <= LONGEST_PATTERN &&
        (strpbrk(name, REGEX_SPECIALS) || !string_equal(name, value))) {
        text_add(&expression, code == 0 ? "|" : "");
        for (const char *c = name; *c; c++)
            text_printf(&expression, strchr(REGEX_SPECIALS, *c) ? "\\%c" : "%c", *c);
    }
    made->typed = value;
    made->text = expression.failed ? NULL : arena_strdup(arena, text_string(&expression));
    text_free(&expression);
    if (!made->text || regcomp(&made->compiled, made->text, REG_EXTENDED | REG_NOSUB) != 0)
        return error_no_memory(err);
    *pattern = *made;
    return true;
}

static bool add_to_list(string_list *list, const char *value, struct arena *arena,
                        struct error *err)
{
    if (list->count == list->capacity) {
        const char **items = arena_new(arena, const char *, list->capacity = list->count * 2 + 1);

        if (!items)
            return error_no_memory(err);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = value;
    return true;
}

bool cli_store_value(const struct cli_option *option, const char *value, void *field,
                     struct arena *arena, struct error *err)
{
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)field = true;
        return true;
    case OPTION_LIST:
        return add_to_list(field, value, arena, err);
    case OPTION_COUNT:
        return parse_count(option, value, field, err);
    case OPTION_BLOCK:
        return parse_block(value, field, err);
    case OPTION_PERCENT:
        return parse_percent(value, field, err);
    case OPTION_DURATION:
        return parse_duration(option, value, field, err);
    case OPTION_CHOICE:
        return parse_choice(option, value, field, err);
    case OPTION_PATTERN:
        return parse_pattern(value, field, arena, err);
    case OPTION_ARCH:
        return parse_arch(value, field, arena, err);
    case OPTION_PATH:
        if (!*value)
            return error_set(err, "the path is empty");
        break;
    case OPTION_TEXT:
        break;
    }
    *(const char **)field = value;
    return true;
}
