/*
 * Machine code is full of moves, and lowering adds more: it packs a pair of registers for each
 * 64-bit operand, and splits each such result. This pass makes their readers look past them, and
 * slicing then drops them.
 */
#include "simulator/passes/passes.h"
#include "simulator/passes/writes.h"

#define RECENT_RESULTS 64

struct simplifier {
    struct ir_function *function;
    struct writes writes;
    ir_value recent[RECENT_RESULTS]; /* by a hash of the instruction that gave them */
};

static ir_value look_through_copy(const struct simplifier *simplifier, ir_value value)
{
    const struct ir_function *function = simplifier->function;
    const struct value_writes *writes = &simplifier->writes.values[value];

    if (!writes->last)
        return value;

    const struct ir_instruction *writer = &function->instructions.items[writes->last - 1];

    if (writer->opcode != IR_MOVE || writer->guard != IR_NONE)
        return value;

    ir_value source = ir_sources(function, writer)[0];
    bool is_always_that = writes->writers == 1 && ir_is_constant(function, source);

    return is_always_that || writes_definition(&simplifier->writes, value) ? source : value;
}

static void become_move(struct ir_function *function, struct ir_instruction *instruction,
                        ir_value source)
{
    static const enum ir_type types[] = {IR_PRED, IR_U32, IR_U64};

    instruction->opcode = IR_MOVE;
    instruction->type = types[function->values.items[source].width];
    instruction->source_type = IR_NO_TYPE;
    instruction->source_count = 1;
    ir_sources(function, instruction)[0] = source;
}

/* The source at `position` of the instruction that made a value, if that has this opcode. */
static ir_value made_from(const struct simplifier *simplifier, ir_value value,
                          enum ir_opcode opcode, unsigned position)
{
    const struct ir_instruction *maker = writes_definition(&simplifier->writes, value);

    return maker && maker->opcode == opcode ? ir_sources(simplifier->function, maker)[position]
                                            : IR_NONE;
}

/* A value that already holds the instruction's result, or IR_NONE. */
static ir_value fold(const struct simplifier *simplifier, const struct ir_instruction *instruction)
{
    const ir_value *sources = ir_sources(simplifier->function, instruction);
    ir_value pair;

    switch (instruction->opcode) {
    case IR_PACK_WORDS:
        pair = made_from(simplifier, sources[0], IR_LOW_WORD, 0);
        return pair == made_from(simplifier, sources[1], IR_HIGH_WORD, 0) ? pair : IR_NONE;
    case IR_LOW_WORD:
        return made_from(simplifier, sources[0], IR_PACK_WORDS, 0);
    case IR_HIGH_WORD:
        return made_from(simplifier, sources[0], IR_PACK_WORDS, 1);
    default:
        return IR_NONE;
    }
}

/* What lowering makes of an address, and of a source's sign. None of these has attributes. */
static bool is_often_repeated(const struct ir_instruction *instruction)
{
    enum ir_opcode opcode = instruction->opcode;

    return !instruction->flags && !instruction->rounding &&
           (opcode == IR_PACK_WORDS || opcode == IR_SHL || opcode == IR_SHL_ADD ||
            opcode == IR_ADD || opcode == IR_CONVERT || opcode == IR_NEG);
}

static bool are_alike(const struct ir_function *function, const struct ir_instruction *a,
                      const struct ir_instruction *b)
{
    return a->opcode == b->opcode && a->type == b->type && a->source_type == b->source_type &&
           is_often_repeated(b) &&
           !memcmp(ir_sources(function, a), ir_sources(function, b),
                   a->source_count * sizeof(ir_value));
}

static ir_value earlier_result(struct simplifier *simplifier,
                               const struct ir_instruction *instruction)
{
    const struct ir_function *function = simplifier->function;
    ir_value result = ir_results(function, instruction)[0];
    uint32_t hash = instruction->opcode;

    for (unsigned i = 0; i < instruction->source_count; i++)
        hash = hash * 31 + ir_sources(function, instruction)[i];

    ir_value *recent = &simplifier->recent[hash % RECENT_RESULTS];
    const struct ir_instruction *maker = writes_definition(&simplifier->writes, *recent);

    if (maker && are_alike(function, instruction, maker))
        return *recent;
    *recent = result;
    return IR_NONE;
}

static void simplify(struct simplifier *simplifier, struct ir_instruction *instruction)
{
    ir_value *sources = ir_sources(simplifier->function, instruction);

    if (instruction->guard != IR_NONE)
        instruction->guard = look_through_copy(simplifier, instruction->guard);
    for (unsigned i = 0; i < instruction->source_count; i++)
        sources[i] = look_through_copy(simplifier, sources[i]);

    ir_value same = fold(simplifier, instruction);

    if (same == IR_NONE && is_often_repeated(instruction))
        same = earlier_result(simplifier, instruction);
    if (same != IR_NONE)
        become_move(simplifier->function, instruction, same);
}

bool simplify_function(struct ir_function *function)
{
    struct simplifier simplifier = {function};

    if (!writes_start(&simplifier.writes, function))
        return false;
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        struct ir_instruction *instruction = &function->instructions.items[i];

        simplify(&simplifier, instruction);
        writes_note(&simplifier.writes, i);
        if (ir_ends_block(instruction))
            simplifier.writes.block_start = i + 1;
    }
    free(simplifier.writes.values);
    return true;
}
