#include "profiler/cli/cli.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "profiler/cli/help.h"
#include "profiler/cli/value.h"
#include "profiler/formats/safe_text.h"

#define LONGEST_WORD 64
#define MOST_OPTIONS 32

/* What parsed options point to. */
static struct arena kept;

static void say(const struct command *misused, const char *format, va_list arguments)
{
    struct arena arena = {0};
    struct text line = {0};
    const char *message = arena_vprintf(&arena, format, arguments);

    safe_text_add(&line, message ? message : format);
    if (misused)
        text_printf(&line, " (see `warpstat %s --help`)", misused->name);
    fprintf(stderr, "warpstat: %s\n", text_string(&line));
    text_free(&line);
    arena_free(&arena);
}

void cli_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(NULL, format, arguments);
    va_end(arguments);
}

int cli_fail(const struct error *err)
{
    cli_say("%s", err->message);
    return STATUS_BAD_INPUT;
}

int cli_usage_error(const struct command *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(command, format, arguments);
    va_end(arguments);
    return command->wraps_program ? STATUS_RUN_FAILED : STATUS_BAD_INPUT;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

            best = MIN(best, cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *cli_closest(const char *word, const char *const *candidates)
{
    size_t least = strlen(word) / 4 + 2;
    const char *closest = NULL;

    for (; *candidates; candidates++) {
        bool shortened = strlen(word) >= 3 && string_starts(*candidates, word);
        size_t distance = shortened ? 1 : edit_distance(word, *candidates);

        if (distance < least) {
            least = distance;
            closest = *candidates;
        }
    }
    return closest;
}

const struct pattern *pattern_if_given(const struct pattern *pattern)
{
    return pattern->typed ? pattern : NULL;
}

static _Noreturn void reject_option(const struct command *command, const char *word)
{
    const char *names[MOST_OPTIONS + 2] = {"help"};
    const char *bare = word + strspn(word, "-");
    char typed[LONGEST_WORD + 2];

    for (size_t i = 0; i < MOST_OPTIONS && command->options[i].name; i++)
        names[i + 1] = command->options[i].name;
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(bare, "="), bare);
    const char *closest = cli_closest(typed, names);

    if (closest)
        exit(cli_usage_error(command, "unknown option '%s'; did you mean --%s?", word, closest));
    exit(cli_usage_error(command, "unknown option '%s'", word));
}

/* Finds the option of "--name", "--name=VALUE", "-x" or "-xVALUE", and any value within it. */
static const struct cli_option *find_option(const struct command *command, const char *word,
                                            const char **value)
{
    for (const struct cli_option *option = command->options; option->name; option++) {
        size_t length = strlen(option->name);

        if (word[1] == option->letter) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] == '-' && strcspn(word + 2, "=") == length &&
            string_starts(word + 2, option->name)) {
            *value = word[2 + length] ? word + 3 + length : NULL;
            return option;
        }
    }
    reject_option(command, word);
}

/* Returns how many words the option took. */
static int take_option(const struct command *command, char **words, void *options)
{
    const char *value;
    struct error err;

    if (string_equal(words[0], "--help") || string_equal(words[0], "-h")) {
        help_print_command(command);
        exit(help_finish());
    }
    const struct cli_option *option = find_option(command, words[0], &value);
    bool takes_next = option->kind != OPTION_FLAG && !value;

    if (option->kind == OPTION_FLAG && value)
        exit(cli_usage_error(command, "--%s takes no value", option->name));
    if (takes_next && (!words[1] || string_equal(words[1], "--")))
        exit(cli_usage_error(command, "%s needs a value", words[0]));
    if (!cli_store_value(option, takes_next ? words[1] : value, (char *)options + option->offset,
                         &kept, &err))
        exit(cli_usage_error(command, "--%s: %s", option->name, err.message));
    return 1 + takes_next;
}

struct operands cli_parse(const struct command *command, int argc, char **argv, void *options)
{
    const char **operands = arena_new(&kept, const char *, (size_t)argc);
    bool options_ended = false;
    size_t count = 0;

    if (!operands)
        exit(cli_usage_error(command, "out of memory"));
    for (int next = 1; next < argc;) {
        if (options_ended || argv[next][0] != '-' || !argv[next][1]) {
            operands[count++] = argv[next++];
            options_ended |= command->wraps_program;
        } else if (string_equal(argv[next], "--")) {
            options_ended = true;
            next++;
        } else {
            next += take_option(command, argv + next, options);
        }
    }
    return (struct operands){operands, count};
}
