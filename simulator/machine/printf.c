/*
 * The device's printf. Its arguments lie in one buffer, each at its natural alignment, with floats
 * promoted to double and narrow integers to int. As in CUDA, the host's library formats them.
 */
#include <stdio.h>
#include <stdlib.h>

#include "simulator/lanes/lanes.h"
#include "simulator/machine/printf.h"

/* Wider fields and longer strings are cut, so that one call has a bounded cost. */
#define MAX_FIELD_BYTES (1 << 20)

struct printer {
    struct text *out;
    printf_reader *read;
    void *context;
    uint64_t format, arguments;
    uint64_t used_bytes; /* of the arguments */
    int argument_count;
    char next; /* of the format */
};

struct conversion {
    char flags[8];
    int width, precision; /* a negative width justifies left; a negative precision is none */
    unsigned bits;
};

static char read_char(const struct printer *printer, uint64_t address)
{
    char c;

    printer->read(printer->context, address, &c, 1);
    return c;
}

static char advance(struct printer *printer)
{
    char taken = printer->next;

    printer->next = read_char(printer, ++printer->format);
    return taken;
}

static bool next_among(const struct printer *printer, const char *characters)
{
    return printer->next && strchr(characters, printer->next);
}

static uint64_t take_argument(struct printer *printer, uint32_t bytes)
{
    uint64_t offset = ROUND_UP(printer->used_bytes, bytes), value = 0;

    printer->read(printer->context, printer->arguments + offset, &value, bytes);
    printer->used_bytes = offset + bytes;
    printer->argument_count++;
    return value;
}

static int take_number(struct printer *printer)
{
    int number = 0;

    if (printer->next == '*') {
        advance(printer);
        number = (int)take_argument(printer, 4);
    } else {
        while (next_among(printer, "0123456789"))
            number = MIN(number, MAX_FIELD_BYTES) * 10 + (advance(printer) - '0');
    }
    return MAX(MIN(number, MAX_FIELD_BYTES), -MAX_FIELD_BYTES);
}

/* [flags][width][.precision][size] */
static struct conversion take_conversion(struct printer *printer)
{
    struct conversion conversion = {.precision = -1, .bits = 32};

    while (next_among(printer, "-+ #0")) {
        char flag = advance(printer);

        if (!strchr(conversion.flags, flag))
            conversion.flags[strlen(conversion.flags)] = flag;
    }
    conversion.width = take_number(printer);
    if (printer->next == '.') {
        advance(printer);
        conversion.precision = take_number(printer);
    }
    while (next_among(printer, "hlzjtL"))
        conversion.bits = advance(printer) != 'h' ? 64 : conversion.bits == 16 ? 8 : 16;
    return conversion;
}

static void print_string(struct printer *printer, const struct conversion *conversion)
{
    uint64_t address = take_argument(printer, 8);
    int limit = conversion->precision < 0 ? MAX_FIELD_BYTES : conversion->precision, length = 0;
    int width = strchr(conversion->flags, '-') ? -abs(conversion->width) : conversion->width;

    if (address == 0) {
        text_printf(printer->out, "%*s", width, "(null)");
        return;
    }
    while (length < limit && read_char(printer, address + length))
        length++;
    text_printf(printer->out, "%*s", MAX(width - length, 0), "");
    for (int i = 0; i < length; i++)
        text_append(printer->out, &(char){read_char(printer, address + i)}, 1);
    text_printf(printer->out, "%*s", MAX(-width - length, 0), "");
}

/* False if `letter` is no conversion. */
static bool print_argument(struct printer *printer, const struct conversion *conversion,
                           char letter)
{
    int width = conversion->width, precision = conversion->precision;
    bool is_integer = strchr("diouxX", letter);
    char format[sizeof conversion->flags + 8];

    snprintf(format, sizeof format, "%%%s*.*%s%c", conversion->flags, is_integer ? "ll" : "",
             letter);
    if (is_integer) {
        uint64_t bits = take_argument(printer, conversion->bits == 64 ? 8 : 4);

        text_printf(printer->out, format, width, precision,
                    (long long)extend(bits, conversion->bits, letter == 'd' || letter == 'i'));
    } else if (strchr("aAeEfFgG", letter)) {
        text_printf(printer->out, format, width, precision,
                    double_from_bits(take_argument(printer, 8)));
    } else if (letter == 'c') {
        text_printf(printer->out, format, width, -1, (int)take_argument(printer, 4));
    } else if (letter == 'p') {
        text_printf(printer->out, format, width, -1, (void *)take_argument(printer, 8));
    } else if (letter == 's') {
        print_string(printer, conversion);
    } else {
        return false;
    }
    return true;
}

/* At a '%'. What is no conversion, %n included, is printed as it stands. */
static void print_conversion(struct printer *printer)
{
    uint64_t start = printer->format;

    advance(printer);

    struct conversion conversion = take_conversion(printer);

    if (printer->next == '%') {
        text_append(printer->out, &(char){advance(printer)}, 1);
    } else if (printer->next && print_argument(printer, &conversion, printer->next)) {
        advance(printer);
    } else {
        for (uint64_t at = start; at < printer->format; at++)
            text_append(printer->out, &(char){read_char(printer, at)}, 1);
    }
}

int printf_format(struct text *out, uint64_t format, uint64_t arguments, printf_reader *read,
                  void *context)
{
    struct printer printer = {out, read, context, format, arguments};

    if (format == 0)
        return -1;
    printer.next = read_char(&printer, format);
    while (printer.next) {
        if (printer.next == '%')
            print_conversion(&printer);
        else
            text_append(out, &(char){advance(&printer)}, 1);
    }
    return printer.argument_count;
}
