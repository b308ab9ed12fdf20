/* The sentences of a report, which every format shares. Most functions append to a text. */
#pragma once

#include "analysis/profile/findings.h"
#include "analysis/profile/lines.h"
#include "analysis/profile/summary.h"
#include "schemas/tables/fix.h"

/* "3 kernels, 1,204 launches, 1.92 s on NVIDIA H100 (sm_90)". */
void prose_headline(struct text *text, const struct summary *summary);

/* A line on the run as a whole. Each leaves the text empty where it has nothing to say. */
struct aside {
    const char *topic;
    void (*write)(struct text *text, const struct summary *summary);
    bool brief; /* worth a place in the summary that ends a run */
};

/* Ends with a NULL topic. */
extern const struct aside prose_asides[];

void prose_note(struct text *text, const struct summary *summary, const struct note *note);

/* "pad rows of 128 B by 4 B". */
void prose_fix(struct text *text, const struct fix *fix);

/* ", inlined at use.cu:5", for each of the nearest callers and the outermost. Never NULL. */
const char *prose_callers(struct place place, struct arena *arena);

struct finding_words {
    struct place place;
    const char *place_text; /* "transpose.cu:20", or empty */
    const char *calls;      /* "inlined at a.cu:9", "in get.h:1, inlined at a.cu:5", or empty */
    const char *evidence, *advice;
};

/* What was seen, where, and what to do about it. The strings are NULL once the arena has failed. */
struct finding_words prose_finding(const struct variant *variant, const struct finding *finding,
                                   struct arena *arena);
