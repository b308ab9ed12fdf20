#include "schemas/store/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "schemas/store/secret_names.h"

#define MASK "***"
#define SPACES " \t\r\n"
#define QUOTES "\"'"

enum {
    DEEPEST_SCRIPT = 8, /* a script that is quoted inside more scripts than this is masked whole */
    LONGEST_USER_NAME = 19, /* a longer one with no password is a token, as Git hosts take it */
};

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_-.", text[length])))
        length++;
    return length;
}

static bool is_among(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* The length of USER:PASSWORD in what follows a URL's "://"; 0 if it has no '@'. */
static size_t login_length(const char *authority)
{
    size_t length = 0;
    bool in_password = false; /* where people paste slashes unescaped */

    for (size_t i = 0; authority[i] && !is_among(authority[i], SPACES); i++) {
        const char *at = authority + i;

        if ((is_among(*at, "/?#") && (length || !in_password)) || string_starts(at, "://"))
            break;
        /* A colon may also stand in an IPv6 address, or before a port. */
        if (*at == ':' && *authority != '[' && at[1 + strspn(at + 1, "0123456789")] != '/')
            in_password = true;
        if (*at == '@')
            length = i;
    }
    return length;
}

/* Each of these copies the start of `text`, masked, and returns where it stopped. */

static const char *mask_login(struct text *out, const char *text, size_t length)
{
    const char *colon = memchr(text, ':', length);

    if (!colon && length <= LONGEST_USER_NAME)
        return text;
    text_append(out, text, colon ? (size_t)(colon + 1 - text) : 0);
    text_add(out, MASK);
    return text + length;
}

static const char *mask_up_to(struct text *out, const char *text, const char *ends)
{
    const char *end = text;

    /* In a script, a part of the value may be quoted. */
    for (char quote = '\0'; *end && (quote || !is_among(*end, ends)); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (*end == quote)
            quote = '\0';
        else if (!quote && is_among(*end, QUOTES) && is_among(' ', ends))
            quote = *end;
    }
    text_add(out, end > text ? MASK : "");
    return end;
}

/* What ends an unquoted value, judged by what stands before its name. */
static const char *value_ends(char before_name, bool is_script)
{
    switch (before_name) {
    case '\0':
    case '=':
    case '+': /* as in Hydra's +KEY=VALUE */
        return is_script ? SPACES : "";
    case '?':
    case '&':
        return "&" SPACES QUOTES;
    case ',':
        return "," SPACES;
    case ';':
        return ";" SPACES;
    case '"':
        return "\"";
    case '\'':
        return "'";
    default:
        return SPACES;
    }
}

/* `text` follows a secret's name, as in NAME=VALUE, NAME: VALUE and "NAME": "VALUE". */
static const char *mask_assignment(struct text *out, const char *text, const char *unquoted_ends)
{
    const char *sign = text + strspn(text, QUOTES "] ");

    if (!is_among(*sign, "=:") || string_starts(sign, "::") || string_starts(sign, "://"))
        return text;
    const char *value = sign + 1 + strspn(sign + 1, " ");
    bool quoted = is_among(*value, QUOTES) && *unquoted_ends;

    text_append(out, text, (size_t)(value - text) + (quoted ? 1 : 0));
    return quoted ? mask_up_to(out, value + 1, (const char[]){*value, '\0'})
                  : mask_up_to(out, value, unquoted_ends);
}

/* One argument, which may be an assignment, a list of them, a URL, JSON or a script. */
static void mask_inside(struct text *out, const char *word, bool is_script)
{
    for (const char *at = word; *at;) {
        size_t length = name_length(at);
        const char *after = at + MAX(length, 1);

        text_append(out, at, (size_t)(after - at));
        if (length && secret_name_matches(at, length))
            after = mask_assignment(out, after, value_ends(at > word ? at[-1] : '\0', is_script));
        else if (after - word >= 3 && string_starts(after - 3, "://"))
            after = mask_login(out, after, login_length(after));
        at = after;
    }
}

/* Reads one word as a shell would, but expands nothing. Returns where it ends. */
static const char *read_word(const char *at, struct text *word)
{
    char quote = '\0';

    for (; *at && (quote || !is_among(*at, SPACES)); at++) {
        if (*at == quote) {
            quote = '\0';
        } else if (!quote && is_among(*at, QUOTES)) {
            quote = *at;
        } else {
            if (*at == '\\' && quote != '\'' && at[1])
                at++;
            text_append(word, at, 1);
        }
    }
    return at;
}

enum word_role { WORD_PLAIN, WORD_SECRET, WORD_LOGIN, WORD_SCRIPT };

static enum word_role role_after(const char *previous)
{
    size_t length = name_length(previous);

    if (*previous != '-' || previous[length])
        return WORD_PLAIN;
    if (secret_name_matches(previous, length))
        return WORD_SECRET;
    if (string_equal(previous, "-u") || string_equal(previous, "--user"))
        return WORD_LOGIN;
    return previous[1] != '-' && string_ends(previous, "c") ? WORD_SCRIPT : WORD_PLAIN;
}

/* After a flag that takes no value. A secret may itself begin with one dash. */
static bool is_option(const char *word)
{
    return string_starts(word, "--") || (*word == '-' && strlen(word) <= 2);
}

/* curl's USER:PASSWORD, and not Docker's UID:GID or the script after python -u. */
static bool is_login(const char *word)
{
    const char *colon = strchr(word, ':');

    return colon && !isdigit((unsigned char)*word) && !memchr(word, '/', (size_t)(colon - word));
}

static void mask_command(struct text *out, const char *command, int depth);

static void mask_word(struct text *out, const char *word, enum word_role role, int depth)
{
    struct text inside = {0};

    if (depth > DEEPEST_SCRIPT || (role == WORD_SECRET && *word && !is_option(word))) {
        text_add(out, MASK);
    } else if (role == WORD_LOGIN && is_login(word)) {
        mask_login(out, word, strlen(word));
    } else if (strpbrk(word, SPACES)) {
        mask_inside(&inside, word, role == WORD_SCRIPT);
        mask_command(out, text_string(&inside), depth + 1);
    } else {
        mask_inside(out, word, false);
    }
    out->failed |= inside.failed;
    text_free(&inside);
}

static void mask_command(struct text *out, const char *command, int depth)
{
    enum word_role role = WORD_PLAIN;
    struct text word = {0}, masked = {0};

    while (*command) {
        size_t gap = strspn(command, SPACES);
        const char *start = command + gap;

        text_append(out, command, gap);
        command = read_word(start, &word);
        /* A script's own quotes have shown where its assignments end, and are gone from `word`. */
        if (depth > 0 && role == WORD_PLAIN && strstr(text_string(&word), MASK) &&
            !strpbrk(text_string(&word), SPACES))
            text_add(&masked, text_string(&word));
        else
            mask_word(&masked, text_string(&word), role, depth);
        if (string_equal(text_string(&masked), text_string(&word)))
            text_append(out, start, (size_t)(command - start));
        else
            text_add_shell_word(out, text_string(&masked));
        role = role_after(text_string(&word));
        out->failed |= word.failed || masked.failed;
        text_clear(&word);
        text_clear(&masked);
    }
    text_free(&word);
    text_free(&masked);
}

const char *secrets_mask(struct arena *arena, const char *command)
{
    struct text masked = {0};

    if (!command)
        return NULL;
    mask_command(&masked, command, 0);
    const char *result = masked.failed ? NULL : arena_strdup(arena, text_string(&masked));

    text_free(&masked);
    return result;
}
