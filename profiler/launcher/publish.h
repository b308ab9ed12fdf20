/* Turns a session's parts into its profile. Launchers that share the session take turns. */
#pragma once

#include "schemas/session/destination.h"
#include "schemas/store/merge.h"

/* Where this launcher stands among those that share the session. */
enum merge_role {
    MERGES_NOTHING, /* others still run, and the last of them will publish */
    MERGES_PART,    /* all that started have ended, but the job has more ranks */
    MERGES_ALL,
};

/* Marks this launcher as ended. Unless it merges nothing, it must end its turn. */
enum merge_role publish_take_turn(const struct destination *destination, int *ranks_ended);
void publish_end_turn(const struct destination *destination);

/* What a publication took. Zeroed, it is empty. */
struct publication {
    merge_inputs merged;
    size_t running; /* processes that outlive the program; their parts stay where they are */
    struct arena arena;
};

/* Merges the parts into the destination's file, and keeps them. May be repeated. */
bool publish_parts(const struct destination *destination, struct publication *publication,
                   struct error *err);

/* Removes what was merged. */
void publish_tidy(const struct destination *destination, const struct publication *publication);
void publication_free(struct publication *publication);
