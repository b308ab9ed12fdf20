#include "profiler/formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profiler/formats/safe_text.h"

#define FLUSH_BYTES (64 * KIB)
#define LEAST_WIDTH 40
#define MOST_WIDTH 10000

static size_t width_of(int descriptor)
{
    struct winsize window;
    uint64_t columns;

    if (ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        columns = window.ws_col;
    else if (!string_to_count(getenv("COLUMNS"), &columns) || columns == 0)
        columns = OUTPUT_DEFAULT_WIDTH;
    return MIN(MAX(columns, LEAST_WIDTH), MOST_WIDTH);
}

void output_open_descriptor(struct output *out, int descriptor)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    const char *no_colour = getenv("NO_COLOR");

    *out = (struct output){
        .descriptor = descriptor,
        .width = width_of(descriptor),
        .colour = isatty(descriptor) && !(no_colour && *no_colour) &&
                  !string_equal(getenv("TERM"), "dumb"),
    };
    /* Either signal would replace the exit status, which may be a gate's or the program's. */
    sigaction(SIGPIPE, &ignore, &out->saved_pipe_action);
    sigaction(SIGXFSZ, &ignore, &out->saved_size_action);
}

bool output_open(struct output *out, const char *path, struct error *err)
{
    if (!path || string_equal(path, "-")) {
        output_open_descriptor(out, STDOUT_FILENO);
        return true;
    }

    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return error_set(err, "cannot write %s: %s", path, strerror(errno));
    output_open_descriptor(out, descriptor);
    out->path = path;
    return true;
}

/* The profiled program shares our standard error, and may have left it non-blocking. */
static int write_patiently(int descriptor, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(descriptor, data, size);

        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){descriptor, POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

void output_flush(struct output *out)
{
    if (!out->failure && out->pending.failed)
        out->failure = ENOMEM;
    if (!out->failure)
        out->failure = write_patiently(out->descriptor, out->pending.data, out->pending.length);
    text_clear(&out->pending);
}

bool output_close(struct output *out, struct error *err)
{
    struct stat status;

    output_flush(out);
    text_free(&out->pending);
    if (out->path && close(out->descriptor) != 0 && !out->failure)
        out->failure = errno;
    sigaction(SIGPIPE, &out->saved_pipe_action, NULL);
    sigaction(SIGXFSZ, &out->saved_size_action, NULL);

    if (!out->failure || out->failure == EPIPE)
        return true;
    if (out->path && lstat(out->path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(out->path);
    return error_set(err, "cannot write %s: %s", out->path ? out->path : "the output",
                     strerror(out->failure));
}

void output_append(struct output *out, const void *bytes, size_t length)
{
    text_append(&out->pending, bytes, length);
    if (out->pending.length >= FLUSH_BYTES)
        output_flush(out);
}

void output_add(struct output *out, const char *string)
{
    output_append(out, string, strlen(string));
}

void output_printf(struct output *out, const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0) {
        out->pending.failed = true;
        return;
    }
    output_append(out, string, length);
    free(string);
}

void output_spaces(struct output *out, size_t count)
{
    static const char spaces[] = "                                ";

    while (count > 0) {
        size_t part = MIN(count, sizeof spaces - 1);

        output_append(out, spaces, part);
        count -= part;
    }
}

size_t output_safe(struct output *out, enum style style, const char *string)
{
    static const char *const escapes[] = {
        [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",  [STYLE_GOOD] = "\033[32m",
        [STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
    };
    bool styled = out->colour && style != STYLE_PLAIN && *string;

    if (styled)
        text_add(&out->pending, escapes[style]);
    size_t start = out->pending.length;
    safe_text_add(&out->pending, string);
    size_t width = safe_text_width(text_string(&out->pending) + start);
    output_add(out, styled ? "\033[0m" : "");
    return width;
}

static size_t word_length(const char *word)
{
    const char *closing = *word == '`' ? strchr(word + 1, '`') : NULL;
    size_t quoted = closing ? (size_t)(closing - word) : 0;

    return quoted + strcspn(word + quoted, " ");
}

void output_wrapped(struct output *out, size_t indent, const char *string)
{
    struct text safe = {0}, word = {0};
    size_t column = indent;

    safe_text_add(&safe, string);
    for (const char *next = text_string(&safe); *next;) {
        size_t gap = strspn(next, " "), length = word_length(next + gap);

        text_clear(&word);
        text_append(&word, next + gap, length);
        next += gap + length;

        size_t width = safe_text_width(text_string(&word));
        if (column > indent && column + gap + width > out->width) {
            output_add(out, "\n");
            column = 0;
            gap = indent;
        }
        output_spaces(out, gap);
        output_add(out, text_string(&word));
        column += gap + width;
    }
    output_add(out, "\n");
    out->pending.failed |= safe.failed || word.failed;
    text_free(&safe);
    text_free(&word);
}
