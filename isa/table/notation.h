/*
 * The notation of the table. A row is an opcode, its code, and its fields in the order in which
 * they are printed. Numbers are positions in the 128-bit little-endian word. A bit that no field
 * of a row mentions must be 0.
 *
 * The rows come from compiler output, and from asking nvdisasm about each bit of it.
 */
#pragma once

#include "base/macros.h"
#include "isa/encoding.h"

/* Modifiers go by their bare names here. */
enum {
#define MODIFIER(name) name = MOD_##name,
#define SPELLED(name, text) name = MOD_##name,
#include "isa/modifiers.def"
#undef MODIFIER
#undef SPELLED
};

/* Operand forms, by the sources that they allow to be other than a register. */
enum {
    REGISTERS = 1 << 1,
    IMMEDIATE_B = 1 << 4,
    NAMED_B = REGISTERS | 1 << 5 | 1 << 6, /* a constant or a uniform register */
    ANY_B = NAMED_B | IMMEDIATE_B,
    ANY_C = REGISTERS | 1 << 2 | 1 << 3 | 1 << 7,
    ANY_BC = ANY_B | ANY_C,
};

/* clang-format off */

#define FIELDS(...) .fields = (const struct field[]){__VA_ARGS__, {FIELD_END}}
#define NO_FIELDS .fields = (const struct field[]){{FIELD_END}}

/* Conditions. Some other field must explain the bits that they test. */
#define GOVERN(kind, at, bits, expected, ...) \
    {kind, at, bits, COUNT_OF(((struct field[]){__VA_ARGS__})), expected}, __VA_ARGS__
#define WHERE(at, bits, value, ...) GOVERN(FIELD_IF, at, bits, value, __VA_ARGS__)
#define IF(at, ...) WHERE(at, 1, 1, __VA_ARGS__)
#define UNLESS(at, ...) WHERE(at, 1, 0, __VA_ARGS__)
#define EXCEPT(at, bits, value, ...) GOVERN(FIELD_IF_NOT, at, bits, value, __VA_ARGS__)
#define IN_FORM(form, ...) WHERE(9, 3, form, __VA_ARGS__)
#define UNLESS_FORM(form, ...) EXCEPT(9, 3, form, __VA_ARGS__)
#define SINCE(arch, ...) GOVERN(FIELD_SINCE, 0, 0, arch, __VA_ARGS__)
#define BEFORE(arch, ...) GOVERN(FIELD_BEFORE, 0, 0, arch, __VA_ARGS__)

#define FIXED(at, bits, value) {FIELD_FIXED, at, bits, .expected = (value)}
#define REFUSE FIXED(0, 0, 1)
#define NOT_ZERO(register_at) WHERE(register_at, 8, ISA_ZERO, REFUSE)
#define IGNORED(at, bits) {FIELD_IGNORED, at, bits}

/* Choices: one for each value of a field's bits. Those past the last are refused too. */
#define REFUSED 0
#define NOTHING CHOICE_QUIET
#define QUIET(modifier) ((modifier) | CHOICE_QUIET)
#define AS(modifier, printed) ((modifier) | (printed) << CHOICE_BITS | CHOICE_RESPELT)
#define BOTH(first, second) ((first) | (second) << CHOICE_BITS)
#define THREE(first, second, third) BOTH(first, BOTH(second, third))

#define CHOOSE(kind, at, bits, ...) \
    {kind, at, bits, .choice_count = COUNT_OF(((uint32_t[]){__VA_ARGS__})), \
     .choices = (const uint32_t[]){__VA_ARGS__}}
#define FLAGS(at, bits, ...) CHOOSE(FIELD_FLAG, at, bits, __VA_ARGS__)
#define FLAG(at, modifier) FLAGS(at, 1, NOTHING, modifier)
#define TYPE(at, bits, ...) CHOOSE(FIELD_TYPE, at, bits, __VA_ARGS__)
#define ACCESS(at, bits, ...) CHOOSE(FIELD_ACCESS, at, bits, __VA_ARGS__)
#define WIDTH(at, bits, ...) CHOOSE(FIELD_WIDTH, at, bits, __VA_ARGS__)
#define SOURCE_TYPE(at, bits, ...) CHOOSE(FIELD_SOURCE_TYPE, at, bits, __VA_ARGS__)
#define SOURCE_TYPE2(at, bits, ...) CHOOSE(FIELD_SOURCE_TYPE2, at, bits, __VA_ARGS__)
#define ROUNDING(at, bits, ...) CHOOSE(FIELD_ROUNDING, at, bits, __VA_ARGS__)
#define COMPARISON(at, bits, ...) CHOOSE(FIELD_COMPARISON, at, bits, __VA_ARGS__)
#define OPERATION(at, bits, ...) CHOOSE(FIELD_OPERATION, at, bits, __VA_ARGS__)
#define SHAPE(at, bits, ...) CHOOSE(FIELD_SHAPE, at, bits, __VA_ARGS__)
#define SUFFIX(at, modifier) CHOOSE(FIELD_SUFFIX, at, 1, NOTHING, modifier)
#define SELECTOR(at, bits, ...) CHOOSE(FIELD_SELECTOR, at, bits, __VA_ARGS__)
/* What the code itself implies: ALWAYS(TYPE, F32). */
#define ALWAYS(role, choice) CHOOSE(FIELD_##role, 0, 0, choice)

#define BOOLEAN(at) CHOOSE(FIELD_BOOLEAN, at, 2, AND, OR, XOR)
#define ROUND ROUNDING(78, 2, QUIET(RN), RM, RP, RZ)
#define SIGNEDNESS(at) TYPE(at, 1, U32, QUIET(S32))
#define REDUCTIONS ADD, MIN, MAX, INC, DEC, AND, OR, XOR

/* Operands. In a uniform instruction, registers and predicates are uniform. */
#define REGISTER(at) {FIELD_REGISTER, at}
#define UNIFORM_REGISTER(at) {FIELD_REGISTER, at, .style = UNIFORM}
#define DESTINATION REGISTER(16)
#define SOURCE(at, how) {FIELD_SOURCE, at, .style = (how)}
#define A(how) SOURCE(24, how)
#define B(how) {FIELD_SOURCE_B, .style = (how)}
#define C(how) {FIELD_SOURCE_C, .style = (how)}
/* The second of two sources, which is in the wide slot in every form. */
#define SECOND(how) {FIELD_SOURCE_WIDE, .style = (how)}
#define PLAIN 0
#define REAL (NEGATE | ABSOLUTE)

#define COMPLEMENT(at) {FIELD_COMPLEMENT, at}

#define PREDICATE(at, how) {FIELD_PREDICATE, at, .style = (how)}
#define P_OUT PREDICATE(81, PLAIN)
#define Q_OUT PREDICATE(84, PLAIN)
#define OPTIONAL_P_OUT PREDICATE(81, OPTIONAL)
#define P_IN PREDICATE(87, NOT)
#define OPTIONAL_P_IN PREDICATE(87, NOT | OPTIONAL)

#define IMMEDIATE(at, bits, how) {FIELD_IMMEDIATE, at, bits, .style = (how)}
#define IMMEDIATE_UNLESS(usual, at, bits) {FIELD_IMMEDIATE, at, bits, usual, .style = OPTIONAL}
#define UPPER_BITS(at, bits, above) {FIELD_UPPER_BITS, at, bits, above}
#define NUMBERED(kind, at, bits, count) {FIELD_NUMBERED, at, bits, count, kind}
#define SPECIAL_REGISTER {FIELD_SPECIAL_REGISTER, 72}

/* Operands without bits, which keep the others in their places. */
#define IMPLIED(kind, number, how) \
    {FIELD_IMPLIED, .value = (number), .expected = (kind), .style = (how)}
#define ABSENT IMPLIED(ISA_ABSENT, 0, HIDDEN)
#define IMPLIED_ZERO IMPLIED(ISA_REGISTER, ISA_ZERO, HIDDEN)
#define IMPLIED_TRUE IMPLIED(ISA_PREDICATE, ISA_TRUE, HIDDEN)
#define IMPLIED_FALSE IMPLIED(ISA_PREDICATE, ISA_TRUE, HIDDEN | NOT)
#define PLACE(index) {FIELD_PLACE, .value = (index)}

/* An address is followed by its parts. */
#define CONSTANT_AT(offset_at, how) {FIELD_CONSTANT, offset_at, .style = (how)}
#define ADDRESS {FIELD_ADDRESS, .expected = ISA_ADDRESS}
#define BASE(at) {FIELD_BASE, at}
#define OFFSET(at, bits) {FIELD_OFFSET, at, bits, 1}
#define PAIR(at, how) {FIELD_PAIR, at, 1, .style = (how)}
#define PLUS_UNIFORM(at) {FIELD_UNIFORM, at, .style = SHOW_UNIFORM}
#define USUAL_ADDRESS ADDRESS, BASE(24), OFFSET(40, 24)
