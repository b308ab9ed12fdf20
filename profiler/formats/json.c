#include "profiler/formats/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "profiler/formats/safe_text.h"

static bool needs_escape(const struct json *json, uint32_t character)
{
    if (character == '<' || character == '>' || character == '&')
        return json->in_html;
    return character == '"' || character == '\\' || character == UTF8_INVALID ||
           character_is_control(character);
}

static void write_string(struct json *json, const char *string)
{
    const char *plain = string;

    output_add(json->out, "\"");
    while (*string) {
        const char *start = string;
        uint32_t character = utf8_next(&string);

        if (!needs_escape(json, character))
            continue;
        output_append(json->out, plain, start - plain);
        plain = string;
        if (character == '"' || character == '\\' || character == '\n')
            output_printf(json->out, "\\%c", character == '\n' ? 'n' : (int)character);
        else
            output_printf(json->out, "\\u%04x", character == UTF8_INVALID ? 0xfffd : character);
    }
    output_append(json->out, plain, string - plain);
    output_add(json->out, "\"");
}

static bool on_one_line(const struct json *json)
{
    return json->in_html || json->one_line_depth;
}

static void start_line(struct json *json)
{
    output_add(json->out, "\n");
    output_spaces(json->out, 2 * json->depth);
}

static void start_value(struct json *json, const char *key)
{
    if (json->has_items)
        output_add(json->out, json->one_line_depth && !json->in_html ? ", " : ",");
    if (json->depth > 0 && !on_one_line(json))
        start_line(json);
    if (key) {
        write_string(json, key);
        output_add(json->out, json->in_html ? ":" : ": ");
    }
    json->has_items = true;
}

static void open_container(struct json *json, const char *key, const char *bracket, bool one_line)
{
    start_value(json, key);
    output_add(json->out, bracket);
    json->depth++;
    json->has_items = false;
    if (one_line && !json->one_line_depth)
        json->one_line_depth = json->depth;
}

static void close_container(struct json *json, const char *bracket)
{
    json->depth--;
    if (json->has_items && !on_one_line(json))
        start_line(json);
    if (json->one_line_depth > json->depth)
        json->one_line_depth = 0;
    output_add(json->out, bracket);
    json->has_items = json->depth > 0;
    if (json->depth == 0)
        output_add(json->out, "\n");
}

void json_object(struct json *json, const char *key)
{
    open_container(json, key, "{", false);
}

void json_array(struct json *json, const char *key)
{
    open_container(json, key, "[", false);
}

void json_line_object(struct json *json, const char *key)
{
    open_container(json, key, "{", true);
}

void json_line_array(struct json *json, const char *key)
{
    open_container(json, key, "[", true);
}

void json_end_object(struct json *json)
{
    close_container(json, "}");
}

void json_end_array(struct json *json)
{
    close_container(json, "]");
}

void json_string(struct json *json, const char *key, const char *string)
{
    start_value(json, key);
    if (string)
        write_string(json, string);
    else
        output_add(json->out, "null");
}

/* By hand, since a trace holds tens of millions of these and printf would be most of its cost. */
static void write_integer(struct output *out, int64_t number)
{
    char digits[24], *first = digits + sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    output_append(out, first, digits + sizeof digits - first);
}

void output_number(struct output *out, double number)
{
    char digits[32];

    if (fabs(number) < 0x1p63 && number == floor(number)) {
        write_integer(out, (int64_t)number);
        return;
    }
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    output_add(out, digits);
}

void json_number(struct json *json, const char *key, double number)
{
    start_value(json, key);
    if (isfinite(number))
        output_number(json->out, number);
    else
        output_add(json->out, "null");
}

void json_integer(struct json *json, const char *key, int64_t number)
{
    start_value(json, key);
    write_integer(json->out, number);
}

void json_thousandths(struct json *json, const char *key, int64_t thousandths)
{
    int rest = (int)(thousandths % 1000);
    const char fraction[] = {'.', '0' + rest / 100, '0' + rest / 10 % 10, '0' + rest % 10};

    json_integer(json, key, thousandths / 1000);
    output_append(json->out, fraction, sizeof fraction);
}

void json_bool(struct json *json, const char *key, bool truth)
{
    start_value(json, key);
    output_add(json->out, truth ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    json_string(json, key, NULL);
}
