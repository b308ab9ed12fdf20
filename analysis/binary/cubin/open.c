/* Indexes a cubin's code sections and functions. No instruction is read here. */
#include "analysis/binary/cubin/attributes.h"
#include "analysis/binary/cubin/internal.h"
#include "analysis/binary/cubin/sass.h"

#define SYMBOL_IS_KERNEL 0x10
/* The ABI of CUDA 13, and of sm_100 and later since CUDA 12.8. */
#define CURRENT_ABI 8
#define FIRST_TOOLKIT_OF_CURRENT_ABI 128

static struct arch arch_from_header(const Elf64_Ehdr *header)
{
    bool current = header->e_ident[EI_ABIVERSION] >= CURRENT_ABI;
    bool chip_specific = header->e_flags & (current ? 0x8 : 0x800);

    return (struct arch){(header->e_flags >> (current ? 8 : 0)) & 0xff, chip_specific ? 'a' : 0};
}

/* CUDA 13 states the suffix outside the header: plainest in ptxas's own command line. */
static struct arch arch_from_file(const struct elf_file *elf)
{
    struct arch arch = arch_from_header(&elf->header);
    const struct elf_section *note = elf_file_find(elf, ".note.nv.tkinfo");

    for (const char *suffix = "af"; *suffix && note && note->content.size; suffix++) {
        struct arch_name name = arch_name((struct arch){arch.number, *suffix});

        if (memmem(note->content.data, note->content.size, name.text, strlen(name.text)))
            arch.suffix = *suffix;
    }
    return arch;
}

struct arch cubin_peek_arch(struct bytes bytes)
{
    struct elf_file elf;

    if (!image_is_cubin(bytes))
        return (struct arch){0};
    if (!elf_file_read(bytes, &elf, NULL))
        memcpy(&elf.header, bytes.data, sizeof elf.header);

    struct arch arch = arch_from_file(&elf);

    elf_file_free(&elf);
    return arch;
}

static bool read_units(struct cubin *cubin, struct error *err)
{
    cubin->unit_of_section = calloc(cubin->elf.section_count + 1, sizeof(uint32_t));
    if (!cubin->unit_of_section)
        return error_no_memory(err);
    for (size_t i = 0; i < cubin->elf.section_count; i++) {
        const struct elf_section *section = &cubin->elf.sections[i];

        if (!(section->flags & SHF_EXECINSTR) || !string_starts(section->name, ".text"))
            continue;
        if (section->content.size != section->size)
            return error_set(err, "truncated: the code of %s lies past the end", section->name);
        if (!array_push(&cubin->units, (struct code_unit){.text = section}))
            return error_no_memory(err);
        cubin->unit_of_section[i] = cubin->units.count;
    }
    return true;
}

static struct code_unit *unit_of_section(const struct cubin *cubin, uint64_t section)
{
    uint32_t number = section < cubin->elf.section_count ? cubin->unit_of_section[section] : 0;

    return number ? &cubin->units.items[number - 1] : NULL;
}

/* Symbol tables are found by type, since ptxas 12.1 and 12.2 write wrong links. */
static bool attach_sections(struct cubin *cubin, struct error *err)
{
    for (size_t i = 0; i < cubin->elf.section_count; i++) {
        const struct elf_section *section = &cubin->elf.sections[i];
        struct code_unit *unit = unit_of_section(cubin, section->info);

        if (section->type == SHT_SYMTAB && !cubin->symbols.size) {
            cubin->symbols = section->content;
        } else if (section->type == SHT_SYMTAB_SHNDX && !cubin->symbol_sections.size) {
            cubin->symbol_sections = section->content;
        } else if (unit && string_starts(section->name, ".nv.info.")) {
            if (section->content.size != section->size)
                return error_set(err, "truncated: %s lies past the end", section->name);
            unit->attributes = section->content;
        } else if (unit && string_starts(section->name, ".nv.shared.")) {
            unit->shared_bytes = section->size;
        } else if (unit && string_starts(section->name, ".nv.constant2.")) {
            unit->bank2_section = i;
        } else if (!cubin->symbol_names.size && string_equal(section->name, ".strtab")) {
            cubin->symbol_names = section->content;
        } else if (!unit && string_equal(section->name, ".nv.constant3")) {
            cubin->constant_bytes = section->size;
        }
    }
    if (cubin->units.count && !cubin->symbols.size)
        return error_set(err, "the symbol table is missing");
    return true;
}

Elf64_Sym cubin_read_symbol(const struct cubin *cubin, size_t index)
{
    Elf64_Sym symbol;

    memcpy(&symbol, cubin->symbols.data + index * sizeof symbol, sizeof symbol);
    return symbol;
}

uint32_t cubin_symbol_section(const struct cubin *cubin, size_t index)
{
    uint32_t section = cubin_read_symbol(cubin, index).st_shndx;

    if (section == SHN_XINDEX && bytes_hold(cubin->symbol_sections, 4 * index, 4))
        return load_u32(cubin->symbol_sections.data + 4 * index);
    return section;
}

bool cubin_symbol_place(const struct cubin *cubin, uint64_t symbol, uint32_t *unit,
                        uint64_t *offset)
{
    if (symbol >= cubin_symbol_count(cubin))
        return false;

    Elf64_Sym entry = cubin_read_symbol(cubin, symbol);
    const struct code_unit *found = unit_of_section(cubin, cubin_symbol_section(cubin, symbol));

    if (!found || entry.st_value > found->text->size)
        return false;
    *unit = found - cubin->units.items;
    *offset = entry.st_value;
    return true;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;

    if (a->unit != b->unit)
        return COMPARE(a->unit, b->unit);
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    return a->is_kernel != b->is_kernel ? b->is_kernel - a->is_kernel
                                        : COMPARE(a->symbol, b->symbol);
}

static bool read_functions(struct cubin *cubin, struct error *err)
{
    for (size_t i = 0; i < cubin_symbol_count(cubin); i++) {
        Elf64_Sym symbol = cubin_read_symbol(cubin, i);
        struct function function = {
            .symbol = i,
            .is_kernel = symbol.st_other & SYMBOL_IS_KERNEL,
            .stack_bytes = STACK_UNKNOWN,
        };

        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
            !cubin_symbol_place(cubin, i, &function.unit, &function.offset))
            continue;
        function.name = bytes_string(cubin->symbol_names, symbol.st_name);
        if (!function.name)
            return error_set(err, "the name of symbol %zu is damaged", i);
        if (!array_push(&cubin->functions, function))
            return error_no_memory(err);
    }
    array_sort(&cubin->functions, compare_functions);
    return true;
}

static bool index_functions(struct cubin *cubin, struct error *err)
{
    cubin->function_of_symbol = calloc(cubin_symbol_count(cubin) + 1, sizeof(uint32_t));
    if (!cubin->function_of_symbol)
        return error_no_memory(err);
    for (uint32_t i = 0; i < cubin->functions.count; i++) {
        const struct function *function = &cubin->functions.items[i];
        struct code_unit *unit = &cubin->units.items[function->unit];

        if (unit->function_count++ == 0)
            unit->first_function = i;
        cubin->function_of_symbol[function->symbol] = i + 1;
        if (function->is_kernel && !array_push(&cubin->kernels, i))
            return error_no_memory(err);
    }
    return true;
}

static void read_function_attributes(struct cubin *cubin)
{
    const struct elf_section *section = elf_file_find(&cubin->elf, ".nv.info");
    struct bytes rest = section ? section->content : (struct bytes){0};
    struct attribute attribute;

    while (attribute_next(&rest, &attribute)) {
        uint32_t symbol = attribute_word(&attribute, 0);
        uint32_t value = attribute_word(&attribute, 1);

        if (symbol >= cubin_symbol_count(cubin) || !cubin->function_of_symbol[symbol])
            continue;

        struct function *function = &cubin->functions.items[cubin->function_of_symbol[symbol] - 1];

        if (attribute.id == ATTRIBUTE_REGISTERS)
            function->registers = value;
        else if (attribute.id == ATTRIBUTE_FRAME_BYTES)
            function->frame_bytes = value;
        else if (attribute.id == ATTRIBUTE_STACK_BYTES)
            function->stack_bytes = value;
    }
}

/* The oldest cubins keep the count in the code section's header alone. */
static bool check_registers(struct cubin *cubin, struct error *err)
{
    array_each (function, &cubin->functions) {
        if (!function->registers)
            function->registers = cubin->units.items[function->unit].text->info >> 24;
        if (function->is_kernel && !function->registers)
            return error_set(err, "the attributes of %s are missing", function->name);
    }
    return true;
}

static bool read_cubin(struct cubin *cubin, struct bytes bytes, struct error *err)
{
    if (!image_is_cubin(bytes))
        return error_set(err, "not a 64-bit cubin");
    if (bytes.size > IMAGE_ENTRY_LIMIT_BYTES)
        return error_set(err, "a cubin past the limit of %llu MiB", IMAGE_ENTRY_LIMIT_BYTES / MIB);
    if (!elf_file_read(bytes, &cubin->elf, err))
        return false;
    cubin->arch = arch_from_file(&cubin->elf);
    cubin->toolkit = cubin->elf.header.e_ident[EI_ABIVERSION] >= CURRENT_ABI
                         ? FIRST_TOOLKIT_OF_CURRENT_ABI
                         : cubin->elf.header.e_version;
    if (!read_units(cubin, err) || !attach_sections(cubin, err) || !read_functions(cubin, err) ||
        !index_functions(cubin, err))
        return false;
    read_function_attributes(cubin);
    return check_registers(cubin, err) && (cubin_read_calls(cubin) || error_no_memory(err));
}

struct cubin *cubin_open(const void *data, size_t size, struct error *err)
{
    struct cubin *cubin = calloc(1, sizeof *cubin);

    if (!cubin) {
        error_format(err, "out of memory");
        return NULL;
    }
    sass_prepare();
    if (read_cubin(cubin, (struct bytes){data, size}, err))
        return cubin;
    cubin_close(cubin);
    return NULL;
}

void cubin_close(struct cubin *cubin)
{
    if (!cubin)
        return;
    array_each (unit, &cubin->units) {
        free(unit->instructions);
        free(unit->in_loop);
    }
    line_table_free(cubin->lines);
    line_table_free(cubin->ptx_lines);
    array_free(&cubin->ptx_text);
    map_free(&cubin->kernel_of_name);
    array_free(&cubin->accesses);
    array_free(&cubin->reached);
    array_free(&cubin->calls);
    array_free(&cubin->kernels);
    array_free(&cubin->functions);
    array_free(&cubin->units);
    free(cubin->relocations_of_section);
    free(cubin->function_of_symbol);
    free(cubin->unit_of_section);
    elf_file_free(&cubin->elf);
    free(cubin);
}

struct arch cubin_arch(const struct cubin *cubin)
{
    return cubin->arch;
}
