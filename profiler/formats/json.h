/*
 * A streaming JSON writer. `key` is NULL for an array's items and for the outermost value.
 *
 * The text is valid UTF-8 whatever it is given (a malformed byte becomes U+FFFD), and holds no raw
 * control character, so it is safe on a terminal.
 */
#pragma once

#include "profiler/formats/output.h"

struct json {
    struct output *out;
    bool in_html; /* the text stands inside <script>: no layout, and < > & are escaped */

    unsigned depth;
    unsigned one_line_depth; /* where the outermost open one-line container began; 0 for none */
    bool has_items;
};

/* Start with `struct json json = {out};`. Closing the outermost container ends the line. */
void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* The same, laid out on one line with all that they contain. */
void json_line_object(struct json *json, const char *key);
void json_line_array(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_end_array(struct json *json);

/* NULL is written as null. */
void json_string(struct json *json, const char *key, const char *string);
/* Whole numbers have no fraction or exponent; NaN and the infinities are written as null. */
void json_number(struct json *json, const char *key, double number);
void json_integer(struct json *json, const char *key, int64_t number);
/* The number that is this many thousandths, exactly: 1500 is 1.500. It must not be negative. */
void json_thousandths(struct json *json, const char *key, int64_t thousandths);
void json_bool(struct json *json, const char *key, bool truth);
void json_null(struct json *json, const char *key);

/* A finite number, in the fewest digits that read back exactly. */
void output_number(struct output *out, double number);
