#include "injection/bridge/machine_code.h"

#include "analysis/binary/cubin_contents.h"
#include "base/array.h"
#include "base/map.h"

#define INSTRUCTION_BYTES 16
#define BANK_LIMIT_BYTES (64 * KIB)
#define VARIABLE_ALIGNMENT 256
#define INLINING_DEPTH_LIMIT 64
#define PTX_LIMIT_BYTES (8 * MIB)

struct loaded {
    struct sim_machine_code code; /* first, so that its address is this one's */
    struct cubin *cubin;
    struct arena arena;
    ARRAY(struct sim_code_variable) variables;
    ARRAY(const char *) externals;
    uint32_t *number_of_symbol; /* among the variables, or the externals */
    const struct sim_code_section **sections;
    struct map location_of_row;
    struct bytes unread_ptx;
    struct sim_module *ptx; /* for its lines alone */
};

/* ---- Relocations ---- */

static bool relocation_kind(uint32_t type, enum sim_relocation_kind *kind)
{
    switch (type) {
    case RELOCATION_ADDRESS:
    case RELOCATION_GENERIC_ADDRESS:
    case RELOCATION_DESCRIPTOR:
        *kind = SIM_RELOCATE_POINTER;
        return true;
    case RELOCATION_LOW_WORD:
    case RELOCATION_DESCRIPTOR_LOW_WORD:
        *kind = SIM_RELOCATE_LOW_WORD;
        return true;
    case RELOCATION_HIGH_WORD:
    case RELOCATION_DESCRIPTOR_HIGH_WORD:
        *kind = SIM_RELOCATE_HIGH_WORD;
        return true;
    case RELOCATION_CALL:
    case RELOCATION_CALL_BEFORE_SM90:
        *kind = SIM_RELOCATE_CALL_TARGET;
        return true;
    default:
        return false;
    }
}

/* Adds the symbol's address to the relocation. False if it has none. */
static bool add_symbol(const struct loaded *loaded, const struct cubin_relocation *from,
                       struct sim_relocation *to)
{
    struct cubin_symbol symbol = cubin_symbol(loaded->cubin, from->symbol);

    if (symbol.kind == SYMBOL_OTHER)
        return false;
    if (symbol.kind == SYMBOL_CODE)
        to->addend += sim_code_address(symbol.unit, symbol.offset);
    else if (symbol.kind == SYMBOL_EXTERNAL_FUNCTION)
        to->addend += sim_external_address(loaded->number_of_symbol[from->symbol]);
    else if (symbol.kind == SYMBOL_CONSTANT && from->type != RELOCATION_GENERIC_ADDRESS)
        to->addend += symbol.offset;
    else
        to->variable = loaded->number_of_symbol[from->symbol];
    return true;
}

static bool resolve(const struct loaded *loaded, struct bytes content,
                    const struct cubin_relocation *from, struct sim_relocation *to,
                    struct error *err)
{
    *to = (struct sim_relocation){
        .offset = from->offset, .variable = SIM_NO_VARIABLE, .addend = from->addend};
    if (!relocation_kind(from->type, &to->kind) || !add_symbol(loaded, from, to))
        return error_set(err, "its reference to %s needs a linker (relocation type %#x)",
                         cubin_symbol(loaded->cubin, from->symbol).name, from->type);

    bool is_pointer = to->kind == SIM_RELOCATE_POINTER;

    if (!bytes_hold(content, from->offset, is_pointer ? sizeof(uint64_t) : INSTRUCTION_BYTES))
        return error_set(err, "a relocation lies outside its section");
    if (is_pointer && from->addend_in_place)
        to->addend += load_u64(content.data + from->offset);
    return true;
}

static bool read_section(struct loaded *loaded, uint32_t index, struct sim_relocatable *into,
                         struct error *err)
{
    struct cubin_section section;

    if (!cubin_read_section(loaded->cubin, index, &loaded->arena, &section))
        return error_no_memory(err);

    struct sim_relocation *relocations =
        arena_new(&loaded->arena, struct sim_relocation, section.relocation_count + 1);

    if (!relocations)
        return error_no_memory(err);
    *into = (struct sim_relocatable){section.content.data, section.content.size, relocations};
    for (size_t i = 0; i < section.relocation_count; i++) {
        const struct cubin_relocation *from = &section.relocations[i];

        if (from->type != RELOCATION_YIELD_OPCODE && from->type != RELOCATION_YIELD_PREDICATE &&
            !resolve(loaded, section.content, from, &relocations[into->relocation_count++], err))
            return false;
    }
    return true;
}

/* ---- Variables ---- */

static bool add_variable(struct loaded *loaded, const struct cubin_symbol *symbol)
{
    struct sim_code_variable variable = {
        .info = {.name = symbol->name,
                 .bytes = symbol->size,
                 .alignment = symbol->kind == SYMBOL_CONSTANT ? 1 : VARIABLE_ALIGNMENT,
                 .constant = symbol->kind == SYMBOL_CONSTANT,
                 .managed = symbol->is_managed},
        .bank3_offset = symbol->kind == SYMBOL_CONSTANT ? symbol->offset : 0,
    };

    return array_push(&loaded->variables, variable);
}

static bool number_symbols(struct loaded *loaded)
{
    size_t count = cubin_symbol_count(loaded->cubin);
    bool ok = (loaded->number_of_symbol = arena_new(&loaded->arena, uint32_t, count + 1));

    for (size_t i = 0; ok && i < count; i++) {
        struct cubin_symbol symbol = cubin_symbol(loaded->cubin, i);

        if (symbol.kind == SYMBOL_EXTERNAL_FUNCTION) {
            loaded->number_of_symbol[i] = loaded->externals.count;
            ok = array_push(&loaded->externals, symbol.name);
        } else if (symbol.kind == SYMBOL_GLOBAL || symbol.kind == SYMBOL_CONSTANT) {
            loaded->number_of_symbol[i] = loaded->variables.count;
            ok = add_variable(loaded, &symbol);
        }
    }
    return ok;
}

static size_t first_relocation_from(const struct sim_relocatable *section, uint64_t offset)
{
    size_t low = 0;

    for (size_t high = section->relocation_count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (section->relocations[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives the variable its own part of a section. */
static bool cut_initial_value(struct loaded *loaded, const struct sim_relocatable *section,
                              const struct cubin_symbol *symbol, struct sim_relocatable *initial,
                              struct error *err)
{
    if (!bytes_hold((struct bytes){section->bytes, section->size}, symbol->offset, symbol->size))
        return error_set(err, "%s lies outside its section", symbol->name);

    size_t first = first_relocation_from(section, symbol->offset);
    size_t count = first_relocation_from(section, symbol->offset + symbol->size) - first;
    struct sim_relocation *own = arena_new(&loaded->arena, struct sim_relocation, count + 1);

    if (!own)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        own[i] = section->relocations[first + i];
        own[i].offset -= symbol->offset;
        if (own[i].kind != SIM_RELOCATE_POINTER || own[i].offset + sizeof(uint64_t) > symbol->size)
            return error_set(err, "the first value of %s is damaged", symbol->name);
    }
    *initial = (struct sim_relocatable){section->bytes + symbol->offset, symbol->size, own, count};
    return true;
}

static bool read_initial_values(struct loaded *loaded, const struct sim_relocatable *bank3,
                                struct error *err)
{
    struct sim_relocatable globals;

    if (!read_section(loaded, cubin_find_section(loaded->cubin, DATA_INITIALIZED), &globals, err))
        return false;
    for (size_t i = 0; i < cubin_symbol_count(loaded->cubin); i++) {
        struct cubin_symbol symbol = cubin_symbol(loaded->cubin, i);

        if (symbol.is_initialized &&
            !cut_initial_value(loaded, symbol.kind == SYMBOL_CONSTANT ? bank3 : &globals, &symbol,
                               &loaded->variables.items[loaded->number_of_symbol[i]].initial, err))
            return false;
    }
    return true;
}

static bool read_variables(struct loaded *loaded, struct error *err)
{
    struct sim_machine_code *code = &loaded->code;
    struct sim_relocatable bank3;

    if (!number_symbols(loaded))
        return error_no_memory(err);
    if (!read_section(loaded, cubin_find_section(loaded->cubin, DATA_BANK3), &bank3, err) ||
        !read_section(loaded, cubin_find_section(loaded->cubin, DATA_BANK4), &code->bank4, err) ||
        !read_initial_values(loaded, &bank3, err))
        return false;
    if (bank3.size > BANK_LIMIT_BYTES)
        return error_set(err, "its constants take more than a bank's 64 KiB");
    code->bank3 = bank3.size ? loaded->variables.count : SIM_NO_VARIABLE;
    if (bank3.size) {
        struct cubin_symbol whole = {"constant bank 3", SYMBOL_CONSTANT, .size = bank3.size};

        if (!add_variable(loaded, &whole))
            return error_no_memory(err);
        if (!cut_initial_value(loaded, &bank3, &whole,
                               &loaded->variables.items[code->bank3].initial, err))
            return false;
    }
    code->variables = loaded->variables.items;
    code->variable_count = loaded->variables.count;
    code->externals = loaded->externals.items;
    code->external_count = loaded->externals.count;
    return true;
}

void machine_code_initial_value(const struct sim_machine_code *code, size_t variable,
                                const uint64_t *addresses, void *into)
{
    const struct sim_relocatable *initial = &code->variables[variable].initial;

    if (!initial->size) {
        memset(into, 0, code->variables[variable].info.bytes);
        return;
    }
    memcpy(into, initial->bytes, initial->size);
    for (size_t i = 0; i < initial->relocation_count; i++) {
        const struct sim_relocation *relocation = &initial->relocations[i];
        uint64_t pointer = relocation->addend;

        if (relocation->variable != SIM_NO_VARIABLE)
            pointer += addresses[relocation->variable];
        memcpy((char *)into + relocation->offset, &pointer, sizeof pointer);
    }
}

bool machine_code_is_literal(const char *variable_name)
{
    return variable_name[0] == '$' || string_starts(variable_name, "__unnamed_") ||
           string_starts(variable_name, "__cudart_");
}

/* ---- Code ---- */

static bool read_kernel(struct loaded *loaded, size_t index, struct sim_code_kernel *kernel,
                        struct error *err)
{
    struct kernel_resources resources = cubin_kernel_resources(loaded->cubin, index);
    struct kernel_start start = cubin_kernel_start(loaded->cubin, index);
    const char *name = cubin_kernel_name(loaded->cubin, index);
    struct kernel_parameter *listed;
    size_t count;

    if (!cubin_kernel_parameters(loaded->cubin, index, &loaded->arena, &listed, &count, err))
        return false;

    struct sim_parameter *parameters = arena_new(&loaded->arena, struct sim_parameter, count + 1);

    if (!parameters)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        parameters[i] = (struct sim_parameter){listed[i].offset, listed[i].size};
        if (listed[i].offset + listed[i].size > resources.parameter_bytes)
            return error_set(err, "the parameter list of %s is damaged", name);
    }
    *kernel = (struct sim_code_kernel){
        .info = {.name = name,
                 .parameters = parameters,
                 .parameter_count = count,
                 .parameter_bytes = resources.parameter_bytes,
                 .shared_bytes = resources.shared_bytes,
                 .local_bytes = resources.stack_bytes,
                 .max_threads = resources.max_block_threads},
        .section = start.unit,
        .parameter_start = start.parameter_start,
        .shared_start = start.shared_start,
        .stack_is_known = !resources.stack_is_partial,
        .registers = resources.registers,
    };
    memcpy(kernel->info.required_block, resources.required_block, sizeof resources.required_block);
    memcpy(kernel->cluster, resources.cluster, sizeof resources.cluster);
    return true;
}

static bool read_kernels(struct loaded *loaded, struct error *err)
{
    size_t count = cubin_kernel_count(loaded->cubin);
    struct sim_code_kernel *kernels = arena_new(&loaded->arena, struct sim_code_kernel, count + 1);

    if (!kernels)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!read_kernel(loaded, i, &kernels[i], err))
            return false;
    loaded->code.kernels = kernels;
    loaded->code.kernel_count = count;
    return true;
}

/* NULL when memory runs out. */
static struct sim_code_section *describe_unit(struct arena *arena, const struct cubin_unit *unit)
{
    struct sim_code_section *section = arena_new(arena, struct sim_code_section, 1);
    struct sim_code_function *functions =
        arena_new(arena, struct sim_code_function, unit->function_count + 1);
    struct sim_indirect_branch *branches =
        arena_new(arena, struct sim_indirect_branch, unit->jump_table_count + 1);

    if (!section || !functions || !branches)
        return NULL;
    for (size_t i = 0; i < unit->function_count; i++)
        functions[i] =
            (struct sim_code_function){unit->functions[i].name, unit->functions[i].offset};
    for (size_t i = 0; i < unit->jump_table_count; i++) {
        const struct jump_table *table = &unit->jump_tables[i];

        branches[i] =
            (struct sim_indirect_branch){table->offset, table->targets.items, table->targets.count};
    }
    *section = (struct sim_code_section){
        .functions = functions,
        .function_count = unit->function_count,
        .indirect_branches = branches,
        .indirect_branch_count = unit->jump_table_count,
        .spills = unit->spills.items,
        .spill_count = unit->spills.count,
        .callees = unit->callees.items,
        .callee_count = unit->callees.count,
    };
    return section;
}

static const struct sim_code_section *get_section(const struct sim_machine_code *code,
                                                  uint32_t index, struct error *err)
{
    struct loaded *loaded = (struct loaded *)code;
    struct cubin_unit unit;

    if (index >= code->section_count) {
        error_format(err, "it has no code section %u", index);
        return NULL;
    }
    if (loaded->sections[index])
        return loaded->sections[index];

    struct sim_code_section *section = cubin_read_unit(loaded->cubin, index, &loaded->arena, &unit)
                                           ? describe_unit(&loaded->arena, &unit)
                                           : NULL;

    if (!section)
        error_no_memory(err);
    else if (read_section(loaded, unit.code_section, &section->code, err) &&
             read_section(loaded, unit.bank2_section, &section->bank2, err))
        loaded->sections[index] = section;
    return loaded->sections[index];
}

/* ---- Lines ---- */

static const struct sim_location *location_of(struct loaded *loaded, const struct line_row *row,
                                              unsigned depth)
{
    if (!row || !row->file || depth > INLINING_DEPTH_LIMIT)
        return NULL;

    struct map_entry *entry = map_find(&loaded->location_of_row, &row, sizeof row);

    if (entry)
        return entry->pointer;

    struct sim_location location = {row->file, row->line,
                                    location_of(loaded, line_row_caller(row), depth + 1)};

    entry = map_insert(&loaded->location_of_row, &row, sizeof row);
    return entry ? (entry->pointer = arena_copy(&loaded->arena, &location, sizeof location)) : NULL;
}

/*
 * ptxas starts no new row where only the callers change, so two calls of a one-line function may
 * both be put down to the first. The PTX that it was given still tells them apart.
 */
static const struct sim_location *with_true_callers(struct loaded *loaded, uint32_t section,
                                                    uint32_t offset,
                                                    const struct sim_location *location)
{
    if (loaded->unread_ptx.size)
        loaded->ptx =
            sim_module_load((const char *)loaded->unread_ptx.data, loaded->unread_ptx.size, NULL);
    loaded->unread_ptx = (struct bytes){0};

    const struct sim_location *in_ptx =
        loaded->ptx ? sim_module_locate(loaded->ptx, cubin_ptx_line(loaded->cubin, section, offset))
                    : NULL;
    bool agrees = in_ptx && in_ptx->inlined_at && in_ptx->line == location->line &&
                  string_equal(in_ptx->file, location->file);

    return agrees ? in_ptx : location;
}

static const struct sim_location *locate(const struct sim_machine_code *code, uint32_t section,
                                         uint32_t offset)
{
    struct loaded *loaded = (struct loaded *)code;
    const struct line_table *lines = cubin_lines(loaded->cubin);
    const struct sim_location *location =
        lines ? location_of(loaded, line_table_find(lines, section, offset), 0) : NULL;
    uint32_t excess = location && string_ends(location->file, ".py")
                          ? cubin_line_excess(loaded->cubin, section, offset)
                          : 0;

    if (!excess && location && location->inlined_at)
        return with_true_callers(loaded, section, offset, location);
    if (!excess || excess >= location->line)
        return location;

    struct sim_location corrected = {location->file, location->line - excess, location->inlined_at};

    return arena_copy(&loaded->arena, &corrected, sizeof corrected);
}

/* ---- The whole ---- */

static bool describe(struct loaded *loaded, struct error *err)
{
    struct sim_machine_code *code = &loaded->code;

    code->arch = cubin_arch(loaded->cubin).number;
    code->section_count = cubin_unit_count(loaded->cubin);
    code->section = get_section;
    code->locate = locate;
    loaded->sections =
        arena_new(&loaded->arena, const struct sim_code_section *, code->section_count + 1);
    return (loaded->sections || error_no_memory(err)) && read_variables(loaded, err) &&
           read_kernels(loaded, err);
}

struct sim_machine_code *machine_code_open(const void *cubin, size_t size, struct error *err)
{
    struct loaded *loaded = calloc(1, sizeof *loaded);

    if (!loaded) {
        error_no_memory(err);
        return NULL;
    }
    loaded->cubin = cubin_open(cubin, size, err);
    if (loaded->cubin && describe(loaded, err))
        return &loaded->code;
    machine_code_close(&loaded->code);
    return NULL;
}

void machine_code_consult_ptx(struct sim_machine_code *code, const char *text, size_t length)
{
    if (length <= PTX_LIMIT_BYTES)
        ((struct loaded *)code)->unread_ptx = (struct bytes){(const uint8_t *)text, length};
}

void machine_code_close(struct sim_machine_code *code)
{
    struct loaded *loaded = (struct loaded *)code;

    if (!loaded)
        return;
    sim_module_free(loaded->ptx);
    map_free(&loaded->location_of_row);
    array_free(&loaded->externals);
    array_free(&loaded->variables);
    arena_free(&loaded->arena);
    cubin_close(loaded->cubin);
    free(loaded);
}
