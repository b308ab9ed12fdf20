/* Reads operands. */
#include "isa/reader.h"

static uint8_t take_register(struct reader *reader, unsigned at, bool uniform)
{
    if (!uniform || reader->arch >= 100)
        return take(reader, at, 8);

    uint8_t number = take(reader, at, 6);

    return number == 63 ? ISA_ZERO : number;
}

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

static void add_location(struct reader *reader, enum isa_operand_kind kind, unsigned style)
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
    unsigned bytes = modifier_bytes(reader->instruction->source_type);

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
    add_location(reader, ISA_CONSTANT, style);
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

void read_operand(struct reader *reader, const struct field *field)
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
        add_location(reader, field->expected, field->style);
        break;
    default:
        add_implied(reader, field);
    }
}

void extend_operand(struct reader *reader, const struct field *field)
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
