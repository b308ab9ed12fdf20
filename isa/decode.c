/* Reads an instruction by the fields of its encoding, and keeps account of the bits they explain.
 */
#include <string.h>

#include "isa/encoding.h"

__extension__ typedef unsigned __int128 word;

/* Bits that mean the same in every instruction that has them. */
enum {
    FORM_AT = 9,
    GUARD_AT = 12,
    A_AT = 24,
    WIDE_AT = 32,
    NARROW_AT = 64,
    BANK_AT = 54,
    READS_UNIFORM_AT = 91,
    DESCRIPTOR_SHOWN_AT = 101, /* before sm_90 */
    SCHEDULING_AT = 105,
};

struct reader {
    word code, explained;
    unsigned arch;
    bool refused;
    unsigned place; /* of the next operand */
    struct isa_instruction *instruction;
    struct spelling *spelling;
    struct isa_operand *operand; /* the latest, and how it is printed */
    struct spelt_operand *spelt;
};

static inline word load_word(const void *code)
{
    word value;

    memcpy(&value, code, sizeof value);
    return value;
}

static inline uint64_t bits_of(word code, unsigned at, unsigned bits)
{
    return (uint64_t)(code >> at) & (uint64_t)(((word)1 << bits) - 1);
}

static inline uint64_t take(struct reader *reader, unsigned at, unsigned bits)
{
    reader->explained |= (((word)1 << bits) - 1) << at;
    return bits_of(reader->code, at, bits);
}

static inline int64_t take_signed(struct reader *reader, unsigned at, unsigned bits)
{
    return (int64_t)(take(reader, at, bits) << (64 - bits)) >> (64 - bits);
}

static inline void require(struct reader *reader, bool condition)
{
    reader->refused |= !condition;
}

static uint8_t take_register(struct reader *reader, unsigned at, bool uniform)
{
    if (!uniform || reader->arch >= 100)
        return take(reader, at, 8);

    uint8_t number = take(reader, at, 6);

    return number == 63 ? ISA_ZERO : number;
}

/* Modifiers */

static uint32_t choice_of(word code, const struct field *field)
{
    uint64_t index = bits_of(code, field->at, field->bits);

    return index < field->style ? field->choices[index] : 0;
}

static uint8_t bytes_of(enum isa_modifier modifier)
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
        instruction->width_bytes = bytes_of(modifier);
        instruction->type = modifier;
        break;
    case FIELD_WIDTH:
        instruction->width_bytes = bytes_of(modifier);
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

static void read_modifier(struct reader *reader, const struct field *field)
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
static void read_columns(struct reader *reader, const struct field *field)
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

/* Operands */

static struct isa_operand *add_operand(struct reader *reader, enum isa_operand_kind kind,
                                       unsigned style)
{
    struct isa_instruction *instruction = reader->instruction;

    reader->spelt = &reader->spelling->operands[reader->spelling->operand_count++];
    *reader->spelt = (struct spelt_operand){.place = reader->place, .style = style};
    reader->operand = &instruction->operands[reader->place++];
    reader->operand->kind = kind;
    if (reader->place > instruction->operand_count)
        instruction->operand_count = reader->place;
    return reader->operand;
}

static void add_place(struct reader *reader, enum isa_operand_kind kind, unsigned style)
{
    struct isa_operand *operand = add_operand(reader, kind, style);

    operand->number = operand->uniform = operand->descriptor = ISA_ZERO;
    operand->scale = 1;
}

static bool is_uniform(const struct reader *reader, unsigned style)
{
    return reader->instruction->uniform || (style & UNIFORM);
}

static void add_register(struct reader *reader, unsigned at, unsigned style)
{
    bool uniform = is_uniform(reader, style);

    add_operand(reader, uniform ? ISA_UNIFORM_REGISTER : ISA_REGISTER, style)->number =
        take_register(reader, at, uniform);
}

static void add_predicate(struct reader *reader, const struct field *field)
{
    struct isa_operand *operand = add_operand(
        reader, is_uniform(reader, field->style) ? ISA_UNIFORM_PREDICATE : ISA_PREDICATE,
        field->style);

    operand->number = take(reader, field->at, 3) ^ (field->style & INVERTED ? ISA_TRUE : 0);
    if (field->style & NOT)
        operand->complement = take(reader, field->at + 3, 1);
}

static void add_immediate(struct reader *reader, unsigned at, unsigned bits, unsigned style)
{
    struct isa_operand *operand = add_operand(reader, ISA_IMMEDIATE, style);

    if (style & SIGNED)
        operand->value = take_signed(reader, at, bits);
    else
        operand->value = (int64_t)(take(reader, at, bits) << (style & DOUBLE ? 32 : 0));
}

static void read_part(struct reader *reader, unsigned at)
{
    unsigned bytes = bytes_of(reader->instruction->source_type);

    if (bytes == 1) {
        unsigned byte = take(reader, at, 2);

        reader->operand->selector = byte ? ISA_B0 + byte : ISA_WHOLE;
    } else if (bytes == 2) {
        reader->operand->selector = take(reader, at, 1) ? ISA_H1 : ISA_WHOLE;
    }
}

/* The bits that alter a source depend on the slot that holds it. */
static void read_alterations(struct reader *reader, unsigned slot_at, unsigned style)
{
    static const struct alteration_bits {
        uint8_t negate, absolute, selector;
    } of_a = {72, 73, 74}, of_wide = {63, 62, 60}, of_narrow = {75, 74}, of_halves = {84, 83, 81};
    static const uint8_t swizzles[] = {ISA_WHOLE, ISA_F32, ISA_H0_H0, ISA_H1_H1};
    const struct alteration_bits *at = slot_at == A_AT ? &of_a : &of_wide;
    struct isa_operand *operand = reader->operand;

    if (slot_at == NARROW_AT)
        at = style & HALVES ? &of_halves : &of_narrow;
    if ((style & NOT) || ((style & NEGATE) && isa_has(reader->instruction, MOD_X)))
        operand->complement = take(reader, at->negate, 1);
    else if (style & NEGATE)
        operand->negate = take(reader, at->negate, 1);
    if (style & ABSOLUTE)
        operand->absolute = take(reader, at->absolute, 1);
    if (style & PART)
        read_part(reader, at->selector);
    if (style & SWIZZLE) {
        operand->selector = swizzles[take(reader, at->selector, 2)];
        require(reader, operand->selector != ISA_F32 ||
                            (reader->arch < 90 && reader->instruction->type != MOD_BF16_V2));
    }
}

static void add_constant(struct reader *reader, unsigned offset_at, unsigned style)
{
    add_place(reader, ISA_CONSTANT, style);
    reader->operand->bank = take(reader, BANK_AT, 5);
    reader->operand->value = take_signed(reader, offset_at, BANK_AT - offset_at);
}

static void add_register_source(struct reader *reader, unsigned at, unsigned style)
{
    add_register(reader, at, style);
    read_alterations(reader, at, style);
    if (is_uniform(reader, style))
        require(reader, take(reader, READS_UNIFORM_AT, 1));
}

/*
 * Form           1         2          3         4          5         6        7
 * Wide slot      register  immediate  constant  immediate  constant  uniform  uniform
 * It is source   B         C          C         B          B         B        C
 */
static void add_source(struct reader *reader, const struct field *field)
{
    unsigned form = bits_of(reader->code, FORM_AT, 3);
    bool c_is_wide = form == 2 || form == 3 || form == 7;

    if (field->kind == (c_is_wide ? FIELD_SOURCE_B : FIELD_SOURCE_C)) {
        add_register_source(reader, NARROW_AT, field->style);
    } else if (form == 2 || form == 4) {
        add_immediate(reader, WIDE_AT, 32, field->style);
    } else if (form == 3 || form == 5) {
        require(reader, reader->arch < 100);
        add_constant(reader, 40, field->style);
        reader->operand->value *= 4;
        read_alterations(reader, WIDE_AT, field->style);
    } else {
        add_register_source(reader, WIDE_AT, field->style | (form == 1 ? 0 : UNIFORM));
    }
}

/* A count of 4-byte words. Where the field ends at bit 81, sm_90 adds bits 16 to 23 below it. */
static void add_target(struct reader *reader, const struct field *field)
{
    int64_t words = take_signed(reader, field->at, field->bits);

    if (reader->arch >= 90 && field->at + field->bits == 82)
        words = words * 256 + (int64_t)take(reader, 16, 8);
    add_operand(reader, field->expected, field->style)->value = words * 4;
}

static void add_implied(struct reader *reader, const struct field *field)
{
    enum isa_operand_kind kind = field->expected;

    if (reader->instruction->uniform && kind == ISA_REGISTER)
        kind = ISA_UNIFORM_REGISTER;
    if (reader->instruction->uniform && kind == ISA_PREDICATE)
        kind = ISA_UNIFORM_PREDICATE;

    struct isa_operand *operand = add_operand(reader, kind, field->style);

    if (kind == ISA_IMMEDIATE)
        operand->value = field->value;
    else
        operand->number = field->value;
    operand->complement = field->style & NOT;
}

static void read_operand(struct reader *reader, const struct field *field)
{
    switch (field->kind) {
    case FIELD_REGISTER:
        add_register(reader, field->at, field->style);

        break;
    case FIELD_PREDICATE:
        add_predicate(reader, field);
        break;
    case FIELD_SOURCE:
        add_register_source(reader, field->at, field->style);
        break;
    case FIELD_SOURCE_B:
    case FIELD_SOURCE_C:
    case FIELD_SOURCE_WIDE:
        add_source(reader, field);
        break;
    case FIELD_IMMEDIATE:
        add_immediate(reader, field->at, field->bits, field->style);
        reader->spelt->usual = field->value;
        break;
    case FIELD_NUMBERED:
        add_operand(reader, field->expected, 0)->number = take(reader, field->at, field->bits);
        require(reader, reader->operand->number < field->value);
        break;
    case FIELD_SPECIAL_REGISTER:
        add_operand(reader, ISA_SPECIAL_REGISTER, 0)->number = take(reader, field->at, 8);
        require(reader, special_register_name(reader->operand->number, reader->arch));
        break;
    case FIELD_TARGET:
        add_target(reader, field);
        break;
    case FIELD_CONSTANT:
        add_constant(reader, field->at, field->style);
        break;
    case FIELD_ADDRESS:
        add_place(reader, field->expected, field->style);
        break;
    default:
        add_implied(reader, field);
    }
}

static void extend_operand(struct reader *reader, const struct field *field)
{
    static const uint8_t scales[] = {1, 4, 8, 16};
    struct isa_operand *operand = reader->operand;

    switch (field->kind) {
    case FIELD_SELECTOR: {
        uint32_t choice = choice_of(reader->code, field);

        take(reader, field->at, field->bits);
        require(reader, choice);
        operand->selector = choice & CHOICE_MASK;
        break;
    }
    case FIELD_UPPER_BITS:
        operand->value |= (int64_t)take(reader, field->at, field->bits) << field->value;
        break;
    case FIELD_COMPLEMENT:
        operand->complement = take(reader, field->at, 1);
        break;
    case FIELD_BASE:
        operand->number = take(reader, field->at, 8);
        break;
    case FIELD_OFFSET:
        operand->value = take_signed(reader, field->at, field->bits) * field->value;
        reader->spelt->offset_bits = field->bits;
        break;
    case FIELD_SCALE:
        operand->scale = scales[take(reader, field->at, 2)];
        break;
    case FIELD_PAIR:
        operand->wide = !field->bits || take(reader, field->at, 1);
        reader->spelt->style |= field->style;
        break;
    case FIELD_UNIFORM:
        operand->uniform = take_register(reader, field->at, true);
        reader->spelt->style |= field->style;
        require(reader, take(reader, READS_UNIFORM_AT, 1));
        break;
    default:
        operand->descriptor = take_register(reader, field->at, true);

        require(reader, !field->value || operand->descriptor < (reader->arch >= 100 ? 254 : 62));
        operand->descriptor += field->value;
        reader->spelt->shows_descriptor =
            reader->arch >= 90 || take(reader, DESCRIPTOR_SHOWN_AT, 1);
        require(reader, take(reader, READS_UNIFORM_AT, 1));
    }
}

/* Instructions */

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
        .code = load_word(code),
        .explained = ~(word)0 << SCHEDULING_AT | (ISA_CODE_COUNT - 1),
        .arch = arch,
        .instruction = instruction,
        .spelling = spelling,
    };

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
    return !reader.refused && !(reader.code & ~reader.explained);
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

unsigned isa_peek_width(unsigned arch, const void *code)
{
    const struct candidate *candidate = candidate_first(arch, isa_code(code));

    if (!candidate || !candidate->width)
        return 0;
    return bytes_of(choice_of(load_word(code), candidate->width) & CHOICE_MASK);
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
