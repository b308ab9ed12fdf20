/* Tries the encodings that have an instruction's code, until one explains every bit. */
#include <string.h>

#include "isa/reader.h"

static bool condition_holds(const struct reader *reader, const struct field *field)
{
    if (field->kind == FIELD_IF)
        return bits_of(reader->code, field->at, field->bits) == field->expected;
    if (field->kind == FIELD_IF_NOT)
        return bits_of(reader->code, field->at, field->bits) != field->expected;
    if (field->kind == FIELD_SINCE)
        return reader->arch >= field->expected;
    return reader->arch < field->expected;
}

static void read_fields(struct reader *reader, const struct field *field)
{
    for (; field->kind != FIELD_END; field++) {
        if (field->kind <= FIELD_BEFORE)
            field += condition_holds(reader, field) ? 0 : field->value;
        else if (field->kind == FIELD_FIXED)
            require(reader, take(reader, field->at, field->bits) == field->expected);
        else if (field->kind == FIELD_IGNORED)
            take(reader, field->at, field->bits);
        else if (field->kind <= FIELD_SUFFIX)
            read_modifier(reader, field);
        else if (field->kind == FIELD_COLUMNS)
            read_columns(reader, field);
        else if (field->kind <= FIELD_IMPLIED)
            read_operand(reader, field);
        else if (field->kind == FIELD_PLACE)
            reader->place = field->value;
        else
            extend_operand(reader, field);
    }
}

static bool read_as(const struct candidate *candidate, unsigned arch, const void *code,
                    struct isa_instruction *instruction, struct spelling *spelling)
{
    const struct encoding *encoding = candidate->encoding;
    struct reader reader = {
        .explained = {ISA_CODE_COUNT - 1, UINT64_MAX << (SCHEDULING_AT - 64)},
        .arch = arch,
        .instruction = instruction,
        .spelling = spelling,
    };

    memcpy(reader.code, code, sizeof reader.code);
    *instruction = (struct isa_instruction){
        .opcode = encoding->opcode,
        .uniform = encoding->uniform || candidate->is_twin,
    };
    instruction->guard.kind = instruction->uniform ? ISA_UNIFORM_PREDICATE : ISA_PREDICATE;
    instruction->guard.number = take(&reader, GUARD_AT, 3);
    instruction->guard.complement = take(&reader, GUARD_AT + 3, 1);
    spelling->candidate = candidate;
    spelling->word_count = spelling->operand_count = 0;
    if (!encoding->fields)
        return false;
    if (candidate->is_twin)
        require(&reader, take(&reader, READS_UNIFORM_AT, 1));
    read_fields(&reader, encoding->fields);
    return !reader.refused && !(reader.code[0] & ~reader.explained[0]) &&
           !(reader.code[1] & ~reader.explained[1]);
}

bool decode_spelling(unsigned arch, const void *code, struct isa_instruction *instruction,
                     struct spelling *spelling)
{
    const struct candidate *first = candidate_first(arch, isa_code(code));

    for (const struct candidate *each = first; each; each = candidate_next(arch, each))
        if (read_as(each, arch, code, instruction, spelling))
            return true;
    if (first)
        read_as(first, arch, code, instruction, spelling);
    else
        *instruction = (struct isa_instruction){0};
    return false;
}

bool isa_decode(unsigned arch, const void *code, struct isa_instruction *instruction)
{
    struct spelling spelling;

    return decode_spelling(arch, code, instruction, &spelling);
}

enum isa_opcode isa_opcode_of(unsigned arch, unsigned code)
{
    const struct candidate *candidate = candidate_first(arch, code);

    return candidate ? candidate->encoding->opcode : OP_UNKNOWN;
}

struct isa_access isa_peek_access(unsigned arch, const void *code)
{
    const struct candidate *candidate = candidate_first(arch, isa_code(code));
    const struct field *field = candidate ? candidate->encoding->fields : NULL;
    struct isa_access access = {ISA_ZERO, ISA_ZERO};
    struct reader reader = {0};

    memcpy(reader.code, code, sizeof reader.code);
    for (; field && field->kind != FIELD_END; field++) {
        if (field->kind == FIELD_BASE)
            access.base = take(&reader, field->at, 8);
        else if (field->kind == FIELD_REGISTER)
            access.data = take(&reader, field->at, 8);
        else if (field->kind == FIELD_OFFSET)
            access.offset = (int32_t)take_signed(&reader, field->at, field->bits);
    }
    return access;
}

unsigned isa_peek_width(unsigned arch, const void *code)
{
    const struct candidate *candidate = candidate_first(arch, isa_code(code));
    uint64_t words[2];

    if (!candidate || !candidate->width)
        return 0;
    memcpy(words, code, sizeof words);
    return modifier_bytes(choice_of(words, candidate->width) & CHOICE_MASK);
}
