#include "simulator/passes/passes.h"
#include "simulator/passes/writes.h"

/* What a scaling and an addition of its result become, or IR_NOP. */
static enum ir_opcode fused_opcode(const struct ir_instruction *scaling)
{
    if (scaling->opcode == IR_MUL && ir_type_is_integer(scaling->type))
        return IR_MAD;
    if (scaling->opcode == IR_MUL_WIDE)
        return IR_MAD_WIDE;
    return scaling->opcode == IR_SHL ? IR_SHL_ADD : IR_NOP;
}

static bool fuse_into(struct writes *writes, struct ir_instruction *sum)
{
    struct ir_function *function = writes->function;

    for (unsigned i = 0; i < 2; i++) {
        ir_value scaled = ir_sources(function, sum)[i];
        struct ir_instruction *scaling = writes_definition(writes, scaled);

        if (!scaling || fused_opcode(scaling) == IR_NOP || writes->values[scaled].readers != 1)
            continue;

        const ir_value operands[] = {ir_results(function, sum)[0], ir_sources(function, scaling)[0],
                                     ir_sources(function, scaling)[1],
                                     ir_sources(function, sum)[1 - i]};

        if (!array_reserve(&function->operands, COUNT_OF(operands)))
            return false;
        sum->opcode = fused_opcode(scaling);
        sum->type = scaling->type;
        sum->first_operand = function->operands.count;
        sum->source_count = 3;
        memcpy(ir_results(function, sum), operands, sizeof operands);
        function->operands.count += COUNT_OF(operands);
        ir_remove(scaling);
        break;
    }
    return true;
}

bool fuse_instructions(struct ir_function *function)
{
    struct writes writes;
    bool fits = writes_start(&writes, function);

    for (uint32_t i = 0; fits && i < function->instructions.count; i++) {
        struct ir_instruction *instruction = &function->instructions.items[i];

        if (instruction->opcode == IR_ADD &&
            (instruction->type == IR_U32 || instruction->type == IR_U64))
            fits = fuse_into(&writes, instruction);
        writes_note(&writes, i);
        if (ir_ends_block(instruction))
            writes.block_start = i + 1;
    }
    free(writes.values);
    return fits;
}
