#include "analysis/binary/cubin/sass.h"

#include "analysis/binary/cubin/internal.h"

enum opcode {
    OPCODE_LDG_256 = 0x97e,
    OPCODE_STG_256 = 0x97f,
    OPCODE_CALL_RELATIVE = 0x944,
    OPCODE_CALL_REGISTER = 0x344,
    OPCODE_BRA = 0x947,
    OPCODE_BRA_UNIFORM = 0x547,
    OPCODE_BRX = 0x949,
    OPCODE_BRX_UNIFORM = 0x958,
    OPCODE_EXIT = 0x94d,
    OPCODE_RET = 0x950,
};

#define PREDICATE_TRUE 7

const char *const memory_operation_keys[MEMORY_OPERATION_COUNT] = {
    [MEMORY_LOCAL_LOAD] = "local_load",     [MEMORY_LOCAL_STORE] = "local_store",
    [MEMORY_SHARED_LOAD] = "shared_load",   [MEMORY_SHARED_STORE] = "shared_store",
    [MEMORY_GLOBAL_LOAD] = "global_load",   [MEMORY_GLOBAL_STORE] = "global_store",
    [MEMORY_GENERIC_LOAD] = "generic_load", [MEMORY_GENERIC_STORE] = "generic_store",
    [MEMORY_MATRIX_LOAD] = "matrix_load",   [MEMORY_MATRIX_STORE] = "matrix_store",
    [MEMORY_ASYNC_COPY] = "async_copy",
};

/* Most operations have a second form, with a uniform register in the address. */
const uint8_t sass_memory_operations[4096] = {
    [0x983] = 1 + MEMORY_LOCAL_LOAD,           [0x387] = 1 + MEMORY_LOCAL_STORE,
    [0x987] = 1 + MEMORY_LOCAL_STORE,          [0x984] = 1 + MEMORY_SHARED_LOAD,
    [0x388] = 1 + MEMORY_SHARED_STORE,         [0x988] = 1 + MEMORY_SHARED_STORE,
    [0x381] = 1 + MEMORY_GLOBAL_LOAD,          [0x981] = 1 + MEMORY_GLOBAL_LOAD,
    [OPCODE_LDG_256] = 1 + MEMORY_GLOBAL_LOAD, [0x386] = 1 + MEMORY_GLOBAL_STORE,
    [0x986] = 1 + MEMORY_GLOBAL_STORE,         [OPCODE_STG_256] = 1 + MEMORY_GLOBAL_STORE,
    [0x980] = 1 + MEMORY_GENERIC_LOAD,         [0x385] = 1 + MEMORY_GENERIC_STORE,
    [0x985] = 1 + MEMORY_GENERIC_STORE,        [0x83b] = 1 + MEMORY_MATRIX_LOAD,
    [0x844] = 1 + MEMORY_MATRIX_STORE,         [0xfae] = 1 + MEMORY_ASYNC_COPY,
    [0xdae] = 1 + MEMORY_ASYNC_COPY,
};

unsigned sass_width_shift(struct sass instruction, enum memory_operation operation, unsigned arch)
{
    static const uint8_t shift_of_code[8] = {0, 0, 1, 1, 2, 3, 4, 4};
    unsigned opcode = instruction.low & 0xfff;
    unsigned code = (instruction.high >> 9) & 7;

    if (opcode == OPCODE_LDG_256 || opcode == OPCODE_STG_256)
        return 5;
    if (operation == MEMORY_MATRIX_LOAD || operation == MEMORY_MATRIX_STORE)
        return 2 + ((instruction.high >> 8) & 3);
    if (operation == MEMORY_ASYNC_COPY && arch >= 100)
        return 2 + code / 2;
    return shift_of_code[code];
}

struct sass_local_operands sass_local_operands(struct sass instruction, bool is_store)
{
    return (struct sass_local_operands){
        .base_register = instruction.low >> 24,
        .data_register = instruction.low >> (is_store ? 32 : 16),
        .offset = (int64_t)instruction.low >> 40,
    };
}

/* A signed count of 4-byte words in bits 34 to 81. From sm_90, bits 16 to 23 go below those. */
static int64_t branch_distance(struct sass instruction, unsigned arch)
{
    int64_t words = (int64_t)(instruction.high << 46 | instruction.low >> 34 << 16) >> 16;

    if (arch >= 90)
        words = words * 256 + (int64_t)((instruction.low >> 16) & 0xff);
    return words / (SASS_INSTRUCTION_BYTES / 4);
}

struct sass_flow sass_flow(struct sass instruction, unsigned arch)
{
    bool conditional = ((instruction.low >> 12) & 0xf) != PREDICATE_TRUE ||
                       ((instruction.high >> 23) & 0xf) != PREDICATE_TRUE;
    bool tests_divergence = (instruction.low >> 33) & 1;

    switch (instruction.low & 0xfff) {
    case OPCODE_BRA:
        return (struct sass_flow){conditional || tests_divergence, true,
                                  branch_distance(instruction, arch)};
    case OPCODE_BRA_UNIFORM:
        return (struct sass_flow){true, true, branch_distance(instruction, arch)};
    case OPCODE_CALL_RELATIVE:
        return (struct sass_flow){true, true, branch_distance(instruction, arch), .is_call = true};
    case OPCODE_CALL_REGISTER:
        return (struct sass_flow){.falls_through = true, .is_call = true};
    case OPCODE_BRX:
    case OPCODE_BRX_UNIFORM:
    case OPCODE_EXIT:
    case OPCODE_RET:
        return (struct sass_flow){.falls_through = conditional};
    default:
        return (struct sass_flow){.falls_through = true};
    }
}

static bool count_instructions(struct code_unit *unit, unsigned arch)
{
    struct bytes code = unit->text->content;

    unit->instructions = calloc(1, sizeof *unit->instructions);
    for (size_t i = 0; unit->instructions && i < sass_count(code); i++) {
        struct sass instruction = sass_at(code, i);
        enum memory_operation operation = sass_memory_operation(instruction);

        if (operation != MEMORY_OPERATION_COUNT)
            unit->instructions->count[operation][sass_width_shift(instruction, operation, arch)]++;
    }
    return unit->instructions != NULL;
}

bool cubin_kernel_instructions(struct cubin *cubin, size_t kernel,
                               struct memory_instructions *instructions)
{
    *instructions = (struct memory_instructions){0};
    if (cubin->arch.number < FIRST_DECODED_ARCH ||
        !cubin_reach(cubin, cubin_kernel(cubin, kernel)->unit))
        return false;
    array_each (index, &cubin->reached) {
        struct code_unit *unit = &cubin->units.items[*index];

        if (!unit->instructions && !count_instructions(unit, cubin->arch.number))
            return false;
        for (size_t operation = 0; operation < MEMORY_OPERATION_COUNT; operation++)
            for (size_t width = 0; width < MEMORY_WIDTH_COUNT; width++)
                instructions->count[operation][width] +=
                    unit->instructions->count[operation][width];
    }
    return true;
}
