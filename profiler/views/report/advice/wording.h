/* What the files of this folder share. Each word_ function writes the evidence and the advice. */
#pragma once

#include "analysis/profile/author.h"
#include "profiler/views/report/cells.h"

struct wording {
    struct text *evidence, *advice;
    const struct variant *variant;
    const struct finding *finding;
    const struct site_record *site;
    enum site_kind access;
    enum author author;
};

/* "load", of "shared load". */
const char *access_word(const struct wording *wording);
/* Between neighbouring lanes, without its sign; 0 where there is none. Accepts NULL. */
uint64_t stride_of(const struct site_record *site);
void end_with_stride(const struct wording *wording);
/* 0 for a kernel that was not launched. */
double block_threads(const struct variant *variant);

/* stack.c */
void word_spills(const struct wording *wording);
void word_local_array(const struct wording *wording);

/* conflicts.c */
void word_conflicts(const struct wording *wording);
