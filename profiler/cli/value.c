#include "profiler/cli/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "analysis/binary/arch.h"
#include "analysis/profile/quantity.h"
#include "base/clock.h"
#include "profiler/cli/help.h"

#define LONGEST_DURATION_NS (365 * 24 * 3600e9)
/* Past this, a double no longer holds every whole number. */
#define LARGEST_SUFFIXED_COUNT 0x1p53

static bool read_count(const char *value, uint64_t *count)
{
    double number;

    if (string_to_count(value, count))
        return true;
    /* "1.000" is one to some people and a thousand to others. */
    if (!quantity_parse(value, UNIT_COUNT, 1, &number) || number != floor(number) ||
        number > LARGEST_SUFFIXED_COUNT || (strchr(value, '.') && !strpbrk(value, "kKmMgGeE")))
        return false;
    *count = (uint64_t)number;
    return true;
}

static bool parse_count(const struct cli_option *option, const char *value, uint64_t *count,
                        struct error *err)
{
    if (read_count(value, count) && *count >= option->least &&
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
    double duration_ns;

    if (!quantity_parse(value, UNIT_NANOSECONDS, SECOND_NS, &duration_ns) ||
        duration_ns > LONGEST_DURATION_NS)
        return error_set(err, "'%s' is not a time such as 200ms, 1.5s or 1m30s, of at most a year",
                         value);
    *duration_ms = (uint64_t)ceil(duration_ns / MILLISECOND_NS);
    return *duration_ms >= option->least || error_set(err, "it must be more than 0");
}

static bool parse_choice(const struct cli_option *option, const char *value, int *index,
                         struct error *err)
{
    struct text choices = {0};

    for (*index = 0; option->choices[*index]; ++*index)
        if (strcasecmp(option->choices[*index], value) == 0)
            return true;
    help_add_choices(&choices, option, ", ");
    error_format(err, "'%s' is not one of %s", value, text_string(&choices));
    text_free(&choices);
    return false;
}

static bool parse_percent(const char *value, double *fraction, struct error *err)
{
    if (quantity_parse(value, UNIT_FRACTION, 0.01, fraction) && *fraction <= 1)
        return true;
    return error_set(err, "'%s' is not a percentage from 0 to 100, such as 2.5", value);
}

static bool parse_block(const char *value, uint64_t *threads, struct error *err)
{
    double product = 1, side;

    for (const char *rest = quantity_skip_blanks(value);
         quantity_take_number(&rest, &side) && side == floor(side);) {
        product *= side;
        rest = quantity_skip_blanks(rest);
        if (!*rest && product >= 1 && product <= ARCH_MAX_BLOCK_THREADS) {
            *threads = (uint64_t)product;
            return true;
        }
        if (string_starts(rest, "\u00d7"))
            rest += strlen("\u00d7");
        else if (*rest && strchr("xX*", *rest))
            rest++;
        else
            break;
        rest = quantity_skip_blanks(rest);
    }
    return error_set(err, "'%s' is not a block of 1 to %u threads, such as 256 or 32x8", value,
                     ARCH_MAX_BLOCK_THREADS);
}

static bool parse_arch(const char *value, const char **name, struct arena *arena, struct error *err)
{
    struct arch arch;

    if (!arch_parse(value, &arch))
        return error_set(err, "'%s' is not an architecture such as sm_86", value);
    if (!arch_is_plausible(arch))
        return error_set(err, "no GPU has the architecture %s", arch_name(arch).text);
    *name = arena_strdup(arena, arch_name(arch).text);
    return *name || error_no_memory(err);
}

/* The arena's copy keeps the pattern's memory reachable until the process ends. */
static bool parse_pattern(const char *value, struct pattern *pattern, struct arena *arena,
                          struct error *err)
{
    return pattern_compile(pattern, value, err) &&
           (arena_copy(arena, pattern, sizeof *pattern) || error_no_memory(err));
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
