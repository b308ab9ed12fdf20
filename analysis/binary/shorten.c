/*
 * Short names. Each name takes the plainest form that fits and that no other name takes. Where
 * forms collide, the part in which the names differ is shown; a number is the last resort.
 */
#include <stdio.h>

#include "analysis/binary/names.h"
#include "base/array.h"
#include "base/map.h"
#include "base/text.h"

#define GAP ".."
#define SEPARATING_ROUNDS 3

struct name {
    const char *whole;
    const char *shown;
};

struct shortener {
    struct arena *arena;
    size_t width;
    struct name *names;
    size_t count;
};

/* Replaces whatever lies inside more than `kept_depth` angle brackets with a gap. */
static void fold_below(char *name, int kept_depth)
{
    char *out = name;
    int depth = 0;

    for (const char *in = name, *opened = name; *in; in++) {
        if (*in == '>' && depth > 0 && depth-- == kept_depth + 1) {
            size_t inside = in - opened - 1;
            bool is_tiny = inside <= 3 * strlen(GAP);

            memmove(out, is_tiny ? opened + 1 : GAP, is_tiny ? inside : strlen(GAP));
            out += is_tiny ? inside : strlen(GAP);
        }
        if (depth <= kept_depth)
            *out++ = *in;
        if (*in == '<' && ++depth == kept_depth + 1)
            opened = in;
    }
    *out = '\0';
}

/* The largest length up to `limit` that splits no UTF-8 character. */
static int whole_characters(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);

    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static const char *cut(struct arena *arena, const char *name, size_t width)
{
    if (strlen(name) <= width)
        return name;

    int length = whole_characters(name, width - strlen(GAP));

    while (length > 0 && strchr("., ", name[length - 1]))
        length--;
    return arena_printf(arena, "%.*s" GAP, length, name);
}

static const char *fit(struct arena *arena, const char *name, size_t width)
{
    if (!name || strlen(name) <= width)
        return name;

    char *shorter = name_without_scopes(arena, name);

    for (int depth = 4; shorter && depth >= 1 && strlen(shorter) > width; depth--)
        fold_below(shorter, depth);
    return shorter ? cut(arena, shorter, width) : NULL;
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;

    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* The head of the name, a gap, and the name from the word at `difference` on. */
static const char *show_difference(const struct shortener *shortener, const char *name,
                                   size_t difference)
{
    size_t width = shortener->width;
    size_t length = strlen(name);
    size_t function = strcspn(name, "<(") + 1;
    /* A whole function name is worth a little more than its half of the room. */
    size_t head = whole_characters(name, function <= width * 3 / 5 ? function : width / 2);
    size_t tail_width = width - head - strlen(GAP);
    size_t start = difference;

    if (length <= width || difference + tail_width / 2 <= width - strlen(GAP))
        return cut(shortener->arena, name, width);
    while (start > head && difference - start < tail_width / 2 &&
           is_name_character(name[start - 1]))
        start--;
    start = whole_characters(name, MIN(start, length - tail_width));

    const char *tail = cut(shortener->arena, name + start, tail_width);

    return tail ? arena_printf(shortener->arena, "%.*s" GAP "%s", (int)head, name, tail) : NULL;
}

typedef const char *(*name_form)(struct arena *arena, const char *whole);

static const char *unscoped_form(struct arena *arena, const char *whole)
{
    const char *bare = name_without_signature(arena, whole);

    return bare ? name_without_scopes(arena, bare) : NULL;
}

static const char *scoped_form(struct arena *arena, const char *whole)
{
    return name_without_signature(arena, whole);
}

static const char *signature_form(struct arena *arena, const char *whole)
{
    (void)arena;
    return string_starts(whole, "void ") ? whole + strlen("void ") : whole;
}

/* The plainest form in which no two neighbours of the group are alike. */
static name_form telling_form(struct arena *arena, const struct name *group, size_t count)
{
    static const name_form forms[] = {unscoped_form, scoped_form};

    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        size_t i = 1;

        while (i < count && !string_equal(forms[form](arena, group[i - 1].whole),
                                          forms[form](arena, group[i].whole)))
            i++;
        if (i == count)
            return forms[form];
    }
    return signature_form;
}

/* Shows each of a group from where it parts from its nearest neighbour in the group. */
static void show_group(const struct shortener *shortener, struct name *group, size_t count)
{
    name_form form = telling_form(shortener->arena, group, count);
    const char *previous = "";
    const char *current = form(shortener->arena, group[0].whole);

    for (size_t i = 0; i < count && current; i++) {
        const char *next = i + 1 < count ? form(shortener->arena, group[i + 1].whole) : "";

        if (!next)
            return;

        const char *shown =
            show_difference(shortener, current,
                            MAX(common_length(current, previous), common_length(current, next)));

        if (shown)
            group[i].shown = shown;
        previous = current;
        current = next;
    }
}

static int compare_shown(const void *left, const void *right)
{
    const struct name *a = left;
    const struct name *b = right;
    int order = strcmp(a->shown, b->shown);

    return order ? order : strcmp(a->whole, b->whole);
}

static void separate_collisions(struct shortener *shortener)
{
    struct name *names = shortener->names;

    qsort(names, shortener->count, sizeof *names, compare_shown);
    for (size_t first = 0, end; first < shortener->count; first = end) {
        for (end = first + 1;
             end < shortener->count && string_equal(names[end].shown, names[first].shown);)
            end++;
        if (end - first > 1)
            show_group(shortener, names + first, end - first);
    }
}

/* Gives each name's final form to `short_of_whole`, numbering those that another has taken. */
static bool settle(struct shortener *shortener, struct map *short_of_whole)
{
    struct map taken = {0};
    size_t number = 1;
    bool settled = true;

    qsort(shortener->names, shortener->count, sizeof *shortener->names, compare_shown);
    for (size_t i = 0; settled && i < shortener->count; i++) {
        const struct name *name = &shortener->names[i];
        const char *shown = name->shown;

        if (i == 0 || !string_equal(shown, name[-1].shown))
            number = 1;
        while (shown && map_find_string(&taken, shown)) {
            char suffix[24];
            size_t room = shortener->width - snprintf(suffix, sizeof suffix, " #%zu", ++number);
            const char *head = cut(shortener->arena, name->shown, room);

            shown = head ? arena_printf(shortener->arena, "%s%s", head, suffix) : NULL;
        }
        settled = shown && map_insert_string(&taken, shown);
        map_find_string(short_of_whole, name->whole)->pointer = (void *)shown;
    }
    map_free(&taken);
    return settled;
}

static bool shorten(struct shortener *shortener, const char *const *names, size_t count,
                    struct map *short_of_whole)
{
    for (size_t i = 0; i < count; i++) {
        if (map_find_string(short_of_whole, names[i]))
            continue;

        const char *shown =
            fit(shortener->arena, scoped_form(shortener->arena, names[i]), shortener->width);

        if (!shown || !map_insert_string(short_of_whole, names[i]))
            return false;
        shortener->names[shortener->count++] = (struct name){names[i], shown};
    }
    for (size_t i = 0; i < SEPARATING_ROUNDS; i++)
        separate_collisions(shortener);
    return settle(shortener, short_of_whole);
}

const char **names_shorten(struct arena *arena, const char *const *names, size_t count,
                           size_t width)
{
    struct arena scratch = {0};
    struct map short_of_whole = {0};
    struct shortener shortener = {&scratch, MAX(width, 16),
                                  arena_new(&scratch, struct name, count + 1)};
    const char **result = arena_new(arena, const char *, count + 1);

    if (!shortener.names || !shorten(&shortener, names, count, &short_of_whole))
        result = NULL;
    for (size_t i = 0; result && i < count; i++) {
        result[i] = arena_strdup(arena, map_find_string(&short_of_whole, names[i])->pointer);
        if (!result[i])
            result = NULL;
    }
    map_free(&short_of_whole);
    arena_free(&scratch);
    return result;
}
