/* Questions about a parsed module. */
#include "simulator/ptx/ptx.h"

static void *look_up(const struct map *map, const void *key, size_t key_size)
{
    struct map_entry *entry = map_find(map, key, key_size);

    return entry ? entry->pointer : NULL;
}

const char *ptx_file_name(const struct ptx_module *module, uint32_t file)
{
    return look_up(&module->file_names, &file, sizeof file);
}

bool ptx_is(const struct ptx_instruction *instruction, const char *opcode)
{
    return strcmp(instruction->mnemonic->opcode, opcode) == 0;
}

bool ptx_has(const struct ptx_instruction *instruction, const char *modifier)
{
    return ptx_choice(instruction, (const char *const[]){modifier, NULL}) == 0;
}

int ptx_choice(const struct ptx_instruction *instruction, const char *const choices[])
{
    const struct ptx_mnemonic *mnemonic = instruction->mnemonic;

    for (unsigned i = 0; i < mnemonic->modifier_count; i++)
        for (int choice = 0; choices[choice]; choice++)
            if (strcmp(mnemonic->modifiers[i], choices[choice]) == 0)
                return choice;
    return -1;
}

uint64_t ptx_constant_bits(const struct ptx_operand *operand, enum ir_type type)
{
    union {
        uint32_t bits;
        float number;
    } single = {operand->value};
    union {
        uint64_t bits;
        double number;
    } wide = {operand->value};

    if (operand->kind == PTX_OPERAND_INTEGER && type == IR_F32) {
        single.number = (float)operand->value;
        return single.bits;
    }
    if (operand->kind == PTX_OPERAND_F64 && ir_types[type].bits == 32) {
        single.number = (float)wide.number;
        return single.bits;
    }
    if (operand->kind != PTX_OPERAND_F64 && type == IR_F64)
        wide.number = operand->kind == PTX_OPERAND_F32 ? single.number : (double)operand->value;
    return wide.bits;
}

bool ptx_word_among(const char *word, const char *words)
{
    size_t length = strlen(word);

    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}
