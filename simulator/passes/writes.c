#include "simulator/passes/writes.h"

bool writes_start(struct writes *writes, struct ir_function *function)
{
    *writes = (struct writes){function,
                              .values = calloc(function->values.count + 1, sizeof *writes->values)};
    if (!writes->values)
        return false;
    array_each (instruction, &function->instructions) {
        for (unsigned i = 0; i < instruction->result_count; i++)
            writes->values[ir_results(function, instruction)[i]].writers++;
        for (unsigned i = 0; i < instruction->source_count; i++)
            writes->values[ir_sources(function, instruction)[i]].readers++;
    }
    /* A call writes parameters and reads results. */
    for (ir_value value = 0; value < function->values.count; value++)
        if (function->values.items[value].is_passed) {
            writes->values[value].writers++;
            writes->values[value].readers++;
        }
    return true;
}

void writes_note(struct writes *writes, uint32_t index)
{
    const struct ir_function *function = writes->function;
    const struct ir_instruction *instruction = &function->instructions.items[index];

    for (unsigned i = 0; i < instruction->result_count; i++) {
        ir_value value = ir_results(function, instruction)[i];
        uint32_t home = function->values.items[value].home;

        writes->values[value].last = index + 1;
        if (home != IR_NONE)
            writes->last_at_home[home] = index + 1;
    }
}

static uint32_t last_overwritten(const struct writes *writes, ir_value value)
{
    uint32_t home = writes->function->values.items[value].home;

    return home == IR_NONE ? writes->values[value].last : writes->last_at_home[home];
}

struct ir_instruction *writes_definition(const struct writes *writes, ir_value value)
{
    uint32_t last = writes->values[value].last;

    if (last <= writes->block_start || last_overwritten(writes, value) != last)
        return NULL;

    struct ir_instruction *instruction = &writes->function->instructions.items[last - 1];

    for (unsigned i = 0; i < instruction->source_count; i++)
        if (last_overwritten(writes, ir_sources(writes->function, instruction)[i]) >= last)
            return NULL;
    return instruction->guard == IR_NONE ? instruction : NULL;
}
