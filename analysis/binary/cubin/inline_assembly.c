/*
 * LLVM gives the nth line of a piece of inline assembly its statement's line plus n, as suits a C
 * string that spans lines. A load in Triton is such a piece: a `mov` for each register, then `ld`.
 * So the line table puts the load some lines too low, and only the PTX tells by how many.
 */
#include "analysis/binary/cubin/internal.h"

static bool index_ptx(struct cubin *cubin)
{
    const struct elf_section *section = elf_file_find(&cubin->elf, ".nv_debug_ptx_txt");
    const char *line;

    /* The section has a NUL in place of each newline. */
    for (size_t at = 0; section && (line = bytes_string(section->content, at));
         at += strlen(line) + 1)
        if (!array_push(&cubin->ptx_text, line))
            return false;
    cubin->ptx_lines = cubin_read_lines(cubin, ".nv_debug_line_sass");
    return cubin->ptx_lines != NULL;
}

/* LLVM's own instructions have a tab before their operands. */
static bool is_inline_move(const char *line)
{
    return strstr(line, "mov.u") && !strchr(line, '\t');
}

uint32_t cubin_ptx_line(struct cubin *cubin, uint32_t unit, uint64_t offset)
{
    const struct line_row *row = cubin->ptx_lines || index_ptx(cubin)
                                     ? line_table_row(cubin->ptx_lines, unit, offset)
                                     : NULL;

    return row ? row->line : 0;
}

uint32_t cubin_line_excess(struct cubin *cubin, uint32_t unit, uint64_t offset)
{
    uint32_t line = cubin_ptx_line(cubin, unit, offset), excess = 0;

    if (line == 0 || line > cubin->ptx_text.count)
        return 0;

    const char **text = cubin->ptx_text.items;
    size_t at = line - 1;

    /* A guarded instruction gets no .loc, and so has the line of the one before it. */
    if (at >= 1 && text[at][0] == '@' && is_inline_move(text[at - 1]))
        at--;
    /* Every other line follows a .loc, which is blank here. Between pieces there are more. */
    for (; at >= 2 && !*text[at - 1] && is_inline_move(text[at - 2]); at -= 2)
        excess++;
    return excess;
}
