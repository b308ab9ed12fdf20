#include "profiler/formats/table.h"

#include <limits.h>
#include <string.h>

#include "profiler/formats/safe_text.h"

#define GAP 2
#define ELLIPSIS "..."
#define LEAST_WRAPPED_WIDTH 40

static const char *safe_copy(struct table *table, const char *string)
{
    struct text safe = {0};

    safe_text_add(&safe, string);
    const char *copy = arena_strdup(&table->arena, text_string(&safe));

    table->arena.failed |= safe.failed;
    text_free(&safe);
    return copy;
}

void table_add_column(struct table *table, struct table_column column)
{
    if (column.heading)
        column.heading = safe_copy(table, column.heading);
    table->arena.failed |= !array_push(&table->columns, column);
}

void table_add(struct table *table, enum style style, const char *string)
{
    struct table_cell cell = {safe_copy(table, string ? string : ""), style};

    table->arena.failed |= !array_push(&table->cells, cell);
}

void table_printf(struct table *table, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    table_add(table, style, arena_vprintf(&table->arena, format, arguments));
    va_end(arguments);
}

void table_end_row(struct table *table)
{
    while (!table->arena.failed && table->cells.count % table->columns.count != 0)
        table_add(table, STYLE_PLAIN, "");
}

static void measure_columns(struct table *table)
{
    array_each (column, &table->columns)
        column->width = 0;
    for (size_t i = 0; i < table->cells.count; i++) {
        struct table_column *column = &table->columns.items[i % table->columns.count];
        size_t width = safe_text_width(table->cells.items[i].text);

        column->width = MAX(column->width, width);
    }
    array_each (column, &table->columns) {
        if (column->wraps)
            column->width = MIN(column->width, LEAST_WRAPPED_WIDTH);
        if (column->width > 0 && column->heading)
            column->width = MAX(column->width, safe_text_width(column->heading));
    }
}

static size_t spare_width(const struct table_column *column)
{
    size_t least = MAX(column->least_width, strlen(ELLIPSIS) + 1);

    return column->least_width && column->width > least ? column->width - least : 0;
}

static size_t total_width(const struct table *table, bool when_cut, unsigned last_drop_order)
{
    size_t total = 0;

    array_each (column, &table->columns)
        if (column->width > 0 && column->drop_order <= last_drop_order)
            total += (total ? GAP : 0) + column->width - (when_cut ? spare_width(column) : 0);
    return table->indent + total;
}

/* Columns are admitted in order of importance, so a narrow one may stay where a wide one cannot. */
static void drop_columns(struct table *table, size_t width)
{
    unsigned last = 0;

    array_each (column, &table->columns)
        last = MAX(last, column->drop_order);
    for (unsigned order = 1; order <= last; order++)
        array_each (column, &table->columns)
            if (column->drop_order == order && total_width(table, true, order) > width)
                column->width = 0;
}

void table_fit(struct table *table, size_t width)
{
    if (table->arena.failed || table->columns.count == 0)
        return;
    measure_columns(table);
    drop_columns(table, width);
    array_each (column, &table->columns) {
        size_t total = total_width(table, false, UINT_MAX);

        if (total > width)
            column->width -= MIN(total - width, spare_width(column));
    }
}

/* Cuts the middle, since long kernel names and paths differ at their ends as often as not. */
static void cut_middle(struct text *cut, const char *string, size_t width)
{
    size_t kept = width - strlen(ELLIPSIS), tail_width = kept / 3;
    const char *tail = string + safe_text_fit(string, safe_text_width(string) - tail_width);

    if (safe_text_width(tail) > tail_width)
        utf8_next(&tail);
    text_append(cut, string, safe_text_fit(string, kept - tail_width));
    text_add(cut, ELLIPSIS);
    text_add(cut, tail);
}

static void print_cell(struct output *out, const struct table_column *column,
                       struct table_cell cell, size_t start, size_t *cursor)
{
    struct text cut = {0};

    if (safe_text_width(cell.text) > column->width) {
        cut_middle(&cut, cell.text, column->width);
        cell.text = text_string(&cut);
    }
    if (column->right)
        start += column->width - safe_text_width(cell.text);
    output_spaces(out, start - *cursor);
    *cursor = start + output_safe(out, cell.style, cell.text);
    text_free(&cut);
}

/* With no cells, prints the headings. */
static void print_row(const struct table *table, const struct table_cell *cells, struct output *out)
{
    size_t start = table->indent, cursor = 0;

    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.items[i];
        struct table_cell cell = cells ? cells[i] : (struct table_cell){column->heading, STYLE_DIM};

        if (column->width == 0)
            continue;
        if (cell.text && *cell.text) {
            if (cells && column->wraps) {
                output_spaces(out, start - cursor);
                output_wrapped(out, start, cell.text);
                return;
            }
            print_cell(out, column, cell, start, &cursor);
        }
        start += column->width + GAP;
    }
    output_add(out, "\n");
}

size_t table_print(struct table *table, struct output *out)
{
    bool has_headings = false;

    if (table->columns.count > 0)
        table_end_row(table);
    out->pending.failed |= table->arena.failed;
    if (table->arena.failed || table->cells.count == 0)
        return 0;

    table_fit(table, out->width);
    array_each (column, &table->columns)
        has_headings |= column->heading != NULL;
    if (has_headings)
        print_row(table, NULL, out);
    for (size_t i = 0; i < table->cells.count && !out->failure; i += table->columns.count)
        print_row(table, &table->cells.items[i], out);
    return total_width(table, false, UINT_MAX);
}

void table_free(struct table *table)
{
    array_free(&table->columns);
    array_free(&table->cells);
    arena_free(&table->arena);
}
