/* Which columns the table of kernels has, and how its rows are told apart, in any medium. */
#pragma once

#include "profiler/formats/table.h"
#include "profiler/views/report/cells.h"
#include "profiler/views/report/view.h"

#define LAYOUT_MOST_COLUMNS 12

struct kernel_column {
    struct table_column format;
    struct cell (*cell)(const struct variant *variant);
};

struct layout {
    struct {
        struct kernel_column items[LAYOUT_MOST_COLUMNS];
        size_t count;
    } columns;
    /*
     * For each row: its architecture, GPU, module or hash, where its name and shape are not enough.
     */
    const char **versions;
    char legend[64]; /* the marks that the cells use */
};

/* Both allocate in `arena`, and fail only with it. */
bool layout_choose(struct layout *layout, const struct view *view, struct arena *arena);
const char **layout_names(const struct view *view, size_t width, struct arena *arena);

/* What the rows that are not shown add up to; nothing where all are shown. */
void layout_remainder(struct text *text, const struct view *view);
