#include "analysis/binary/cubin/sass.h"

#include <pthread.h>

#include "analysis/binary/cubin/internal.h"
#include "base/macros.h"

const char *const memory_operation_keys[MEMORY_OPERATION_COUNT] = {
    [MEMORY_LOCAL_LOAD] = "local_load",     [MEMORY_LOCAL_STORE] = "local_store",
    [MEMORY_SHARED_LOAD] = "shared_load",   [MEMORY_SHARED_STORE] = "shared_store",
    [MEMORY_GLOBAL_LOAD] = "global_load",   [MEMORY_GLOBAL_STORE] = "global_store",
    [MEMORY_GENERIC_LOAD] = "generic_load", [MEMORY_GENERIC_STORE] = "generic_store",
    [MEMORY_MATRIX_LOAD] = "matrix_load",   [MEMORY_MATRIX_STORE] = "matrix_store",
    [MEMORY_ASYNC_COPY] = "async_copy",
};

uint8_t sass_memory_operations[ISA_CODE_COUNT];
static bool transfers_control[ISA_CODE_COUNT];

/*
 * These instructions have kept their codes since sm_70, and the latest architecture has them all.
 */
static void classify_codes(void)
{
    static const uint8_t operations[ISA_OPCODE_COUNT] = {
        [OP_LDL] = 1 + MEMORY_LOCAL_LOAD,    [OP_STL] = 1 + MEMORY_LOCAL_STORE,
        [OP_LDS] = 1 + MEMORY_SHARED_LOAD,   [OP_STS] = 1 + MEMORY_SHARED_STORE,
        [OP_LDG] = 1 + MEMORY_GLOBAL_LOAD,   [OP_STG] = 1 + MEMORY_GLOBAL_STORE,
        [OP_LD] = 1 + MEMORY_GENERIC_LOAD,   [OP_ST] = 1 + MEMORY_GENERIC_STORE,
        [OP_LDSM] = 1 + MEMORY_MATRIX_LOAD,  [OP_STSM] = 1 + MEMORY_MATRIX_STORE,
        [OP_LDGSTS] = 1 + MEMORY_ASYNC_COPY,
    };

    for (unsigned code = 0; code < ISA_CODE_COUNT; code++) {
        enum isa_opcode opcode = isa_opcode_of(ISA_LAST_ARCH, code);

        sass_memory_operations[code] = operations[opcode];
        transfers_control[code] = opcode == OP_BRA || opcode == OP_BRX || opcode == OP_CALL ||
                                  opcode == OP_RET || opcode == OP_EXIT;
    }
}

void sass_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, classify_codes);
}

static unsigned nearest_known(unsigned arch)
{
    return MIN(MAX(arch, ISA_FIRST_ARCH), ISA_LAST_ARCH);
}

unsigned sass_width_shift(struct sass instruction, unsigned arch)
{
    unsigned bytes = isa_peek_width(nearest_known(arch), instruction.bytes);

    return __builtin_ctz(bytes ? bytes : 4);
}

struct isa_access sass_local_operands(struct sass instruction, unsigned arch)
{
    return isa_peek_access(nearest_known(arch), instruction.bytes);
}

static bool is_true(const struct isa_operand *predicate)
{
    return predicate->number == ISA_TRUE && !predicate->complement;
}

/* Out of line, so that other instructions do not pay for its frame. */
__attribute__((noinline)) static struct sass_flow control_flow(struct sass instruction,
                                                               unsigned arch)
{

    struct isa_instruction decoded;

    /* A bit that the decoder refuses does not change where control goes. */
    isa_decode(nearest_known(arch), instruction.bytes, &decoded);

    const struct isa_operand *through = &decoded.operands[1];
    bool conditional = !is_true(&decoded.guard) || !is_true(&decoded.operands[0]);
    int64_t distance = decoded.operands[2].value / (int64_t)ISA_INSTRUCTION_BYTES;

    if (decoded.opcode == OP_BRA) {
        conditional |= through->kind != ISA_ABSENT || isa_has(&decoded, MOD_DIV) ||
                       isa_has(&decoded, MOD_CONV);
        return (struct sass_flow){conditional, true, distance};
    }
    if (decoded.opcode != OP_CALL)
        return (struct sass_flow){.falls_through = conditional};
    if (isa_has(&decoded, MOD_REL) && through->kind == ISA_ABSENT)
        return (struct sass_flow){true, true, distance, .is_call = true};
    return (struct sass_flow){.falls_through = true, .is_call = isa_has(&decoded, MOD_REL)};
}

struct sass_flow sass_flow(struct sass instruction, unsigned arch)
{
    if (transfers_control[isa_code(instruction.bytes)])
        return control_flow(instruction, arch);
    return (struct sass_flow){.falls_through = true};
}

static bool count_instructions(struct code_unit *unit, unsigned arch)
{
    struct bytes code = unit->text->content;

    unit->instructions = calloc(1, sizeof *unit->instructions);
    for (size_t i = 0; unit->instructions && i < sass_count(code); i++) {
        struct sass instruction = sass_at(code, i);
        enum memory_operation operation = sass_memory_operation(instruction);

        if (operation != MEMORY_OPERATION_COUNT)
            unit->instructions->count[operation][sass_width_shift(instruction, arch)]++;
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
