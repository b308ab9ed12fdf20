/* What --kernel and --range take: an extended regular expression, or a name as it was pasted. */
#pragma once

#include <regex.h>

#include "base/arena.h"
#include "base/error.h"

/* Zeroed, it matches everything. */
struct pattern {
    const char *typed; /* borrowed */
    const char *name;  /* the same as a demangled name, squeezed */
    bool is_regex, is_word;
    regex_t regex;
    struct arena arena;
};

/* Refuses at once an expression that would be costly to compile. Free the pattern either way. */
bool pattern_compile(struct pattern *pattern, const char *typed, struct error *err);
void pattern_free(struct pattern *pattern);

/* These accept a NULL pattern, which matches everything. Thread-safe. */
bool pattern_matches_text(const struct pattern *pattern, const char *text);
/* Tries every spelling of a demangled name, so ^ and $ hold at the ends of what a table shows. */
bool pattern_matches_kernel(const struct pattern *pattern, const char *name);
