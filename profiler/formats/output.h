/*
 * Where a report goes: a file or a standard stream. Writes never fail one by one; the first
 * failure is kept, and output_close reports it.
 */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/text.h"

#define OUTPUT_DEFAULT_WIDTH 100

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
};

struct output {
    size_t width;  /* the terminal's columns; else $COLUMNS; else OUTPUT_DEFAULT_WIDTH */
    bool colour;   /* on a terminal, unless NO_COLOR is set or TERM is dumb */
    int failure;   /* the errno of the first failed write: long loops may stop early on it */
    void *context; /* the caller's own, for callbacks that are handed only the output */

    const char *path;
    int descriptor;
    struct text pending;
    struct sigaction saved_pipe_action, saved_size_action;
};

/* Creates the file. NULL and "-" mean standard output, and cannot fail. */
bool output_open(struct output *out, const char *path, struct error *err);
void output_open_descriptor(struct output *out, int descriptor);

/*
 * False when something could not be written, and then a partial file is removed. A reader that
 * closed its pipe, as `head` does, has all that it wanted: that is no failure.
 */
bool output_close(struct output *out, struct error *err);
void output_flush(struct output *out);

/* These write their arguments as they are. They are for our own words, never for the user's. */
void output_append(struct output *out, const void *bytes, size_t length);
void output_add(struct output *out, const char *string);
void output_printf(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
void output_spaces(struct output *out, size_t count);

/* Any text, made safe for a terminal. Returns the columns that it took. */
size_t output_safe(struct output *out, enum style style, const char *string);

/*
 * Any text, made safe and wrapped between words, then a newline. The cursor stands at column
 * `indent`, where the later lines start too. A `quoted command` is never broken.
 */
void output_wrapped(struct output *out, size_t indent, const char *string);
