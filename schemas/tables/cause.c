#include "schemas/tables/cause.h"

#include "base/text.h"

const struct cause_row cause_table[CAUSE_COUNT] = {
#define CAUSE(name, id, who, explanation, fix) [CAUSE_##name] = {id, WHO_##who, explanation, fix},
#include "schemas/tables/causes/all.def"
#undef CAUSE
};

enum cause cause_from_id(const char *id)
{
    for (enum cause cause = CAUSE_NONE; cause < CAUSE_COUNT; cause++)
        if (string_equal(cause_table[cause].id, id))
            return cause;
    return CAUSE_NONE;
}

const char *who_name(enum who who)
{
    static const char *const names[] = {
        [WHO_USER] = "user",
        [WHO_CONTAINER_OWNER] = "container owner",
        [WHO_ADMINISTRATOR] = "administrator",
        [WHO_NOBODY] = "nobody",
    };

    return names[who];
}
