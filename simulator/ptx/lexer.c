#include "simulator/ptx/lexer.h"

/* <ctype.h> follows the profiled program's locale. */
static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\0';
}

/* The byte at `at`, or a space past the end. */
static char peek(const struct lexer *lexer, const char *at, size_t ahead)
{
    return (size_t)(lexer->end - at) > ahead ? at[ahead] : ' ';
}

static bool continues_name(const struct lexer *lexer, const char *at, size_t ahead)
{
    char c = peek(lexer, at, ahead);

    return is_letter(c) || is_digit(c);
}

static bool skip_block_comment(struct lexer *lexer)
{
    const char *close = memmem(lexer->next + 2, lexer->end - lexer->next - 2, "*/", 2);

    if (!close)
        return false;
    for (; lexer->next < close + 2; lexer->next++)
        lexer->line += is_line_end(*lexer->next);
    return true;
}

/* False at a comment that never ends. A preprocessor's line marks count as comments. */
static bool skip_blanks(struct lexer *lexer)
{
    while (lexer->next < lexer->end) {
        char c = *lexer->next;

        if (c == ' ' || (c >= '\t' && c <= '\r') || c == '\0') {
            lexer->line += is_line_end(c);
            lexer->next++;
        } else if (c == '#' || (c == '/' && peek(lexer, lexer->next, 1) == '/')) {
            while (lexer->next < lexer->end && !is_line_end(*lexer->next))
                lexer->next++;
        } else if (c == '/' && peek(lexer, lexer->next, 1) == '*') {
            if (!skip_block_comment(lexer))
                return false;
        } else {
            break;
        }
    }
    return true;
}

static const char *name_end(const struct lexer *lexer, const char *at)
{
    while (continues_name(lexer, at, 0))
        at++;
    return at;
}

/* .name or .name::name, starting at the dot */
static const char *suffix_end(const struct lexer *lexer, const char *at)
{
    at = name_end(lexer, at + 1);
    while (peek(lexer, at, 0) == ':' && peek(lexer, at, 1) == ':' && continues_name(lexer, at, 2))
        at = name_end(lexer, at + 2);
    return at;
}

static const char *word_end(const struct lexer *lexer, const char *at)
{
    at = name_end(lexer, at + 1);
    while (peek(lexer, at, 0) == '.' && continues_name(lexer, at, 1))
        at = suffix_end(lexer, at);
    return at;
}

static const char *number_end(const struct lexer *lexer, const char *at)
{
    bool decimal = true;

    for (;; at++) {
        char c = peek(lexer, at, 0);
        bool exponent_sign = (c == '+' || c == '-') && decimal && (at[-1] | 0x20) == 'e';

        if (!continues_name(lexer, at, 0) && c != '.' && !exponent_sign)
            return at;
        if (is_letter(c) && (c | 0x20) != 'e')
            decimal = false;
    }
}

static const char *string_end(const struct lexer *lexer, const char *at)
{
    for (at++; at < lexer->end && !is_line_end(*at); at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && at + 1 < lexer->end && !is_line_end(at[1]))
            at++;
    }
    return NULL;
}

static const char *symbol_end(const struct lexer *lexer, const char *at)
{
    char second = peek(lexer, at, 1);

    if ((second == '=' && strchr("<>=!", *at)) || (second == *at && strchr("<>&|", *at)))
        return at + 2;
    return *at > ' ' && *at <= '~' ? at + 1 : NULL;
}

struct token lexer_next(struct lexer *lexer)
{
    bool comments_end = skip_blanks(lexer);
    const char *start = lexer->next, *end;
    struct token token = {TOKEN_END, start, 0, lexer->line};

    if (start == lexer->end)
        return token;
    if (!comments_end) {
        end = NULL;
    } else if (is_letter(*start) || (*start == '%' && continues_name(lexer, start, 1))) {
        token.kind = TOKEN_WORD;
        end = word_end(lexer, start);
    } else if (*start == '.' && is_letter(peek(lexer, start, 1))) {
        token.kind = TOKEN_DIRECTIVE;
        end = suffix_end(lexer, start);
    } else if (is_digit(*start) || (*start == '.' && is_digit(peek(lexer, start, 1)))) {
        token.kind = TOKEN_NUMBER;
        end = number_end(lexer, start);
    } else if (*start == '"') {
        token.kind = TOKEN_STRING;
        end = string_end(lexer, start);
    } else {
        token.kind = TOKEN_SYMBOL;
        end = symbol_end(lexer, start);
    }
    if (!end) {
        token.kind = TOKEN_INVALID;
        end = start + 1;
    }
    token.length = end - start;
    lexer->next = end;
    return token;
}
