#include "analysis/binary/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/binary/names.h"
#include "analysis/binary/spelling.h"
#include "base/text.h"

#define LONGEST_NAME 16384
/* regcomp writes repeats out, and its tables grow with the square of what it has written. */
#define LONGEST_EXPANSION 1024
/* Its time is exponential in anchors in a row, and in repeats of what may be empty, as (a?)* is. */
#define MOST_ANCHORS 8
#define LONGEST_EMPTY_REPEATS 12

/* An expression with its repeats written out. */
struct expansion {
    double length;
    double anchors;       /* in the branch that has the most */
    double empty_repeats; /* their length */
    bool may_be_empty;
};

struct repeat {
    double least, copies; /* no copies where there is no repeat */
    bool loops;
};

/* Where the bracket expression that starts at `at` ends: at its "]", or at the last character. */
static const char *bracket_end(const char *at)
{
    at += at[1] == '^' ? 2 : 1;
    at += *at == ']';
    for (; *at && *at != ']'; at++) {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (char[]){at[1], ']', 0})
                              : NULL;

        at = end ? end + 1 : at;
    }
    return *at ? at : at - 1;
}

/* Reads a repeat such as "+" or "{2,5}", and moves to its last character. */
static struct repeat take_repeat(const char **at)
{
    if (**at == '*' || **at == '?')
        return (struct repeat){0, 1, **at == '*'};
    if (**at == '+')
        return (struct repeat){1, 2, true};
    if (**at != '{')
        return (struct repeat){0};

    /* glibc reads more between the braces than POSIX has, such as an escaped comma. */
    size_t inside = strspn(*at + 1, "0123456789,\\");
    const char *comma = memchr(*at + 1, ',', inside);
    double least = (double)strtoull(*at + 1, NULL, 10);
    double most = comma ? (double)strtoull(comma + 1, NULL, 10) : least;

    if ((*at)[1 + inside] != '}')
        return (struct repeat){0};
    if (memchr(*at + 1, '\\', inside))
        most = LONGEST_EXPANSION;
    *at += 1 + inside;
    if (comma && most == 0)
        return (struct repeat){least, least + 1, true};
    return (struct repeat){least, MAX(MAX(least, most), 1)};
}

static struct expansion repeated(struct expansion part, struct repeat repeat)
{
    if (part.may_be_empty && (repeat.loops || repeat.copies > 1))
        part.empty_repeats = part.anchors > 0 ? INFINITY : part.length;
    return (struct expansion){
        .length = part.length * repeat.copies + 1,
        .anchors = part.anchors * repeat.copies,
        .empty_repeats = part.empty_repeats * repeat.copies,
        .may_be_empty = part.may_be_empty || repeat.least == 0,
    };
}

static struct expansion joined(struct expansion a, struct expansion b)
{
    return (struct expansion){a.length + b.length, a.anchors + b.anchors,
                              a.empty_repeats + b.empty_repeats, a.may_be_empty && b.may_be_empty};
}

static struct expansion take_atom(const char **at)
{
    bool is_anchor = **at == '^' || **at == '$';

    if (**at == '[')
        *at = bracket_end(*at);
    else if (**at == '\\' && (*at)[1])
        is_anchor = strchr("bB<>`'", *++*at) != NULL;
    return (struct expansion){1, .anchors = is_anchor ? 1 : 0, .may_be_empty = is_anchor};
}

static struct expansion either(struct expansion a, struct expansion b)
{
    return (struct expansion){a.length + b.length, MAX(a.anchors, b.anchors),
                              a.empty_repeats + b.empty_repeats, a.may_be_empty || b.may_be_empty};
}

/* Reads up to the group's ")" or the end. The recursion is no deeper than the text is long. */
static struct expansion expand(const char **at, bool in_group)
{
    static const struct expansion nothing = {.may_be_empty = true};
    struct expansion earlier_branches = {0}, branch = nothing, last = nothing;

    for (; **at && !(in_group && **at == ')'); *at += **at ? 1 : 0) {
        struct repeat repeat = take_repeat(at);

        if (repeat.copies > 0) {
            last = repeated(last, repeat);
            continue;
        }
        branch = joined(branch, last);
        if (**at == '|') {
            earlier_branches = either(earlier_branches, branch);
            branch = last = nothing;
        } else if (**at == '(') {
            ++*at;
            last = expand(at, true);
            last.length++;
        } else {
            last = take_atom(at);
        }
    }
    return either(earlier_branches, joined(branch, last));
}

static bool has_back_reference(const char *at)
{
    for (; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (at[1] >= '1' && at[1] <= '9')
            return true;
    return false;
}

static bool compile_regex(struct pattern *pattern, struct error *err)
{
    const char *typed = pattern->typed, *cursor = typed;
    struct expansion expansion = {(double)strlen(typed)};
    char reason[128];

    if (expansion.length <= LONGEST_EXPANSION)
        expansion = expand(&cursor, false);
    if (expansion.length > LONGEST_EXPANSION || expansion.anchors > MOST_ANCHORS)
        return error_set(err,
                         "the regular expression is too large: with its repeats written out, the "
                         "limit is %d characters and %d anchors in a row",
                         LONGEST_EXPANSION, MOST_ANCHORS);
    if (expansion.empty_repeats > LONGEST_EMPTY_REPEATS)
        return error_set(err,
                         "the regular expression repeats parts that may be empty, as (a?)* "
                         "does: the limit is %d characters of those, and no anchor",
                         LONGEST_EMPTY_REPEATS);
    if (has_back_reference(typed))
        return error_set(err, "a regular expression may not hold back-references such as \\1");

    int code = regcomp(&pattern->regex, typed, REG_EXTENDED | REG_NOSUB);

    pattern->is_regex = code == 0;
    if (code == 0)
        return true;
    regerror(code, &pattern->regex, reason, sizeof reason);
    return error_set(err, "'%s' is not a regular expression: %s%s", typed, reason,
                     *typed == '*' ? "; it matches anywhere in a name, so leave out the *" : "");
}

/* A name with a lambda or a function pointer in it is no regular expression, nor is a long one. */
static bool resembles_name(const char *typed)
{
    int depth = 0;

    if (string_ends(typed, ".."))
        return true;
    for (const char *c = typed; *c; c++)
        depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
    return depth == 0 && is_name_character(*typed) && !strpbrk(typed, "\\|^?") &&
           (string_ends(typed, ")") || string_ends(typed, ">"));
}

static bool is_word(const char *typed)
{
    while (is_name_character(*typed))
        typed++;
    return !*typed;
}

bool pattern_compile(struct pattern *pattern, const char *typed, struct error *err)
{
    *pattern = (struct pattern){typed};
    if (strlen(typed) > LONGEST_NAME)
        return error_set(err, "a pattern may be at most %d bytes long", LONGEST_NAME);

    const char *name = name_demangle(&pattern->arena, typed);

    pattern->name = name ? spelling_squeeze(&pattern->arena, name) : NULL;
    if (!pattern->name)
        return error_no_memory(err);
    pattern->is_word = is_word(typed) && string_equal(name, typed);
    return pattern->is_word || compile_regex(pattern, err) || resembles_name(name);
}

void pattern_free(struct pattern *pattern)
{
    if (pattern->is_regex)
        regfree(&pattern->regex);
    arena_free(&pattern->arena);
    *pattern = (struct pattern){0};
}

static bool regex_matches(const struct pattern *pattern, const char *text)
{
    return pattern->is_regex && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}

bool pattern_matches_text(const struct pattern *pattern, const char *text)
{
    return !pattern || !pattern->typed || strstr(text, pattern->typed) ||
           regex_matches(pattern, text);
}

bool pattern_matches_kernel(const struct pattern *pattern, const char *name)
{
    if (pattern_matches_text(pattern, name))
        return true;
    if (pattern->is_word)
        return false;

    struct arena arena = {0};
    const char *spellings[SPELLING_COUNT];
    bool found = strstr(pattern->name, "..") && name_is_spelled(name, pattern->name);

    if (spellings_of(&arena, name, spellings)) {
        for (size_t i = 0; i < SPELLING_COUNT && !found; i++) {
            if (i > 0 && string_equal(spellings[i], spellings[i - 1]))
                continue;

            const char *squeezed = spelling_squeeze(&arena, spellings[i]);

            found = regex_matches(pattern, spellings[i]) ||
                    (squeezed && (regex_matches(pattern, squeezed) ||
                                  (*pattern->name && strstr(squeezed, pattern->name))));
        }
    }
    arena_free(&arena);
    return found;
}
