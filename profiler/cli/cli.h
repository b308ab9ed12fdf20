/* Commands and their options as data: parsing, --help, the man page and completion follow it. */
#pragma once

#include <stddef.h>

#include "analysis/binary/pattern.h"
#include "base/file.h"

enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1, /* a gate or a check */
    STATUS_BAD_INPUT = 2,
    STATUS_UNJUDGED = 3,
    STATUS_RUN_FAILED = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
};

/* Each names the type of the field that receives it. */
enum option_kind {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_PATH,     /* const char * */
    OPTION_ARCH,     /* const char *, of the form sm_XX */
    OPTION_LIST,     /* string_list; may be repeated */
    OPTION_COUNT,    /* uint64_t, from `least` to `most` */
    OPTION_BLOCK,    /* uint64_t threads, typed as 256 or 32x8 */
    OPTION_PERCENT,  /* double, as a fraction */
    OPTION_DURATION, /* uint64_t milliseconds, typed as 90, 1.5s, 200ms, 5m or 2h */
    OPTION_CHOICE,   /* int, the index in `choices` */
    OPTION_PATTERN,  /* struct pattern */
};

struct cli_option {
    const char *name; /* without its dashes; NULL ends a table */
    enum option_kind kind;
    size_t offset;     /* of its field in the command's own struct */
    const char *value; /* as in "--top N"; a flag needs none, nor do a few choices */
    const char *help;
    char letter;
    const char *const *choices; /* ends with NULL */
    uint64_t least, most;       /* a `most` of 0 sets no limit */
};

struct command {
    const char *name;
    const char *summary;     /* a line for the list of commands */
    const char *operands;    /* as in "[FILE...]" */
    const char *description; /* a paragraph or two, unwrapped */
    const char *example;     /* command lines */
    const struct cli_option *options;
    bool wraps_program; /* options end at the first operand, and bad usage is STATUS_RUN_FAILED */
    /* argv[0] is the command's name. Returns the exit status. */
    int (*main)(int argc, char **argv);
};

struct operands {
    const char *const *items; /* ends with NULL */
    size_t count;
};

/*
 * Fills the fields of `options` that were given; patterns and lists last until the process ends.
 * It exits after --help, and after saying what is wrong with the arguments.
 */
struct operands cli_parse(const struct command *command, int argc, char **argv, void *options);

/* NULL where the option was not given. */
const struct pattern *pattern_if_given(const struct pattern *pattern);

/* Print "warpstat: MESSAGE" on standard error, with control characters made harmless. */
void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same for an error, returning STATUS_BAD_INPUT. */
int cli_fail(const struct error *err);
/* The same with a pointer to the command's --help, returning its status for bad usage. */
int cli_usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* The candidate that `word` is a likely slip for, or NULL. `candidates` ends with NULL. */
const char *cli_closest(const char *word, const char *const *candidates);
