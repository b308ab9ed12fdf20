/* Symbols, and sections with their relocations. */
#include "analysis/binary/cubin/internal.h"

#define SYMBOL_IS_MANAGED 0x04

size_t cubin_symbol_count(const struct cubin *cubin)
{
    return cubin->symbols.size / sizeof(Elf64_Sym);
}

static const char *const data_section_names[] = {
    [DATA_INITIALIZED] = ".nv.global.init",
    [DATA_BANK3] = ".nv.constant3",
    [DATA_BANK4] = ".nv.constant4",
};

static void classify_variable(const char *section, struct cubin_symbol *symbol)
{
    bool is_constant = string_equal(section, data_section_names[DATA_BANK3]);

    symbol->is_initialized =
        is_constant || string_equal(section, data_section_names[DATA_INITIALIZED]);
    if (is_constant)
        symbol->kind = SYMBOL_CONSTANT;
    else if (symbol->is_initialized || string_equal(section, ".nv.global"))
        symbol->kind = SYMBOL_GLOBAL;
}

struct cubin_symbol cubin_symbol(const struct cubin *cubin, size_t index)
{
    if (index >= cubin_symbol_count(cubin))
        return (struct cubin_symbol){.name = ""};

    Elf64_Sym entry = cubin_read_symbol(cubin, index);
    unsigned type = ELF64_ST_TYPE(entry.st_info);
    uint32_t section = cubin_symbol_section(cubin, index);
    struct cubin_symbol symbol = {
        .name = bytes_string(cubin->symbol_names, entry.st_name) ?: "",
        .offset = entry.st_value,
        .size = entry.st_size,
        .is_managed = entry.st_other & SYMBOL_IS_MANAGED,
    };

    if (cubin_symbol_place(cubin, index, &symbol.unit, &symbol.offset))
        symbol.kind = SYMBOL_CODE;
    else if (type == STT_FUNC && section == SHN_UNDEF)
        symbol.kind = SYMBOL_EXTERNAL_FUNCTION;
    else if (type != STT_SECTION && section < cubin->elf.section_count)
        classify_variable(cubin->elf.sections[section].name, &symbol);
    return symbol;
}

uint32_t cubin_find_section(const struct cubin *cubin, enum data_section which)
{
    const struct elf_section *section = elf_file_find(&cubin->elf, data_section_names[which]);

    return section ? section - cubin->elf.sections : 0;
}

static bool index_relocations(struct cubin *cubin)
{
    size_t count = cubin->elf.section_count;

    cubin->relocations_of_section = calloc(count, sizeof *cubin->relocations_of_section);
    for (size_t i = 0; cubin->relocations_of_section && i < count; i++) {
        const struct elf_section *section = &cubin->elf.sections[i];

        if (section->info >= count)
            continue;
        if (section->type == SHT_REL)
            cubin->relocations_of_section[section->info].without_addends = section->content;
        else if (section->type == SHT_RELA)
            cubin->relocations_of_section[section->info].with_addends = section->content;
    }
    return cubin->relocations_of_section != NULL;
}

/* Returns how many there were. */
static size_t read_relocations(struct bytes table, size_t entry_size, struct cubin_relocation *into)
{
    size_t count = table.size / entry_size;

    for (size_t i = 0; i < count; i++) {
        Elf64_Rela entry = {0};

        memcpy(&entry, table.data + i * entry_size, entry_size);
        into[i] = (struct cubin_relocation){
            .offset = entry.r_offset,
            .addend = entry.r_addend,
            .symbol = ELF64_R_SYM(entry.r_info),
            .type = ELF64_R_TYPE(entry.r_info),
            .addend_in_place = entry_size == sizeof(Elf64_Rel),
        };
    }
    return count;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct cubin_relocation *a = left;
    const struct cubin_relocation *b = right;

    return COMPARE(a->offset, b->offset);
}

bool cubin_read_section(struct cubin *cubin, uint32_t section, struct arena *arena,
                        struct cubin_section *into)
{
    *into = (struct cubin_section){0};
    if (section == 0 || section >= cubin->elf.section_count)
        return true;
    if (!cubin->relocations_of_section && !index_relocations(cubin))
        return false;

    const struct relocation_tables *tables = &cubin->relocations_of_section[section];
    size_t room = (tables->without_addends.size + tables->with_addends.size) / sizeof(Elf64_Rel);
    struct cubin_relocation *relocations = arena_new(arena, struct cubin_relocation, room + 1);

    if (!relocations)
        return false;

    size_t count = read_relocations(tables->without_addends, sizeof(Elf64_Rel), relocations);

    count += read_relocations(tables->with_addends, sizeof(Elf64_Rela), relocations + count);
    qsort(relocations, count, sizeof *relocations, compare_offsets);
    *into = (struct cubin_section){cubin->elf.sections[section].content, relocations, count};
    return true;
}

/* Each relocation of a line table says which code the address at its place stands for. */
static struct line_table *read_lines(struct cubin *cubin, const char *name, struct arena *scratch)
{
    const struct elf_section *found = elf_file_find(&cubin->elf, name);
    struct cubin_section section;

    if (!cubin_read_section(cubin, found ? found - cubin->elf.sections : 0, scratch, &section))
        return NULL;

    struct line_relocation *places =
        arena_new(scratch, struct line_relocation, section.relocation_count + 1);
    size_t count = 0;

    for (size_t i = 0; places && i < section.relocation_count; i++) {
        const struct cubin_relocation *relocation = &section.relocations[i];
        struct line_relocation place = {.position = relocation->offset};

        if (!cubin_symbol_place(cubin, relocation->symbol, &place.unit, &place.offset))
            continue;
        place.offset += relocation->addend;
        places[count++] = place;
    }
    return places ? line_table_read(section.content, places, count) : NULL;
}

struct line_table *cubin_read_lines(struct cubin *cubin, const char *name)
{
    struct arena scratch = {0};
    struct line_table *table = read_lines(cubin, name, &scratch);

    arena_free(&scratch);
    return table;
}

const struct line_table *cubin_lines(struct cubin *cubin)
{
    if (!cubin->lines)
        cubin->lines = cubin_read_lines(cubin, ".debug_line");
    return cubin->lines;
}
