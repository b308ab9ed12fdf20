#include "analysis/binary/spelling.h"

#include <string.h>

#include "analysis/binary/names.h"
#include "base/text.h"

#define GAP ".."

bool spellings_of(struct arena *arena, const char *name, const char *spellings[SPELLING_COUNT])
{
    enum { SCOPED = 3 };
    const char *bare = name_without_signature(arena, name);

    spellings[0] = name;
    spellings[1] = string_starts(name, "void ") ? name + strlen("void ") : name;
    spellings[2] = bare;
    spellings[3] = name_without_arguments(arena, name);
    for (size_t i = 1; i <= SCOPED && !arena->failed; i++)
        spellings[SCOPED + i] = name_without_scopes(arena, spellings[i]);
    return !arena->failed;
}

char *spelling_squeeze(struct arena *arena, const char *name)
{
    char *result = arena_strdup(arena, name);
    size_t length = 0;

    while (result && *name) {
        size_t word = 0, digits = strspn(name, "0123456789");

        while (is_name_character(name[word]))
            word++;

        size_t taken = MAX(word, 1), kept = taken;

        if (name_cast_length(name)) {
            taken = name_cast_length(name);
            kept = 0;
        } else if (isspace((unsigned char)*name) ||
                   (word == strlen("const") && string_starts(name, "const"))) {
            kept = 0;
        } else if (digits && digits + strspn(name + digits, "uUlL") == word) {
            kept = digits;
        }
        memcpy(result + length, name, kept);
        length += kept;
        name += taken;
    }
    if (result)
        result[length] = '\0';
    return result;
}

/* Both are squeezed. A run of dots in `typed` stands for anything. */
static bool spelling_fits(const char *typed, const char *name)
{
    const char *gap = strstr(typed, GAP);

    if (!gap || gap == typed)
        return string_equal(typed, name);
    if (strncmp(typed, name, gap - typed) != 0)
        return false;
    for (name += gap - typed;; name += gap - typed) {
        typed = gap + strspn(gap, ".");
        gap = strstr(typed, GAP);
        if (!gap)
            return string_ends(name, typed);
        name = memmem(name, strlen(name), typed, gap - typed);
        if (!name)
            return false;
    }
}

bool name_is_spelled(const char *name, const char *typed)
{
    struct arena arena = {0};
    const char *spellings[SPELLING_COUNT], *wanted = spelling_squeeze(&arena, typed);
    bool found = false;

    if (spellings_of(&arena, name, spellings)) {
        for (size_t i = 0; i < SPELLING_COUNT && !found; i++) {
            const char *squeezed = spelling_squeeze(&arena, spellings[i]);

            found = squeezed && spelling_fits(wanted, squeezed);
        }
    }
    arena_free(&arena);
    return found;
}
