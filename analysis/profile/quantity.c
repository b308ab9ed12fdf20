#include "analysis/profile/quantity.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define MOST_DIGITS 30

static const struct suffix {
    const char *spellings; /* the usual one first, then others after spaces */
    enum unit unit;
    double times, per; /* apart, since 0.01 has no exact double */
} suffixes[] = {
    {"%", UNIT_PERCENT, 1, 1},
    {"%", UNIT_FRACTION, 1, 100},
    {"k", UNIT_COUNT, 1e3, 1},
    {"M", UNIT_COUNT, 1e6, 1},
    {"G", UNIT_COUNT, 1e9, 1},
    {"ns nsec nanosecond nanoseconds", UNIT_NANOSECONDS, 1, 1},
    {"us \u00b5s \u03bcs usec microsecond microseconds", UNIT_NANOSECONDS, 1e3, 1},
    {"ms msec millisecond milliseconds", UNIT_NANOSECONDS, 1e6, 1},
    {"s sec secs second seconds", UNIT_NANOSECONDS, 1e9, 1},
    {"m min mins minute minutes", UNIT_NANOSECONDS, 60e9, 1},
    {"h hr hrs hour hours", UNIT_NANOSECONDS, 3600e9, 1},
    {"d day days", UNIT_NANOSECONDS, 86400e9, 1},
    {"B byte bytes B/thr", UNIT_BYTES, 1, 1},
    {"KiB", UNIT_BYTES, KIB, 1},
    {"MiB", UNIT_BYTES, MIB, 1},
    {"GiB", UNIT_BYTES, GIB, 1},
    {"TiB", UNIT_BYTES, 1024.0 * GIB, 1},
    {"kB", UNIT_BYTES, 1e3, 1},
    {"MB", UNIT_BYTES, 1e6, 1},
    {"GB", UNIT_BYTES, 1e9, 1},
    {"TB", UNIT_BYTES, 1e12, 1},
    {"B/s", UNIT_BYTES_PER_SECOND, 1, 1},
    {"kB/s", UNIT_BYTES_PER_SECOND, 1e3, 1},
    {"MB/s", UNIT_BYTES_PER_SECOND, 1e6, 1},
    {"GB/s", UNIT_BYTES_PER_SECOND, 1e9, 1},
    {"TB/s", UNIT_BYTES_PER_SECOND, 1e12, 1},
    {"MiB/s", UNIT_BYTES_PER_SECOND, MIB, 1},
    {"GiB/s", UNIT_BYTES_PER_SECOND, GIB, 1},
};

static size_t blank_length(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u202f"};

    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (string_starts(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

const char *quantity_skip_blanks(const char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    return text;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* A number as its digits and a power of ten, so that 1.1 ms is exactly 1,100,000 ns. */
struct decimal {
    double digits;
    int exponent;
};

static int take_exponent(const char **cursor)
{
    const char *at = *cursor;
    int exponent = 0;

    if (*at != 'e' && *at != 'E')
        return 0;

    int sign = at[1] == '-' ? -1 : 1;

    at += at[1] == '-' || at[1] == '+' ? 2 : 1;
    for (; is_digit(*at) && exponent < 10; *cursor = ++at)
        exponent = exponent * 10 + (*at - '0');
    return sign * exponent;
}

/* strtod would follow the locale, and take "nan" and hexadecimal too. */
static bool take_decimal(const char **cursor, struct decimal *number)
{
    bool in_fraction = false;
    size_t count = 0;

    for (*number = (struct decimal){0}; count <= MOST_DIGITS; ++*cursor) {
        if (is_digit(**cursor)) {
            number->digits = number->digits * 10 + (**cursor - '0');
            number->exponent -= in_fraction ? 1 : 0;
            count++;
        } else if (**cursor == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            break;
        }
    }
    number->exponent += take_exponent(cursor);
    return count > 0 && count <= MOST_DIGITS;
}

static double decimal_times(struct decimal number, double times, double per)
{
    if (number.exponent < 0)
        return number.digits * times / (per * pow(10, -number.exponent));
    return number.digits * times * pow(10, number.exponent) / per;
}

bool quantity_take_number(const char **cursor, double *number)
{
    struct decimal decimal;
    bool ok = take_decimal(cursor, &decimal);

    *number = decimal_times(decimal, 1, 1);
    return ok;
}

static bool is_spelled(const struct suffix *suffix, const char *word, size_t length)
{
    for (const char *at = suffix->spellings; *at; at += strspn(at, " ")) {
        size_t spelling = strcspn(at, " ");

        if (spelling == length && strncasecmp(at, word, length) == 0)
            return true;
        at += spelling;
    }
    return false;
}

static const struct suffix *take_suffix(const char **cursor, enum unit unit)
{
    const char *word = *cursor;

    while (**cursor && !is_digit(**cursor) && !blank_length(*cursor))
        ++*cursor;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (suffixes[i].unit == unit && is_spelled(&suffixes[i], word, *cursor - word))
            return &suffixes[i];
    return NULL;
}

bool quantity_parse(const char *text, enum unit unit, double bare, double *value)
{
    const struct suffix *larger = NULL;

    *value = 0;
    text = quantity_skip_blanks(text);
    do {
        struct decimal number;

        if (!take_decimal(&text, &number))
            return false;
        text = quantity_skip_blanks(text);
        if (!*text) {
            *value = decimal_times(number, bare, 1);
            return !larger;
        }

        const struct suffix *suffix = take_suffix(&text, unit);

        if (!suffix || (larger && suffix->times >= larger->times))
            return false;
        *value += decimal_times(number, suffix->times, suffix->per);
        larger = suffix;
        text = quantity_skip_blanks(text);
    } while (*text && unit == UNIT_NANOSECONDS);
    return !*text;
}

void quantity_list_suffixes(struct text *text, enum unit unit)
{
    const char *separator = "";

    for (const struct suffix *suffix = suffixes; suffix < suffixes + COUNT_OF(suffixes); suffix++) {
        if (suffix->unit != unit)
            continue;
        text_printf(text, "%s%.*s", separator, (int)strcspn(suffix->spellings, " "),
                    suffix->spellings);
        separator = ", ";
    }
}
