#include "simulator/ir/ir.h"

const struct ir_type_facts ir_types[IR_TYPE_COUNT] = {
#define TYPE(name, spelling, bits, elements, class) [name] = {spelling, bits, elements, class},
#include "simulator/ir/types.def"
#undef TYPE
};

const struct ir_opcode_facts ir_opcodes[IR_OPCODE_COUNT] = {
#define OPCODE(name, results, sources, kind, address_sources) \
    [IR_##name] = {results, sources, kind, address_sources},
#include "simulator/ir/opcodes.def"
#undef OPCODE
};

enum ir_type ir_integer_type(unsigned bits, bool is_signed)
{
    static const enum ir_type unsigned_types[] = {IR_U8, IR_U16, IR_U32, IR_U64};
    static const enum ir_type signed_types[] = {IR_S8, IR_S16, IR_S32, IR_S64};

    return (is_signed ? signed_types : unsigned_types)[__builtin_ctz(bits / 8)];
}

enum ir_type ir_letter_type(const struct ir_instruction *instruction, char letter)
{
    switch (letter) {
    case 't':
        return instruction->type;
    case 'T':
        return instruction->source_type;
    case 'w':
        return ir_type_is_signed(instruction->type) ? IR_S64 : IR_U64;
    case 's':
        return IR_S32;
    case 'q':
        return IR_U64;
    case 'p':
        return IR_PRED;
    default:
        return IR_U32;
    }
}

void ir_kernel_free(struct ir_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        struct ir_function *function = &kernel->functions[i];

        array_free(&function->values);
        array_free(&function->instructions);
        array_free(&function->operands);
        array_free(&function->blocks);
    }
    arena_free(&kernel->arena);
}
