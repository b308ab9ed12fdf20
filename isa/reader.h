/* One attempt to read an instruction by an encoding, with an account of the bits explained. */
#pragma once

#include "isa/encoding.h"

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
    uint64_t code[2];
    uint64_t explained[2];
    unsigned arch;
    bool refused;
    unsigned place; /* of the next operand */
    struct isa_instruction *instruction;
    struct spelling *spelling;
    struct isa_operand *operand; /* the latest, and how it is printed */
    struct spelt_operand *spelt;
};

/* At most 64 bits, which may lie across the two words. */
static inline uint64_t bits_of(const uint64_t code[2], unsigned at, unsigned bits)
{
    uint64_t value = code[at / 64] >> at % 64;

    if (at % 64 + bits > 64)
        value |= code[1] << (64 - at);
    return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

static inline uint64_t take(struct reader *reader, unsigned at, unsigned bits)
{
    uint64_t ones = bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;

    reader->explained[at / 64] |= ones << at % 64;
    if (at % 64 + bits > 64)
        reader->explained[1] |= ones >> (64 - at);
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

static inline uint32_t choice_of(const uint64_t code[2], const struct field *field)
{
    uint64_t index = bits_of(code, field->at, field->bits);

    return index < field->choice_count ? field->choices[index] : 0;
}

/* modifiers.c */
void read_modifier(struct reader *reader, const struct field *field);
void read_columns(struct reader *reader, const struct field *field);
/* The size of a type, or 0. */
uint8_t modifier_bytes(enum isa_modifier modifier);

/* operands.c */
void read_operand(struct reader *reader, const struct field *field);
void extend_operand(struct reader *reader, const struct field *field);
