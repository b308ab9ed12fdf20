/*
 * The .debug_line of a cubin: DWARF 2, with NVIDIA's opcode for inlining. libdw cannot serve here.
 * Every function's rows start at address 0, and it gives the wrong caller for a quarter of them.
 */
#pragma once

#include "analysis/binary/bytes.h"

struct line_table;

/* Says which code an address in the table stands for. */
struct line_relocation {
    uint64_t position; /* of the address, in the section */
    uint32_t unit;
    uint64_t offset;
};

struct line_row {
    uint32_t offset; /* in the unit's code */
    uint32_t line;
    const char *file;
    uint32_t caller_distance; /* how many rows back the call that was inlined is; 0 for none */
};

/*
 * `relocations` is sorted by position. Damage ends the table early, and is not an error.
 * NULL when memory runs out.
 */
struct line_table *line_table_read(struct bytes section, const struct line_relocation *relocations,
                                   size_t relocation_count);
/* Accepts NULL. */
void line_table_free(struct line_table *table);

/* NULL where the table says nothing of that instruction. */
const struct line_row *line_table_row(const struct line_table *table, uint32_t unit,
                                      uint64_t offset);
/* The same, but NULL too where it names no file. */
const struct line_row *line_table_find(const struct line_table *table, uint32_t unit,
                                       uint64_t offset);

static inline const struct line_row *line_row_caller(const struct line_row *row)
{
    return row->caller_distance ? row - row->caller_distance : NULL;
}
