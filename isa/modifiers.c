/* Reads modifiers, and keeps an instruction's set of them. */
#include "isa/reader.h"

uint8_t modifier_bytes(enum isa_modifier modifier)
{
    static const uint8_t bytes[ISA_MODIFIER_COUNT] = {
        [MOD_U8] = 1,
        [MOD_S8] = 1,
        [MOD_U16] = 2,
        [MOD_S16] = 2,
        [MOD_F16] = 2,
        [MOD_BF16] = 2,
        [MOD_B32] = 4,
        [MOD_U32] = 4,
        [MOD_S32] = 4,
        [MOD_F32] = 4,
        [MOD_F16X2] = 4,
        [MOD_BF16X2] = 4,
        [MOD_B64] = 8,
        [MOD_U64] = 8,
        [MOD_S64] = 8,
        [MOD_F64] = 8,
        [MOD_F32X2] = 8,
        [MOD_F16X4] = 8,
        [MOD_BF16X4] = 8,
        [MOD_TWO_MATRICES] = 8,
        [MOD_B128] = 16,
        [MOD_F32X4] = 16,
        [MOD_F16X8] = 16,
        [MOD_BF16X8] = 16,
        [MOD_FOUR_MATRICES] = 16,
        [MOD_B256] = 32,
    };

    return bytes[modifier];
}

static void add_flag(struct isa_instruction *instruction, unsigned modifier)
{
    if (modifier)
        instruction->modifiers.words[modifier / 64] |= 1ULL << (modifier % 64);
}

static void spell(struct spelling *spelling, unsigned modifier, unsigned after)
{
    spelling->words[spelling->word_count].modifier = modifier;
    spelling->words[spelling->word_count++].after = after;
}

static void store_modifier(struct isa_instruction *instruction, enum field_kind kind,
                           unsigned modifier)
{
    switch (kind) {
    case FIELD_FLAG:
    case FIELD_SUFFIX:
        add_flag(instruction, modifier);
        break;
    case FIELD_ACCESS:
        instruction->width_bytes = modifier_bytes(modifier);
        instruction->type = modifier;
        break;
    case FIELD_WIDTH:
        instruction->width_bytes = modifier_bytes(modifier);
        break;
    case FIELD_TYPE:
        instruction->type = modifier;
        break;
    case FIELD_SOURCE_TYPE:
        instruction->source_type = modifier;
        break;
    case FIELD_SOURCE_TYPE2:
        instruction->source_type2 = modifier;
        break;
    case FIELD_ROUNDING:
        instruction->rounding = modifier;
        break;
    case FIELD_COMPARISON:
        instruction->comparison = modifier;
        break;
    case FIELD_BOOLEAN:
        instruction->boolean = modifier;
        break;
    case FIELD_OPERATION:
        instruction->operation = modifier;
        break;
    case FIELD_SHAPE:
        instruction->shape = modifier;
        break;
    default:
        break;
    }
}

void read_modifier(struct reader *reader, const struct field *field)
{
    struct spelling *spelling = reader->spelling;
    uint32_t choice = choice_of(reader->code, field);
    unsigned after = field->kind == FIELD_SUFFIX ? spelling->operand_count - 1U : AFTER_OPCODE;

    take(reader, field->at, field->bits);
    require(reader, choice);
    if (choice == CHOICE_QUIET || !choice)
        return;
    store_modifier(reader->instruction, field->kind, choice & CHOICE_MASK);
    if (!(choice & (CHOICE_QUIET | CHOICE_RESPELT)))
        spell(spelling, choice & CHOICE_MASK, after);
    for (uint32_t rest = (choice % CHOICE_QUIET) >> CHOICE_BITS; rest; rest >>= CHOICE_BITS) {
        unsigned modifier = rest & CHOICE_MASK;

        spell(spelling, modifier, after);
        if (!(choice & CHOICE_RESPELT))
            store_modifier(reader->instruction, modifier == MOD_RN ? FIELD_ROUNDING : FIELD_FLAG,
                           modifier);
    }
}

/* A warp group's product has 8 to 256 columns. Integers count in threes, and skip some widths. */
void read_columns(struct reader *reader, const struct field *field)
{
    unsigned index = take(reader, field->at, field->bits);

    if (reader->instruction->opcode == OP_IGMMA) {
        require(reader, index % 3 == 0 && index / 3 < 18);
        index /= 3;
        reader->instruction->columns = index < 4 ? 8 * (index + 1) : 16 * (index - 1);
    } else {
        reader->instruction->columns = 8 * (index + 1);
    }
}

void isa_drop_hints(struct isa_instruction *instruction)
{
    uint64_t *words = instruction->modifiers.words;

    words[ISA_FIRST_HINT / 64] &= (1ULL << (ISA_FIRST_HINT % 64)) - 1;
    for (unsigned i = ISA_FIRST_HINT / 64 + 1; i < ISA_MODIFIER_WORDS; i++)
        words[i] = 0;
}

enum isa_modifier isa_first_modifier(const struct isa_instruction *instruction)
{
    for (unsigned i = 0; i < ISA_MODIFIER_WORDS; i++)
        if (instruction->modifiers.words[i])
            return i * 64 + __builtin_ctzll(instruction->modifiers.words[i]);
    return MOD_NONE;
}
