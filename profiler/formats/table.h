/* Columns of text, fitted to the terminal. Any bytes may be given. A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "profiler/formats/output.h"

struct table_column {
    const char *heading; /* where no column has one, there is no row of headings */
    bool right;          /* aligned to the right, as figures are */
    bool wraps;          /* the last column only: long cells continue on further lines */
    size_t least_width;  /* in a narrow terminal its cells are cut to this; 0 for never */
    unsigned drop_order; /* in a narrower one still, the highest is left out first; 0 for never */

    size_t width; /* set by table_print; 0 for a column that is left out, as an empty one is */
};

struct table_cell {
    const char *text;
    enum style style;
};

struct table {
    size_t indent;
    ARRAY(struct table_column) columns;
    ARRAY(struct table_cell) cells;
    struct arena arena;
};

/* Add all the columns first, then the cells in reading order. Cells are copied. */
void table_add_column(struct table *table, struct table_column column);
void table_add(struct table *table, enum style style, const char *string);
void table_printf(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Fills what is left of a started row with empty cells. */
void table_end_row(struct table *table);

/* Sets the columns' widths, as table_print does. */
void table_fit(struct table *table, size_t width);
/* Returns the table's width. If memory ran out on the way, output_close says so. */
size_t table_print(struct table *table, struct output *out);
void table_free(struct table *table);
