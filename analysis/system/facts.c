#include "analysis/system/facts.h"

#include <stdio.h>

#include "base/text.h"
#include "schemas/store/profile_read.h"

enum { KEY_BYTES = 128 };

void facts_set(struct facts *facts, const char *key, const char *value)
{
    const char *copy = arena_strdup(&facts->arena, value);

    if (!copy || !array_reserve(&facts->list, 1))
        return;
    struct map_entry *entry = map_insert_string(&facts->index, key);

    if (!entry)
        return;
    if (!entry->number) /* positions count from 1, since a new entry holds 0 */
        entry->number = ++facts->list.count;
    facts->list.items[entry->number - 1] = (struct fact){entry->key, copy};
}

void facts_printf(struct facts *facts, const char *key, const char *format, ...)
{
    struct arena scratch = {0};
    va_list arguments;

    va_start(arguments, format);
    facts_set(facts, key, arena_vprintf(&scratch, format, arguments));
    va_end(arguments);
    arena_free(&scratch);
}

const char *facts_get(const struct facts *facts, const char *key)
{
    const struct map_entry *entry = map_find_string(&facts->index, key);

    return entry ? facts->list.items[entry->number - 1].value : NULL;
}

bool facts_equal(const struct facts *facts, const char *key, const char *value)
{
    return string_equal(facts_get(facts, key), value);
}

int64_t facts_count(const struct facts *facts, const char *key)
{
    uint64_t count;

    return string_to_count(facts_get(facts, key), &count) && count <= INT64_MAX ? (int64_t)count
                                                                                : -1;
}

const char *facts_item(const struct facts *facts, const char *group, int index, const char *field)
{
    char key[KEY_BYTES];

    snprintf(key, sizeof key, "%s.%d.%s", group, index, field);
    return facts_get(facts, key);
}

void facts_set_item(struct facts *facts, const char *group, int index, const char *field,
                    const char *value)
{
    char key[KEY_BYTES];

    snprintf(key, sizeof key, "%s.%d.%s", group, index, field);
    facts_set(facts, key, value);
}

void facts_add_stored(struct facts *facts, const struct profile *profile, uint32_t run,
                      uint32_t process)
{
    array_each (fact, &profile->facts)
        if (fact->run == run && fact->process == NO_ROW && fact->key)
            facts_set(facts, fact->key, fact->value);
    array_each (fact, &profile->facts)
        if (fact->process == process && process != NO_ROW && fact->key)
            facts_set(facts, fact->key, fact->value);
}

void facts_free(struct facts *facts)
{
    array_free(&facts->list);
    map_free(&facts->index);
    arena_free(&facts->arena);
}
