/*
 * Constant banks. The driver fills bank 0 with the launch's shape and parameters; 2 has the
 * compiler's literals and jump tables, 3 the __constant__ variables, and 4 addresses.
 */
#include "simulator/sass/lowering.h"

enum { DRIVER_BANK = 0, LITERAL_BANK = 2, VARIABLE_BANK = 3, ADDRESS_BANK = 4 };

/* ---- Bank 0 ---- */

enum layout { TURING_TO_ADA, HOPPER, BLACKWELL, LAYOUT_COUNT };
#define NOWHERE UINT16_MAX

static const struct driver_field {
    uint16_t offsets[LAYOUT_COUNT], words;
    enum { LAUNCH_VALUES, NUMBER, VARIABLE_BANK_ADDRESS } kind;
    uint64_t value;
    bool is_by_cluster_size; /* Blackwell indexes it by SR_CgaSize, which is always 0 here */
} driver_fields[] = {
    {{0x0, 0x0, 0x360}, 3, LAUNCH_VALUES, IR_BLOCK_SIZE},
    {{0xc, 0xc, 0x370}, 3, LAUNCH_VALUES, IR_GRID_SIZE},
    {{0x18, 0x18, NOWHERE}, 2, NUMBER, SHARED_WINDOW},
    {{0x20, 0x20, 0x2f8}, 2, NUMBER, LOCAL_WINDOW},
    {{0x28, 0x28, 0x37c}, 1, NUMBER, MAX_LOCAL_BYTES}, /* the stack pointer */
    {{0x2c, 0x2c, 0x2ac}, 1, LAUNCH_VALUES, IR_DYNAMIC_SHARED_BYTES, true},
    {{0x10c, 0x10c, 0x2d0}, 1, LAUNCH_VALUES, IR_MULTIPROCESSORS},
    /* %envreg1 and %envreg2 */
    {{0x8c, 0x44, 0x254}, 1, LAUNCH_VALUES, IR_WORKSPACE_HIGH_WORD, true},
    {{0x90, 0x48, 0x258}, 1, NUMBER, 0, true},
    {{0x50, 0xd0, 0x120}, 2, VARIABLE_BANK_ADDRESS},
    {{NOWHERE, 0x198, 0x348}, 2, NUMBER, PARAM_WINDOW},
    {{0x40, NOWHERE, NOWHERE},
     2,
     NUMBER,
     PARAM_WINDOW - 0x160},                /* of the bank, not its parameters */
    {{0x118, 0x208, 0x358}, 2, NUMBER, 0}, /* a descriptor of cache policy */
    {{NOWHERE, 0x140, 0x36c}, 1, LAUNCH_VALUES, IR_HAS_CLUSTERS},
    {{NOWHERE, 0x144, 0x2a0}, 3, LAUNCH_VALUES, IR_CLUSTER_SIZE, true},
    {{NOWHERE, 0x150, 0x2b0}, 3, LAUNCH_VALUES, IR_CLUSTER_SIZE_RECIPROCAL, true},
    {{NOWHERE, 0x15c, 0x2c0}, 3, LAUNCH_VALUES, IR_GRID_SIZE_IN_CLUSTERS, true},
    {{NOWHERE, 0x188, 0x2cc}, 1, LAUNCH_VALUES, IR_CLUSTER_BLOCKS, true},
};

static enum layout layout_of(unsigned arch)
{
    if (arch < 90)
        return TURING_TO_ADA;
    return arch < 100 ? HOPPER : BLACKWELL;
}

static const struct driver_field *field_at(const struct sass *sass, uint32_t offset, unsigned *word)
{
    for (size_t i = 0; i < COUNT_OF(driver_fields) && offset % WORD_BYTES == 0; i++) {
        uint32_t start = driver_fields[i].offsets[layout_of(sass->code->arch)];

        *word = (offset - start) / WORD_BYTES;
        if (start != NOWHERE && *word < driver_fields[i].words)
            return &driver_fields[i];
    }
    return NULL;
}

static ir_value address_word(struct sass *sass, uint32_t variable, uint64_t addend, bool is_high)
{
    if (variable == SIM_NO_VARIABLE)
        return ir_u32(sass->ir, is_high ? addend >> 32 : addend);
    return ir_constant(sass->ir, (struct ir_constant){addend, variable, IR_VARIABLE_ADDRESS,
                                                      IR_WIDTH_32, .is_high_word = is_high});
}

ir_value unknown_word(struct sass *sass, const char *what)
{
    ir_value value = ir_temporary(sass->ir, IR_WIDTH_32);

    ir_emit(sass->ir, IR_FORM(IR_UNKNOWN, .missing = what), IR_VALUES(value), IR_NO_VALUES);
    return value;
}

static ir_value unknown_constant(struct sass *sass, unsigned bank, uint32_t offset)
{
    return unknown_word(sass, arena_printf(sass->ir->arena, "c[0x%x][0x%x]", bank, offset));
}

static ir_value read_driver_bank(struct sass *sass, uint32_t offset)
{
    const struct sim_code_kernel *kernel = sass->kernel;
    uint32_t within = offset - kernel->parameter_start, bytes = kernel->info.parameter_bytes;
    unsigned word;

    /* A load may take in the padding after the last parameter. */
    if (bytes && within < ROUND_UP(bytes, 16))
        return within >= bytes
                   ? ir_u32(sass->ir, 0)
                   : ir_constant(sass->ir,
                                 (struct ir_constant){0, within, IR_PARAMETER, IR_WIDTH_32,
                                                      MIN(WORD_BYTES, bytes - within)});

    const struct driver_field *field = field_at(sass, offset, &word);

    if (!field)
        return unknown_constant(sass, DRIVER_BANK, offset);
    switch (field->kind) {
    case LAUNCH_VALUES:
        return ir_launch_value(sass->ir, IR_WIDTH_32, field->value + word);
    case VARIABLE_BANK_ADDRESS:
        return address_word(sass, sass->code->bank3, 0, word);
    default:
        return ir_u32(sass->ir, field->value >> 32 * word);
    }
}

/* ---- Banks 2 and 4, and relocations ---- */

static int compare_relocation(const void *offset, const void *each)
{
    const struct sim_relocation *relocation = each;
    uint32_t wanted = *(const uint32_t *)offset;

    return wanted - relocation->offset < sizeof(uint64_t) ? 0 : COMPARE(wanted, relocation->offset);
}

static const struct sim_relocation *relocation_at(const struct sim_relocatable *bytes,
                                                  uint32_t offset)
{
    if (!bytes->relocation_count)
        return NULL;
    return bsearch(&offset, bytes->relocations, bytes->relocation_count, sizeof *bytes->relocations,
                   compare_relocation);
}

const struct sim_relocation *instruction_relocation(const struct sass *sass)
{
    return relocation_at(&sass->section->code->code, sass->offset);
}

ir_value relocated_word(struct sass *sass, const struct sim_relocation *relocation, bool is_high)
{
    return address_word(sass, relocation->variable, relocation->addend, is_high);
}

static const struct sim_relocatable *bytes_of_bank(const struct sass *sass, unsigned bank)
{
    return bank == ADDRESS_BANK ? &sass->code->bank4 : &sass->sections->items->code->bank2;
}

static ir_value read_stored_bank(struct sass *sass, unsigned bank, uint32_t offset)
{
    const struct sim_relocatable *bytes = bytes_of_bank(sass, bank);
    const struct sim_relocation *relocation = relocation_at(bytes, offset);
    uint32_t word = 0;

    if (relocation)
        return relocated_word(sass, relocation, offset != relocation->offset);
    if (offset >= bytes->size)
        return unknown_constant(sass, bank, offset);
    memcpy(&word, bytes->bytes + offset, MIN(sizeof word, bytes->size - offset));
    return ir_u32(sass->ir, word);
}

/* ---- Any bank ---- */

static const struct ir_table *table_of(struct sass *sass, unsigned bank)
{
    if (sass->tables[bank])
        return sass->tables[bank];

    struct ir_table *table = ir_new(sass->ir, struct ir_table, 1);

    sass->tables[bank] = table;
    if (bank == DRIVER_BANK) {
        *table =
            (struct ir_table){.size = sass->kernel->info.parameter_bytes, .is_parameters = true};
        return table;
    }

    const struct sim_relocatable *bytes = bytes_of_bank(sass, bank);
    struct ir_table_address *addresses =
        ir_new(sass->ir, struct ir_table_address, bytes->relocation_count);

    for (size_t i = 0; i < bytes->relocation_count; i++) {
        const struct sim_relocation *relocation = &bytes->relocations[i];

        addresses[i] =
            (struct ir_table_address){relocation->offset, relocation->variable, relocation->addend};
    }
    *table = (struct ir_table){bytes->bytes, bytes->size, addresses, bytes->relocation_count};
    return table;
}

/* The host may change these between launches, so they are read from memory. */
static ir_value read_variable_bank(struct sass *sass, ir_value index, uint32_t offset)
{
    struct ir_builder *ir = sass->ir;
    uint32_t variable = sass->code->bank3;
    unsigned width =
        sass->instruction.opcode == OP_LDC ? sass->instruction.width_bytes : WORD_BYTES;
    unsigned bytes = MIN(width, WORD_BYTES);
    uint64_t size = variable == SIM_NO_VARIABLE ? 0 : sass->code->variables[variable].info.bytes;
    ir_value value = ir_temporary(ir, IR_WIDTH_32);

    if (!bytes || size < bytes)
        return unknown_constant(sass, VARIABLE_BANK, offset);

    /* Compilers load constants before they know that the index is good, as a GPU lets them. */
    uint32_t last = (size - bytes) / bytes * bytes;
    ir_value address =
        ir_constant(ir, (struct ir_constant){index == IR_NONE ? MIN(offset, last) : 0, variable,
                                             IR_VARIABLE_ADDRESS, IR_WIDTH_64});

    if (index != IR_NONE) {
        index = ir_binary(ir, IR_ADD, IR_U32, index, ir_u32(ir, offset));
        index = ir_binary(ir, IR_MIN, IR_U32, index, ir_u32(ir, last));
        address = ir_binary(ir, IR_ADD, IR_U64, address, ir_resize(ir, IR_U64, IR_U32, index));
    }
    ir_emit(ir,
            IR_FORM(IR_LOAD, .flags = IR_UNCOUNTED | IR_READ_ONLY,
                    .access = {.space = IR_CONST, .element_bytes = bytes, .elements = 1}),
            IR_VALUES(value), IR_VALUES(address));
    return value;
}

/* IR_NONE where the index is known, and has been added to the offset. */
static ir_value index_of(struct sass *sass, const struct isa_operand *operand, uint32_t *offset)
{
    uint64_t known;
    unsigned word;

    if (operand->number == ISA_ZERO && operand->uniform == ISA_ZERO)
        return IR_NONE;

    const struct driver_field *field = field_at(sass, *offset, &word);
    ir_value index =
        ir_binary(sass->ir, IR_ADD, IR_U32, get_register(sass, FILE_GENERAL, operand->number),
                  get_register(sass, FILE_UNIFORM, operand->uniform));

    if (operand->bank == DRIVER_BANK && layout_of(sass->code->arch) == BLACKWELL && field &&
        field->is_by_cluster_size)
        return IR_NONE;
    if (!ir_is_literal(sass->ir->function, index, &known))
        return index;
    *offset += known;
    return IR_NONE;
}

ir_value read_constant(struct sass *sass, const struct isa_operand *operand, unsigned byte)
{
    unsigned bank = operand->bank;
    uint32_t offset = operand->value + byte;
    ir_value index = index_of(sass, operand, &offset);

    /* A bank has 64 KiB, and offsets wrap around it. */
    if (index == IR_NONE)
        offset = (uint16_t)offset;
    if (bank == VARIABLE_BANK)
        return read_variable_bank(sass, index, offset);
    if (bank != DRIVER_BANK && bank != LITERAL_BANK && bank != ADDRESS_BANK)
        return unknown_constant(sass, bank, offset);
    if (index == IR_NONE)
        return bank == DRIVER_BANK ? read_driver_bank(sass, offset)
                                   : read_stored_bank(sass, bank, offset);
    if (bank == DRIVER_BANK)
        offset -= sass->kernel->parameter_start;
    index = ir_binary(sass->ir, IR_ADD, IR_U32, index, ir_u32(sass->ir, offset));
    return ir_compute(sass->ir, IR_FORM(IR_LOOK_UP, .table = table_of(sass, bank)),
                      IR_VALUES(index));
}

void sass_load_constant(struct sass *sass)
{
    unsigned bytes = sass->instruction.width_bytes, count = DIVIDE_UP(bytes, WORD_BYTES);
    enum register_file file = sass->instruction.uniform ? FILE_UNIFORM : FILE_GENERAL;
    ir_value words[4] = {0};

    require(sass, count > 0 && count <= COUNT_OF(words));
    for (unsigned i = 0; i < count; i++)
        words[i] = get_word(sass, 1, i);
    if (bytes < WORD_BYTES)
        words[0] = ir_resize(sass->ir, IR_U32, sass_type(sass, sass->instruction.type), words[0]);
    for (unsigned i = 0; i < count; i++)
        set_register(sass, file, sass->operands[0].number + i, words[i]);
}
