#include "profiler/formats/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static PRINTF_LIKE(1, 2) struct units print(const char *format, ...)
{
    struct units result;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct units units_count(double count)
{
    if (!(fabs(count) < 1e21))
        return print("%.3g", count);

    struct units digits = print("%.0f", fabs(count)), result;
    size_t length = strlen(digits.text), at = 0;

    if (count < -0.5)
        result.text[at++] = '-';
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits.text[i];
    }
    result.text[at] = '\0';
    return result;
}

static struct units three_digits(double number)
{
    double size = fabs(number);

    return size < 99.95 ? print("%.*f", size < 9.995 ? 2 : 1, number) : units_count(number);
}

struct units units_number(double number)
{
    return number == floor(number) ? units_count(number) : three_digits(number);
}

/* `names` ends with NULL. A figure that would round up to the next unit is given in that unit. */
static struct units scaled(double value, double step, const char *const names[])
{
    size_t unit = 0;

    while (fabs(value) >= step - 0.5 && names[unit + 1]) {
        value /= step;
        unit++;
    }
    return print("%s%s", (unit ? three_digits(value) : units_number(value)).text, names[unit]);
}

struct units units_short_count(double count)
{
    static const char *const names[] = {"", "k", "M", "G", "T", "P", NULL};

    return fabs(count) < 99999.5 ? units_count(count) : scaled(count, 1000, names);
}

struct units units_duration(double time_ns)
{
    static const char *const names[] = {" ns", " us", " ms", " s", NULL};

    return scaled(time_ns, 1000, names);
}

struct units units_bytes(double bytes)
{
    static const char *const names[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL};

    return scaled(bytes, 1024, names);
}

struct units units_rate(double bytes_per_second)
{
    static const char *const names[] = {" B/s", " kB/s", " MB/s", " GB/s", " TB/s", NULL};

    return scaled(bytes_per_second, 1000, names);
}

struct units units_percent(double percent)
{
    if (percent > 0 && percent < 0.95)
        return print("<1%%");
    if (percent > 99.05 && percent < 100)
        return print(">99%%");
    return print("%s%%", units_count(percent).text);
}

struct units units_shape(const uint32_t size[3])
{
    if (size[2] != 1)
        return print("%ux%ux%u", size[0], size[1], size[2]);
    return size[1] != 1 ? print("%ux%u", size[0], size[1]) : print("%u", size[0]);
}

const char *units_plural(double count)
{
    return count == 1 ? "" : "s";
}
