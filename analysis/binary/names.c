#include "analysis/binary/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define ANONYMOUS "(anonymous namespace)"
/* Relocatable code gives static kernels the prefix "__nv_static_N_", then N bytes, then "_". */
#define STATIC_PREFIX "__nv_static_"
/* The demangler recurses, and the profiled program's threads may have little stack. */
#define MANGLED_LIMIT_BYTES 8192

/* libsupc++ defines it in C, but only <cxxabi.h> declares it. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

static const char *skip_static_prefix(const char *name)
{
    if (!string_starts(name, STATIC_PREFIX))
        return name;

    char *rest;
    unsigned long length = strtoul(name + strlen(STATIC_PREFIX), &rest, 10);

    if (*rest != '_' || length >= strlen(rest + 1) || rest[1 + length] != '_')
        return name;
    return rest + length + 2;
}

/*
 * Numba ends a name with a serial number and its compiler's options: "[abi:v1][abi:cw51cXTL...]".
 */
static void drop_numba_tags(char *name)
{
    for (char *tags = name; (tags = strstr(tags, "[abi:v"));) {
        int length = 0;

        sscanf(tags, "[abi:v%*[0-9]][abi:%*[^]]]%n", &length);
        if (length)
            memmove(tags, tags + length, strlen(tags + length) + 1);
        else
            tags++;
    }
}

char *name_demangle(struct arena *arena, const char *mangled)
{
    const char *name = skip_static_prefix(mangled);
    int status = 0;
    /* Without the test for _Z, a kernel named "f" would become "float". */
    char *plain = string_starts(name, "_Z") && strlen(name) <= MANGLED_LIMIT_BYTES
                      ? __cxa_demangle(name, NULL, NULL, &status)
                      : NULL;

    if (plain)
        drop_numba_tags(plain);

    char *result = arena_strdup(arena, plain ? plain : name);

    free(plain);
    return result;
}

static int nesting_change(char c)
{
    return c == '<' || c == '(' || c == '{' || c == '['   ? 1
           : c == '>' || c == ')' || c == '}' || c == ']' ? -1
                                                          : 0;
}

/* Where the bracket that the last character closes was opened; `length` if there is none. */
static size_t last_group_start(const char *name, size_t length, char opener, char closer)
{
    int depth = 0;

    if (!length || name[length - 1] != closer)
        return length;
    for (size_t at = length; at-- > 0;) {
        depth += (name[at] == closer) - (name[at] == opener);
        if (depth == 0)
            return at ? at : length;
    }
    return length;
}

/* Only templates have a return type, which may itself be a template. */
static size_t return_type_end(const char *name, size_t length)
{
    int depth = 0;

    if (string_starts(name, "void "))
        return strlen("void ");
    if (!length || name[length - 1] != '>')
        return 0;
    for (size_t at = length; at-- > 0;) {
        depth -= nesting_change(name[at]);
        if (depth == 0 && name[at] == ' ')
            return at + 1;
    }
    return 0;
}

char *name_without_signature(struct arena *arena, const char *name)
{
    size_t end = last_group_start(name, strlen(name), '(', ')');
    size_t start = MIN(return_type_end(name, end), end);

    while (start + strlen(ANONYMOUS "::") < end && string_starts(name + start, ANONYMOUS "::"))
        start += strlen(ANONYMOUS "::");
    return arena_strndup(arena, name + start, end - start);
}

char *name_without_arguments(struct arena *arena, const char *name)
{
    char *bare = name_without_signature(arena, name);

    if (bare)
        bare[last_group_start(bare, strlen(bare), '<', '>')] = '\0';
    return bare;
}

size_t name_cast_length(const char *at)
{
    size_t length = at[0] == '(' ? 1 + strcspn(at + 1, "()") : 0;

    return length && at[length] == ')' && isdigit((unsigned char)at[length + 1]) ? length + 1 : 0;
}

char *name_without_scopes(struct arena *arena, const char *name)
{
    char *result = arena_strdup(arena, name);
    size_t length = 0;

    while (result && *name) {
        size_t word = 0;

        while (is_name_character(name[word]))
            word++;
        if (string_starts(name, ANONYMOUS "::")) {
            name += strlen(ANONYMOUS "::");
        } else if (word && string_starts(name + word, "::")) {
            name += word + 2;
        } else if (name_cast_length(name)) {
            name += name_cast_length(name);
        } else if (string_starts(name, " >")) {
            name++;
        } else {
            word = MAX(word, 1);
            memcpy(result + length, name, word);
            length += word;
            name += word;
        }
    }
    if (result)
        result[length] = '\0';
    return result;
}

/*
 * The length of the number that starts at `at`: "{lambda()#2}", "$_2" or "triton_poi_fused_add_2".
 */
static size_t number_length(const char *name, const char *at)
{
    size_t digits = strspn(at, "0123456789");

    if (at == name)
        return 0;
    if (at[-1] == '#' || (at - name >= 2 && string_starts(at - 2, "$_")))
        return digits;
    return at[-1] == '_' && !at[digits] && string_starts(name, "triton_") ? digits : 0;
}

bool name_is_numbered(const char *name)
{
    for (const char *at = name; *at; at++)
        if (isdigit((unsigned char)*at) && number_length(name, at))
            return true;
    return false;
}

char *name_without_numbers(struct arena *arena, const char *name)
{
    char *result = arena_strdup(arena, name);
    size_t length = 0;

    for (const char *at = name; result && *at;) {
        size_t number = isdigit((unsigned char)*at) ? number_length(name, at) : 0;

        if (number)
            at += number;
        else
            result[length++] = *at++;
    }
    if (result)
        result[length] = '\0';
    return result;
}
