/* Which of a kernel's parameters meet in a comparison, as the two ends of a range do. */
#include "simulator/passes/passes.h"

/* Each sweep follows one more step against the order of the code. */
#define MAX_SWEEPS 32

static bool compares(enum ir_opcode opcode)
{
    return opcode == IR_EQUAL || opcode == IR_LESS || opcode == IR_LESS_EQUAL;
}

static bool keeps_only_alignment(const struct ir_function *function,
                                 const struct ir_instruction *instruction)
{
    uint64_t bits;

    return instruction->opcode == IR_AND &&
           ir_is_literal(function, ir_sources(function, instruction)[1], &bits) &&
           bits < SIM_ALIGNMENT_BYTES;
}

static sim_word_set words_of_sources(const struct ir_function *function,
                                     const struct ir_instruction *instruction,
                                     const sim_word_set *words)
{
    sim_word_set all = 0;

    for (unsigned i = 0; i < instruction->source_count; i++)
        all |= words[ir_sources(function, instruction)[i]];
    return all;
}

static bool sweep(const struct ir_function *function, sim_word_set *words)
{
    bool has_grown = false;

    array_each (instruction, &function->instructions) {
        if ((!ir_is_pure(instruction) && instruction->opcode != IR_BROADCAST) ||
            keeps_only_alignment(function, instruction))
            continue;

        sim_word_set found = words_of_sources(function, instruction, words);

        for (unsigned i = 0; i < instruction->result_count; i++) {
            ir_value result = ir_results(function, instruction)[i];

            if (function->values.items[result].width == IR_WIDTH_PREDICATE)
                continue;
            has_grown |= (found & ~words[result]) != 0;
            words[result] |= found;
        }
    }
    return has_grown;
}

bool find_comparisons(struct ir_kernel *kernel)
{
    const struct ir_function *function = kernel->functions;
    sim_word_set *words = calloc(function->values.count + 1, sizeof *words);

    if (!words)
        return false;
    for (ir_value value = 0; value < function->values.count; value++)
        if (function->values.items[value].constant.kind == IR_PARAMETER)
            words[value] = sim_word_at(function->values.items[value].constant.index);
    for (unsigned i = 0; i < MAX_SWEEPS && sweep(function, words); i++)
        continue;
    array_each (instruction, &function->instructions) {
        sim_word_set met =
            compares(instruction->opcode) ? words_of_sources(function, instruction, words) : 0;

        for (sim_word_set left = met; left; left &= left - 1)
            kernel->needs.compared_with[__builtin_ctzll(left)] |= met;
    }
    free(words);
    return true;
}
