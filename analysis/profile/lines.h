/* A kernel's sites by line of source, and the text of those lines. */
#pragma once

#include "analysis/profile/calls.h"
#include "analysis/profile/variant.h"
#include "base/file.h"
#include "base/map.h"
#include "schemas/store/profile_read.h"

/* All the sites of one kind at one place, reached by the same calls, added together. */
struct line_cost {
    struct place place;
    struct site_record total;
};

typedef ARRAY(struct line_cost) line_costs;

/* Appends them in order of file, line and kind. False when memory runs out. */
bool lines_of(const struct variant *variant, struct arena *arena, line_costs *costs);

struct source_file {
    string_list lines; /* none where the file cannot be read */
    bool edited;       /* since the run, so that its line numbers may be off */
};

/* Zeroed, it has read nothing. */
struct source_files {
    struct map by_path;
    struct arena arena;
};

#define SOURCE_FILE_LIMIT_BYTES (16 * MIB)

/*
 * Reads each file once. A relative path starts from where the run did. Only files named like source
 * code are read, so a profile from elsewhere cannot copy a private file into a report. Never NULL.
 */
const struct source_file *source_files_get(struct source_files *files,
                                           const struct profile *profile, const char *path);
/* NULL past the file's end. Lines count from 1. */
const char *source_file_line(const struct source_file *file, uint32_t line);
void source_files_free(struct source_files *files);
